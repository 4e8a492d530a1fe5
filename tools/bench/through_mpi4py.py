"""Times mpi4py's buffer and pickle calls on any MPI. Prints a case and its microseconds a line."""

import statistics
from array import array
from collections.abc import Callable
from functools import partial

from mpi4py import MPI

WORLD = MPI.COMM_WORLD
NEXT = (WORLD.rank + 1) % WORLD.size
PREVIOUS = (WORLD.rank - 1) % WORLD.size
BATCH_SECONDS = 0.003


def seconds_each(step: Callable[[], object], steps: int) -> float:
    WORLD.Barrier()
    start = MPI.Wtime()
    for _ in range(steps):
        step()
    return float(WORLD.allreduce(MPI.Wtime() - start, MPI.MAX)) / steps


def report(name: str, step: Callable[[], object]) -> None:
    seconds_each(step, 3)
    steps = max(1, int(BATCH_SECONDS / seconds_each(step, 3)))
    median = statistics.median(seconds_each(step, steps) for _ in range(7))
    if WORLD.rank == 0:
        print(name, f"{median * 1e6:.4g}")


for doubles in (3, 700, 30000):
    out = array("d", range(doubles))
    into = array("d", out)
    table = array("d", out * WORLD.size)
    calls: dict[str, Callable[[], object]] = {
        "Sendrecv": partial(WORLD.Sendrecv, out, NEXT, 0, into, PREVIOUS),
        "Bcast": partial(WORLD.Bcast, out),
        "Allreduce": partial(WORLD.Allreduce, out, into),
        "Allgather": partial(WORLD.Allgather, out, table),
        "sendrecv": partial(WORLD.sendrecv, out, NEXT, source=PREVIOUS),
        "bcast": partial(WORLD.bcast, out),
        "allgather": partial(WORLD.allgather, out),
    }
    for call, timed in calls.items():
        report(f"{call}/{out.itemsize * doubles}", timed)
