# Your GnuPG agent, by its restricted socket, and your public keys.
commands: [gpg --list-keys, gpg --verify]
mounts:
  - {from: $XDG_RUNTIME_DIR/gnupg/S.gpg-agent.extra, to: ~/.gnupg/S.gpg-agent}
  - {from: ~/.gnupg/pubring.kbx, to: ~/.gnupg/pubring.kbx}
