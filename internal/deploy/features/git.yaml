# Your git settings.
commands: [git status, git log, git diff, git show, git add, git commit, git fetch]
mounts:
  - {from: ~/.gitconfig, to: /etc/gitconfig}
