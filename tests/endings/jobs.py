"""Runs the programs of this folder."""

import os
import subprocess
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
SANITIZED = bool(os.environ.get("TEST_SANITIZE"))
TRANSPORTS = ("shm", "tcp")


def program(name: str) -> str:
    return str(PREFIX / "tests/bin" / name)


def job(
    ranks: int, transport: str, *command: str, **variables: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [PREFIX / "bin/minirun", "-np", str(ranks), "--transport", transport, *command],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
