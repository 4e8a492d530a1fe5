#!/usr/bin/env python3
"""Data-parallel training that workers may join and leave at any time, even by crashing."""

import argparse
import time
from typing import Any

import minimpi
import numpy as np

SAMPLES = np.random.default_rng(1).normal(size=(1200, 3))
LABELS = SAMPLES @ [2.0, -3.0, 0.5]
RATE = 0.1


def gradient_of_share(weights: Any, group: minimpi.Group) -> Any:
    """The data is dealt by rank and size, so a group of any size covers all of it."""
    inputs, labels = SAMPLES[group.rank :: group.size], LABELS[group.rank :: group.size]
    return inputs.T @ (inputs @ weights - labels) / len(labels)


def take_step(model: Any, group: minimpi.Group) -> None:
    """Either all the workers that stay take the step or none does, so their models stay equal."""
    gradient = gradient_of_share(model["weights"], group)
    succeeded = True
    try:
        group.allreduce(gradient, "average")
    except minimpi.MemberError as error:
        print(f"step {model['step']}: {error}", flush=True)
        succeeded = False
    if group.agree(succeeded):
        model["weights"] -= RATE * gradient
        model["step"] += 1


def regroup(model: Any, group: minimpi.Group) -> minimpi.Group:
    """A worker that is cut off, or has too few fellows, gets an error each minute, and waits on."""
    while True:
        try:
            return group.regroup(model)
        except minimpi.Error as error:
            if error.fault not in (minimpi.Fault.DEADLINE, minimpi.Fault.MINORITY):
                raise
            print(f"step {model['step']}: {error}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("listen", help="this worker's host:port")
    parser.add_argument("contacts", nargs="*", help="the host:port of some workers")
    parser.add_argument("--secret-file", help="needed between hosts")
    parser.add_argument("--min-size", type=int, default=1, help="pause with fewer workers")
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--pause", type=float, default=0, help="seconds between steps")
    options = parser.parse_args()

    model = np.zeros((), dtype=[("step", "i8"), ("weights", "f8", 3)])
    group = minimpi.join(
        listen=options.listen,
        contacts=options.contacts,
        secret_file=options.secret_file,
        min_size=options.min_size,
        timeout=10,
    )
    epoch = 0
    while True:
        if group.state is not None:
            model[...] = np.frombuffer(group.state, model.dtype)[0]
        if group.epoch != epoch:
            epoch = group.epoch
            print(f"step {model['step']}: {group.size} workers", flush=True)
        try:
            take_step(model, group)
        except minimpi.Error as error:
            if error.fault not in (minimpi.Fault.EXPELLED, minimpi.Fault.MINORITY):
                raise
        if model["step"] >= options.steps:
            break
        time.sleep(options.pause)
        group = regroup(model, group)
    print(f"{group.size} workers learnt", *model["weights"].round(3))


if __name__ == "__main__":
    main()
