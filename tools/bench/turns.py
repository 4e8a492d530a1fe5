"""Keeps a job of each MPI running, and has them take turns at a case.

Turns are a few milliseconds apart, so every MPI meets the machine in the same state.
"""

import os
import random
import select
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from implementations import BenchError, Job
from programs import Programs, launch
from results import OURS, SCORED_DISTANCES, Figure

ENOUGH_BATCHES = 6
FEWEST_BATCHES = 2  # of a slow case
MOST_ROUNDS = 12

Times = dict[str, list[float]]  # microseconds, by distance


class Contestant:
    """One MPI's job. It starts when first needed, and again after a failure."""

    def __init__(self, programs: Programs, job: Job, timeout: float) -> None:
        self.mpi = programs.mpi
        self._programs = programs
        self._job = job
        self._timeout = timeout
        self._process: subprocess.Popen[str] | None = None

    def get_ready(self) -> None:
        if self._process is None:
            self._start()

    def take_turn(self, case: str) -> list[tuple[str, float]]:
        for pipe in self._requests:
            os.write(pipe, f"{case}\n".encode())
        words = self._answer().split()
        return list(zip(words[::2], map(float, words[1::2]), strict=True))

    def stop(self, patience: float = 10) -> None:
        if self._process is None:
            return
        for pipe in [*self._requests, self._answers]:
            os.close(pipe)
        try:
            self._process.wait(patience)
        except subprocess.TimeoutExpired:
            self._process.terminate()  # unlike a kill, this lets the launcher end its ranks
            self._process.wait()
        self._process = None
        self._folder.cleanup()

    def _start(self) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self._log = Path(self._folder.name, "log")
        self._requests = [self._make_pipe(str(rank)) for rank in range(self._job.ranks)]
        self._answers = self._make_pipe("answers")
        arguments = [str(self._programs.bench), "--serve", self._folder.name]
        with self._log.open("w") as log:
            self._process = launch(self.mpi.launcher(self._job), arguments, log.fileno())
        self._answer()

    def _make_pipe(self, name: str) -> int:
        path = Path(self._folder.name, name)
        os.mkfifo(path)
        return os.open(path, os.O_RDWR)  # so that opening waits for nobody

    def _answer(self) -> str:
        deadline = time.monotonic() + self._timeout
        while not select.select([self._answers], [], [], 0.5)[0]:
            ended = self._process is None or self._process.poll() is not None
            if ended or time.monotonic() > deadline:
                problem = self._log.read_text() if ended else f"no answer in {self._timeout:g} s"
                self.stop(patience=0)
                raise BenchError(f"{self.mpi.name} failed: {problem.strip()[:500]}")
        return os.read(self._answers, select.PIPE_BUF).decode()


def contest(contestants: list[Contestant], job: Job, case: str, seconds: float) -> list[Figure]:
    """Times one case, at whichever distances all of them meet. A peer that fails is left out."""
    times: dict[Contestant, Times] = {c: {} for c in contestants if c.mpi.competes(job, case)}

    def fewest_batches(distance: str) -> int:
        return min(len(each.get(distance, [])) for each in times.values())

    for contestant in times:
        contestant.get_ready()
    start = time.monotonic()
    for _ in range(MOST_ROUNDS):
        for contestant in random.sample(list(times), len(times)):
            try:
                for distance, value in contestant.take_turn(case):
                    times[contestant].setdefault(distance, []).append(value)
            except BenchError as error:
                if contestant.mpi.name == OURS:
                    raise
                print(f"{case} on {job.ranks} ranks: {error}", file=sys.stderr)
                del times[contestant]
        if not times:
            return []
        wanted = ENOUGH_BATCHES if time.monotonic() - start < seconds else FEWEST_BATCHES
        if met := [distance for distance in SCORED_DISTANCES if fewest_batches(distance) >= wanted]:
            break
    else:
        met = [distance for distance in SCORED_DISTANCES if fewest_batches(distance) != 0]
    if not met:
        print(f"{case} on {job.ranks} ranks: the MPIs met no common distance", file=sys.stderr)
    return [
        Figure(c.mpi.name, job.transport, job.ranks, case, where, statistics.median(each[where]))
        for where in met
        for c, each in times.items()
    ]
