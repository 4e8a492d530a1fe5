#!/usr/bin/env python3
"""Times allreduce from Python beside torch.distributed with Gloo, on the same tensors.

Usage: minirun -np RANKS [--transport tcp] against_gloo.py

The two take turns at short batches. A time is the median over the batches of the slowest rank's
microseconds for one sum of floats in place.
"""

import statistics
import tempfile
import time
from collections.abc import Callable
from typing import Any

import minimpi
import torch
import torch.distributed

SIZES = [4096 << shift for shift in range(0, 15, 2)]
PASSES = 9
BATCH_SECONDS = 0.02

Allreduce = Callable[[Any], object]


def seconds_for_one(group: minimpi.Group, allreduce: Allreduce, data: Any, repeats: int) -> float:
    allreduce(data)  # It brings the ranks together, and wakes the contender's threads.
    start = time.perf_counter()
    for _ in range(repeats):
        allreduce(data)
    slowest = torch.tensor([(time.perf_counter() - start) / repeats])
    group.allreduce(slowest, "max")
    return float(slowest)


def compare(group: minimpi.Group, contenders: list[Allreduce], size: int) -> list[float]:
    data = torch.zeros(size // 4)
    repeats = []
    for allreduce in contenders:
        allreduce(data.fill_(1))
        if not (data == group.size).all():
            raise RuntimeError("a sum is wrong")
        repeats.append(1 + int(BATCH_SECONDS / seconds_for_one(group, allreduce, data.zero_(), 3)))
    passes = [
        [
            seconds_for_one(group, each, data, count)
            for each, count in zip(contenders, repeats, strict=True)
        ]
        for _ in range(PASSES)
    ]
    return [1e6 * statistics.median(times) for times in zip(*passes, strict=True)]


def main() -> None:
    torch.set_num_threads(1)
    with minimpi.join() as group, tempfile.TemporaryDirectory() as folder:
        store = bytearray(f"file://{folder}/store".ljust(4096).encode())
        group.broadcast(store, 0)
        torch.distributed.init_process_group(
            "gloo", store.decode().strip(), rank=group.rank, world_size=group.size
        )
        contenders: list[Allreduce] = [group.allreduce, torch.distributed.all_reduce]
        rows = [(size, *compare(group, contenders, size)) for size in SIZES]
        torch.distributed.destroy_process_group()
        group.barrier()
    if group.rank == 0:
        print("     bytes  minimpi, us   Gloo, us   ratio")
        for size, own, gloo in rows:
            print(f"{size:10} {own:12.1f} {gloo:10.1f} {gloo / own:7.2f}")
        ratios = [gloo / own for _, own, gloo in rows]
        capped = statistics.geometric_mean(min(ratio, 4) for ratio in ratios)
        print(f"mean {statistics.geometric_mean(ratios):.2f}; {capped:.2f} with each capped at 4")


if __name__ == "__main__":
    main()
