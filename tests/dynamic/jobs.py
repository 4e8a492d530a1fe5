"""Runs the programs of this folder."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

PREFIX = Path(os.environ["TEST_PREFIX"])
LIMIT = 120
# As the number of ranks, for a program that is started without minirun.
ALONE = 0
# Settings for each way in which two jobs can talk: over memory, over TCP, and over both.
PATHS = ({}, {"MINIMPI_TRANSPORT": "tcp"}, {"MINIMPI_TEST_HOSTS": "2"})


def start(
    ranks: int,
    command: Sequence[str | Path],
    variables: dict[str, str] | None = None,
    descriptors: Sequence[int] = (),
) -> subprocess.Popen[str]:
    launcher: list[str | Path] = [PREFIX / "bin/minirun", "-np", str(ranks)] if ranks else []
    return subprocess.Popen(
        [*launcher, *command],
        env=os.environ | {"MINIMPI_TCP_INTERFACE": "lo"} | (variables or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        pass_fds=descriptors,
    )


def finish(job: subprocess.Popen[str]) -> subprocess.CompletedProcess[str]:
    """Returns once every process that holds the job's output has ended."""
    try:
        output, errors = job.communicate(timeout=LIMIT)
    finally:
        job.kill()
    return subprocess.CompletedProcess(job.args, job.returncode, output, errors)


def lines_of(job: subprocess.Popen[str]) -> list[str]:
    """The sorted output of a job that must succeed without a complaint."""
    result = finish(job)
    if result.returncode != 0 or result.stderr:
        raise AssertionError(result)
    return sorted(result.stdout.splitlines())
