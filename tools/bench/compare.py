#!/usr/bin/env python3
"""Runs the benchmark on minimpi and on other MPIs in turn, and prints ratios as Markdown.

examples:
  compare.py --peer openmpi=/usr 'p2p/*'
  compare.py --transport tcp --save peers.json 'p2p/*' 'traffic/*'
  compare.py --transport tcp --reuse peers.json 'p2p/pingpong/*'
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
from implementations import BenchError, Job, Minimpi, Mpi, OpenMpi, parse_peers
from programs import SOURCES, Programs
from results import ANY_DISTANCE, OURS, SCORED_DISTANCES, Figure, Report

LAUNCH_CASE = "launch/milliseconds"
MEMORY_CASE = "memory/KiB-per-rank"


def rank_counts(text: str) -> list[int]:
    counts = [int(count) for count in text.split(",")]
    if min(counts) < 1:
        raise ValueError(text)
    return counts


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    build = SOURCES.parents[1] / "build"
    add("patterns", nargs="*", metavar="PATTERN", help="shell patterns of case names")
    add("--launch", action="store_true", help="measure launch time and idle memory instead")
    add("--transport", choices=["shm", "tcp"], default="shm")
    add("--hosts", metavar="NAME,...", help="spread the ranks over these; Open MPI peers only")
    add("--ranks", type=rank_counts, default=[2], metavar="N,...", help="default: 2")
    add("--peer", action="append", metavar="NAME=PREFIX", help="default: those in $BENCH_PEERS")
    add("--only", metavar="NAME,...", help="leave out the other MPIs; ours is 'minimpi'")
    add("--minimpi", type=Path, default=build, metavar="PREFIX", help="default: the build tree")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a minimpi setting")
    add("--seconds", type=float, default=2, help="limit for each run of each MPI (default: 2)")
    add("--rounds", type=int, default=1, help="runs of each MPI, taken in turn (default: 1)")
    add("--timeout", type=float, default=60, help="seconds that a run may overrun (default: 60)")
    add("--save", type=Path, metavar="FILE", help="add the figures to this file")
    add("--reuse", type=Path, metavar="FILE", help="run peers only for what this file lacks")
    add("--show", type=Path, metavar="FILE", help="report this file's figures, and run nothing")
    add("--work", type=Path, default=build / "bench", metavar="DIR", help="where to build")
    add("--build-only", action="store_true", help="compile, and measure nothing")
    add("--brief", action="store_true", help="print only the means")
    return parser.parse_intermixed_args()


def chosen_mpis(options: argparse.Namespace) -> list[Mpi]:
    peers = parse_peers(options.peer or shlex.split(os.environ.get("BENCH_PEERS", "")))
    if options.hosts:
        peers = [peer for peer in peers if isinstance(peer, OpenMpi)]
    mpis = {m.name: m for m in [Minimpi(OURS, options.minimpi.absolute(), options.set), *peers]}
    names = options.only.split(",") if options.only else list(mpis)
    if unknown := [name for name in names if name not in mpis]:
        raise BenchError(f"--only names {unknown[0]}, but the MPIs are {', '.join(mpis)}")
    return [mpi for name, mpi in mpis.items() if name in names]


def time_cases(
    programs: Programs, job: Job, cases: list[str], options: argparse.Namespace
) -> list[Figure]:
    arguments = ["--seconds", str(options.seconds), *cases]
    output = programs.run(job, programs.bench, arguments, options.seconds + options.timeout)
    lines = [words for words in map(str.split, output.splitlines()) if words and words[0] in cases]
    return [
        Figure(programs.mpi.name, job.transport, job.ranks, case, distance, float(value), int(n))
        for case, distance, value, n in lines
    ]


def time_launch(programs: Programs, job: Job, options: argparse.Namespace) -> list[Figure]:
    # Goes first, so that the timed launches find their files in the page cache.
    kibibytes = float(programs.run(job, programs.idle, ["memory"], options.timeout).split()[-1])
    seconds: list[float] = []
    while not seconds or (len(seconds) < 15 and sum(seconds) < options.seconds):
        start = time.perf_counter()
        programs.run(job, programs.idle, [], options.timeout)
        seconds.append(time.perf_counter() - start)
    values = {LAUNCH_CASE: statistics.median(seconds) * 1e3, MEMORY_CASE: kibibytes}
    return [
        Figure(programs.mpi.name, job.transport, job.ranks, case, ANY_DISTANCE, value, 1)
        for case, value in values.items()
    ]


def measure(entrants: list[Programs], job: Job, options: argparse.Namespace) -> list[Figure]:
    cases = [LAUNCH_CASE, MEMORY_CASE]
    if not options.launch:
        arguments = ["--list", *options.patterns]
        cases = entrants[0].run(job, entrants[0].bench, arguments, options.timeout).split()
    saved = results.load(options.reuse) if options.reuse else []
    peers = [programs.mpi.name for programs in entrants if programs.mpi.name != OURS]
    reused = [f for f in saved if f.job == job and f.mpi in peers and f.case in cases]
    known = {figure.subject for figure in reused}
    figures: list[Figure] = []

    def is_known(mpi: Mpi, case: str) -> bool:
        met = {f.distance for f in figures if f.case == case} & set(SCORED_DISTANCES)
        return bool(met) and all((mpi.name, job, case, distance) in known for distance in met)

    for programs in entrants * options.rounds:
        mpi = programs.mpi
        wanted = [case for case in cases if mpi.competes(job, case) and not is_known(mpi, case)]
        if wanted and options.launch:
            figures += time_launch(programs, job, options)
        elif wanted:
            figures += time_cases(programs, job, wanted, options)
        if options.save:  # after each run, so that a later failure loses nothing
            results.save(options.save, figures)
    ours = {(f.case, f.distance) for f in figures}
    figures += [f for f in reused if (f.case, f.distance) in ours]
    return sorted(figures, key=lambda figure: cases.index(figure.case))


def print_report(job: Job, figures: list[Figure], options: argparse.Namespace) -> None:
    report = Report(figures)
    unit = "" if options.launch else ", microseconds"
    print(f"### {job.ranks} ranks, {job.transport}{unit}\n")
    if options.launch or not options.brief:
        print(report.cases(), end="\n\n", flush=True)
    if not options.launch:
        print(report.means(), end="\n\n", flush=True)


def saved_figures(job: Job, options: argparse.Namespace) -> list[Figure]:
    return [
        figure
        for figure in results.load(options.show)
        if figure.job == job
        and (figure.case in (LAUNCH_CASE, MEMORY_CASE)) == options.launch
        and any(fnmatchcase(figure.case, pattern) for pattern in options.patterns or ["*"])
    ]


def compare(options: argparse.Namespace) -> None:
    hosts = tuple(options.hosts.split(",")) if options.hosts else ()
    jobs = [Job("mixed" if hosts else options.transport, ranks, hosts) for ranks in options.ranks]
    if options.show:
        for job in jobs:
            print_report(job, saved_figures(job, options), options)
        return
    entrants = [Programs(mpi, options.work.absolute()) for mpi in chosen_mpis(options)]
    for programs in entrants:
        programs.build()
    if not options.build_only:
        for job in jobs:
            print_report(job, measure(entrants, job, options), options)


if __name__ == "__main__":
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # so that `| head` ends it quietly
    try:
        compare(parse_arguments())
    except BenchError as error:
        sys.exit(f"compare.py: {error}")
