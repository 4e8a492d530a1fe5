"""Runs jobs, and checks that each leaves no process behind."""

import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import unittest
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NoReturn

PREFIX = Path(os.environ.get("TEST_PREFIX", Path(__file__).resolve().parents[2] / "build"))
MINIRUN = str(PREFIX / "bin/minirun")
SCENARIO = str(PREFIX / "tests/bin/scenario")
# Only there to catch a hang, however busy the machine is.
DEADLINE = 120.0
FOREIGN = ("SLURM_", "PBS_", "LSB_", "PE_", "PMI", "OMP", "PRTE_", "HYDRA_", "I_MPI_")

Word = str | int | Path


def skip_suite(reason: str) -> NoReturn:
    print(f"skipped: {reason}")
    sys.exit(77)


def require_programs(*names: str) -> None:
    os.environ["PATH"] += ":/usr/sbin:/sbin"
    if missing := [name for name in names if shutil.which(name) is None]:
        skip_suite(f"needs {', '.join(missing)}")


def wait_until(condition: Callable[[], object], what: str) -> None:
    deadline = time.monotonic() + DEADLINE
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"still waiting for {what}")
        time.sleep(0.005)


def read_proc(pid: int, name: str) -> bytes:
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/{name}").read_bytes()
    except OSError:
        return b""


def variable_of(pid: int, name: str) -> str:
    entries = (entry.partition("=") for entry in os.fsdecode(read_proc(pid, "environ")).split("\0"))
    return next(value for key, _, value in entries if key == name)


def all_processes() -> Iterator[int]:
    return (int(entry.name) for entry in os.scandir("/proc") if entry.name.isdigit())


def sockets_of(pid: int, table: str) -> list[list[str]]:
    """This process's rows of /proc/net/tcp or tcp6."""
    owned = set()
    for entry in Path(f"/proc/{pid}/fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            owned.add(str(entry.readlink()))
    rows = [line.split() for line in read_proc(pid, f"net/{table}").decode().splitlines()[1:]]
    return [row for row in rows if f"socket:[{row[9]}]" in owned]


def tcp_listeners(pid: int) -> list[tuple[str, int]]:
    """Addresses, in the kernel's hexadecimal, and ports."""
    rows = sockets_of(pid, "tcp") + sockets_of(pid, "tcp6")
    ends = [row[1].split(":") for row in rows if row[3] == "0A"]
    return [(address, int(port, 16)) for address, port in ends]


def hello_from(size: int) -> list[str]:
    return sorted(f"rank {rank} of {size}" for rank in range(size))


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def lines(self) -> list[str]:
        return sorted(self.out.splitlines())


class Job:
    """A command whose processes, however far down, are known by a variable that they inherit."""

    def __init__(
        self,
        *words: Word,
        env: Mapping[str, str] | None = None,
        stdin: int | IO[bytes] = subprocess.PIPE,
        pass_fds: tuple[int, ...] = (),
    ) -> None:
        self.mark = uuid.uuid4().hex
        # The tests may themselves be running in an allocation.
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN)}
        self.process = subprocess.Popen(
            [str(word) for word in words],
            env={**inherited, **(env or {}), "TEST_JOB": self.mark},
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            pass_fds=pass_fds,
            start_new_session=True,
        )
        assert self.process.stdout
        self.stdout = self.process.stdout
        # Ends any wait that has no deadline of its own, such as a read.
        self.watchdog = threading.Timer(DEADLINE + 10, self.kill_all)
        self.watchdog.start()

    def processes(self, name: str = "") -> list[int]:
        found = [p for p in all_processes() if self.mark.encode() in read_proc(p, "environ")]
        return [p for p in found if not name or read_proc(p, "comm") == f"{name}\n".encode()]

    def ready(self, count: int) -> dict[int, int]:
        """Reads "ready RANK PID" lines, and returns the pids by rank."""
        lines = [self.stdout.readline().split() for _ in range(count)]
        if not all(words[:1] == [b"ready"] for words in lines):
            raise AssertionError(f"the job did not start: {lines} {self.finish()}")
        return {int(rank): int(pid) for _, rank, pid in lines}

    def finish(self, data: bytes = b"") -> Result:
        out, err = self.process.communicate(data or None, timeout=DEADLINE)
        wait_until(lambda: not self.processes(), "the job's processes to end")
        return Result(self.process.returncode, os.fsdecode(out), os.fsdecode(err))

    def kill_all(self) -> None:
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def destroy(self) -> None:
        self.watchdog.cancel()
        with self.process:
            self.kill_all()


class Case(unittest.TestCase):
    # What sends the ranks elsewhere, in a subclass that repeats the tests there.
    placement: tuple[Word, ...] = ()

    def setUp(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="minirun-test-"))
        self.addCleanup(shutil.rmtree, self.folder)

    def script(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def spawn(
        self,
        *words: Word,
        env: Mapping[str, str] | None = None,
        stdin: int | IO[bytes] = subprocess.PIPE,
        pass_fds: tuple[int, ...] = (),
    ) -> Job:
        job = Job(*words, env=env, stdin=stdin, pass_fds=pass_fds)
        self.addCleanup(job.destroy)
        return job

    def start(self, *words: Word, env: Mapping[str, str] | None = None) -> Job:
        return self.spawn(MINIRUN, *self.placement, *words, env=env)

    def minirun(self, *words: Word, env: Mapping[str, str] | None = None) -> Result:
        return self.start(*words, env=env).finish()

    def assert_prints(self, result: Result, lines: list[str]) -> None:
        self.assertEqual((result.code, result.err, result.lines), (0, "", sorted(lines)))

    def assert_fails(self, result: Result, code: int, pattern: str) -> None:
        """The failure is named in one line."""
        self.assertRegex(result.err, rf"\Aminirun: .*{pattern}.*\n\Z")
        self.assertEqual(result.code, code, result.err)


# Stands in for ssh: it runs the line on this machine, in a fresh login's surroundings.
PRETEND_SSH = ("--launch-agent", Path(__file__).resolve().with_name("pretend_ssh.sh"))
