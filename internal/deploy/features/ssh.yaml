# Your SSH agent. The keys stay on the host.
commands: [ssh-add -l]
mounts:
  - {from: $SSH_AUTH_SOCK, to: /run/host/ssh-agent}
  - {from: ~/.ssh/known_hosts, to: /etc/ssh/ssh_known_hosts}
env: {SSH_AUTH_SOCK: /run/host/ssh-agent}
command_env: [SSH_AUTH_SOCK]
