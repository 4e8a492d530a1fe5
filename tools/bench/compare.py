#!/usr/bin/env python3
"""Runs the benchmark on minimpi and on other MPIs, and prints ratios as Markdown.

examples:
  compare.py --peer openmpi=/usr 'p2p/*'
  compare.py --transport tcp --ranks 2,7 --save times.json 'live/*' 'ring/*'
  compare.py --transport tcp --ranks 2,7 --show times.json --under 1
  compare.py --files patterns --transport shm,tcp --ranks 2,7
  compare.py --launch --ranks 2,16,64
"""

import argparse
import os
import shlex
import signal
import statistics
import sys
import time
from fnmatch import fnmatchcase
from pathlib import Path

import results
from implementations import BenchError, Job, Minimpi, Mpi, OpenMpi, UnderMinirun, parse_peers
from programs import SOURCES, Programs, case_files
from results import ANY_DISTANCE, OURS, Figure, Report
from turns import Contestant, contest

LAUNCH_CASES = ("launch/milliseconds", "memory/idle-KiB", "memory/alltoall-KiB")


def rank_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if min(counts) < 1:
        raise ValueError(text)
    return counts


def transports(text: str) -> list[str]:
    if not set(text.split(",")) <= {"shm", "tcp"}:
        raise ValueError(text)
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    build = SOURCES.parents[1] / "build"
    add("patterns", nargs="*", metavar="PATTERN", help="shell patterns of case names")
    add("--launch", action="store_true", help="measure launch time and memory instead")
    add("--transport", type=transports, default=["shm"], metavar="shm,tcp", help="default: shm")
    add("--files", metavar="NAME,...", help="build only these files of cases/ (default: all)")
    add("--hosts", metavar="NAME,...", help="spread the ranks over these; Open MPI peers only")
    add("--ranks", type=rank_counts, default=[2], metavar="N,...", help="default: 2")
    add("--peer", action="append", metavar="NAME=PREFIX", help="default: those in $BENCH_PEERS")
    add("--only", metavar="NAME,...", help="leave out the other MPIs; ours is 'minimpi'")
    add("--minimpi", type=Path, default=build, metavar="PREFIX", help="default: the build tree")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a minimpi setting")
    add("--under-minirun", action="store_true", help="run the peers' programs on minimpi")
    add("--seconds", type=float, default=0.5, help="to spend on a slow case (default: 0.5)")
    add("--timeout", type=float, default=60, help="seconds to wait for an MPI (default: 60)")
    add("--save", type=Path, metavar="FILE", help="add the figures to this file")
    add("--show", type=Path, metavar="FILE", help="report this file's figures, and run nothing")
    add("--work", type=Path, default=build / "bench", metavar="DIR", help="where to build")
    add("--build-only", action="store_true", help="build, print the programs' paths, and stop")
    add("--brief", action="store_true", help="print only the means of sets")
    add("--under", type=float, metavar="RATIO", help="the same, and the cases under this ratio")
    return parser.parse_intermixed_args()


def chosen_mpis(options: argparse.Namespace) -> list[Mpi]:
    peers = parse_peers(options.peer or shlex.split(os.environ.get("BENCH_PEERS", "")))
    if options.hosts:
        peers = [peer for peer in peers if isinstance(peer, OpenMpi)]
    ours = Minimpi(OURS, options.minimpi.absolute(), options.set)
    if options.under_minirun:
        peers = [UnderMinirun(peer.name, peer.prefix, peer, ours) for peer in peers]
    mpis = {mpi.name: mpi for mpi in [ours, *peers]}
    names = options.only.split(",") if options.only else list(mpis)
    if unknown := [name for name in names if name not in mpis]:
        raise BenchError(f"--only names {unknown[0]}, but the MPIs are {', '.join(mpis)}")
    return [mpi for name, mpi in mpis.items() if name in names]


def time_cases(entrants: list[Programs], job: Job, options: argparse.Namespace) -> list[Figure]:
    listing = ["--list", *options.patterns]
    cases = entrants[0].run(job, entrants[0].bench, listing, options.timeout).split()
    contestants = [Contestant(programs, job, options.timeout) for programs in entrants]
    try:
        return [f for case in cases for f in contest(contestants, job, case, options.seconds)]
    finally:
        for contestant in contestants:
            contestant.stop()


def time_launch(programs: Programs, job: Job, options: argparse.Namespace) -> list[Figure]:
    # Goes first, so that the timed launches find their files in the page cache.
    kibibytes = programs.run(job, programs.idle, ["memory"], options.timeout).split()[-2:]
    seconds: list[float] = []
    while not seconds or (len(seconds) < 15 and sum(seconds) < options.seconds):
        start = time.perf_counter()
        programs.run(job, programs.idle, [], options.timeout)
        seconds.append(time.perf_counter() - start)
    values = [statistics.median(seconds) * 1e3, *map(float, kibibytes)]
    return [
        Figure(programs.mpi.name, job.transport, job.ranks, case, ANY_DISTANCE, value)
        for case, value in zip(LAUNCH_CASES, values, strict=True)
    ]


def measure(entrants: list[Programs], job: Job, options: argparse.Namespace) -> list[Figure]:
    if options.launch:
        figures = [f for programs in entrants for f in time_launch(programs, job, options)]
    else:
        figures = time_cases(entrants, job, options)
    if options.save:
        results.save(options.save, figures)
    return figures


def print_report(job: Job, figures: list[Figure], options: argparse.Namespace) -> None:
    report = Report(figures)
    unit = "" if options.launch else ", microseconds"
    print(f"### {job.ranks} ranks, {job.transport}{unit}\n")
    if options.launch or not options.brief:
        print(report.cases(options.under), end="\n\n", flush=True)
    if not options.launch:
        families = not options.brief and options.under is None
        print(report.means(families), end="\n\n", flush=True)


def saved_figures(job: Job, options: argparse.Namespace) -> list[Figure]:
    return [
        figure
        for figure in results.load(options.show)
        if figure.job == job
        and (figure.case in LAUNCH_CASES) == options.launch
        and any(fnmatchcase(figure.case, pattern) for pattern in options.patterns or ["*"])
    ]


def compare(options: argparse.Namespace) -> None:
    hosts = tuple(options.hosts.split(",")) if options.hosts else ()
    kinds = ["mixed"] if hosts else options.transport
    jobs = [Job(transport, ranks, hosts) for transport in kinds for ranks in options.ranks]
    if options.show:
        for job in jobs:
            print_report(job, saved_figures(job, options), options)
        return
    cases = case_files(options.files.split(",") if options.files else None)
    entrants = [Programs(mpi, options.work.absolute(), cases) for mpi in chosen_mpis(options)]
    built = [programs.idle if options.launch else programs.bench for programs in entrants]
    if options.build_only:
        print(*built, sep="\n")
    else:
        for job in jobs:
            print_report(job, measure(entrants, job, options), options)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the jobs are ended too
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    try:
        compare(parse_arguments())
    except BenchError as error:
        sys.exit(f"compare.py: {error}")
