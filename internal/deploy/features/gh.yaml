# Your login to GitHub's CLI.
commands: [gh pr list, gh pr view, gh pr diff, gh issue list, gh issue view, gh run list, gh run view]
mounts:
  - {from: ~/.config/gh, to: ~/.config/gh}
