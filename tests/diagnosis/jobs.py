"""Runs the built programs."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_PREFIX", ROOT / "build"))
MISTAKES = BUILD / "tests/bin/mistakes"
TRAFFIC = BUILD / "tests/bin/traffic"


def run(*words, **options):
    return subprocess.run(
        [str(word) for word in words],
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
        **options,
    )


def minirun(*words, **options):
    return run(BUILD / "bin/minirun", *words, **options)


def require(program):
    if shutil.which(program) is None:
        print(f"skipped: needs {program}")
        sys.exit(77)
