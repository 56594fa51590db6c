"""Runs nanobot's own command, without the download of tiktoken's vocabulary.

nanobot then estimates tokens from bytes, as it does on any machine that is
offline. That is less work, so the comparison errs in its favour.
"""

import sys

import tiktoken
from nanobot.cli.entry import main


def offline(name):
    raise OSError(f"{name} is not downloaded")


tiktoken.get_encoding = offline
sys.exit(main())
