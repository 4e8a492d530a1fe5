"""Runs the built programs."""

import os
import subprocess
from pathlib import Path

BUILD = Path(os.environ.get("TEST_PREFIX", Path(__file__).resolve().parents[2] / "build"))
TIMED = BUILD / "tests/bin/timed"
RACES = BUILD / "tests/bin/races"
# So that a busy machine never changes the order of events.
PATIENT = "--set network.patience=1000"


def run(command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        f"{BUILD}/bin/{command}".split(), capture_output=True, text=True, timeout=300, check=False
    )


def output(command: str) -> str:
    result = run(command)
    if result.returncode != 0:
        raise AssertionError(f"{command} gave {result.returncode}:\n{result.stderr}")
    return result.stdout
