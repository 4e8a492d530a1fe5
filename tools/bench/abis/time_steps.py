#!/usr/bin/env python3
"""Times builds of steps.c against the first one: minirun -np 2 time_steps.py LIBRARY...

All are loaded into one job and take turns, so they differ in nothing but their ABIs. Separate jobs
differ by more than the conversions cost.
"""

import ctypes
import os
import random
import sys
from pathlib import Path
from statistics import median

# How many steps make a batch of about 0.2 ms over shared memory.
STEPS = {"pingpong": 500, "window": 50, "barrier": 1000, "bcast": 4000, "reduce": 3000}
STEPS |= {"allreduce": 1000, "alltoall": 1000}
ROUNDS = 300


def take_turns(libraries: list[ctypes.CDLL], step: str) -> list[list[float]]:
    times: dict[ctypes.CDLL, list[float]] = {library: [] for library in libraries}
    order = random.Random(0)  # the same at both ranks
    for _ in range(ROUNDS):
        for library in order.sample(libraries, len(libraries)):
            times[library].append(library.seconds_for(library[step], STEPS[step]))
    return list(times.values())


def main(paths: list[str]) -> None:
    libraries = [ctypes.CDLL(str(Path(path).resolve())) for path in paths]
    for library in libraries:
        library.seconds_for.restype = ctypes.c_double
        library.start()
    for step in STEPS:
        first, *others = take_turns(libraries, step)
        ratios = [median(a / b for a, b in zip(other, first, strict=True)) for other in others]
        if os.environ["MINIRUN_RANK"] == "0":
            print(f"{step:10} {median(first) * 1e6:7.3f} µs", *(f"{x - 1:+6.1%}" for x in ratios))
    libraries[0].finish()


if __name__ == "__main__":
    main(sys.argv[1:])
