#!/usr/bin/env python3
"""Sums up a file from `compare.py --save`: a table of sets by jobs, and optionally a chart.

Run it on the machine that was measured, since it counts the cores.
"""

import argparse
import html
import math
import sys
from collections.abc import Callable
from pathlib import Path

import results
from implementations import BenchError, Job
from results import CONTROL_SET, OURS, capped_mean, table

ALL = "all"
CHART_GROUPS = {
    "Point-to-point, classic": ("p2p",),
    "Point-to-point, live data": ("traffic", "edges", "ring"),
    "Collectives, blocking": ("collective",),
    "Collectives, live data": ("live", "one-root", "operation"),
    "Shapes of real programs": ("patterns",),
    "Collectives, nonblocking": ("nonblocking", "persistent"),
    "Derived datatypes": ("datatype", "commit"),
    "Communicators, halos": ("comm",),
    "Windows": ("rma",),
    "Files": ("io",),
    "All sets": (ALL,),
}
Jobs = Callable[[Job], bool]
# Peers that never yield cannot run the second kind, so no mean mixes the two.
KINDS: dict[str, Jobs] = {
    "a core each": lambda job: not job.oversubscribed,
    "more ranks than cores": lambda job: job.oversubscribed,
}
COLOURS = ("#2b6cb0", "#b86a14")


class Ratios:
    def __init__(self, path: Path) -> None:
        self.rows = [
            row
            for row in results.rows_of(results.load(path))
            if row.ratio is not None and row.set not in (CONTROL_SET, "launch", "memory")
        ]

    def by_set(self, sets: tuple[str, ...], admits: Jobs) -> list[list[float]]:
        found: dict[str, list[float]] = {}
        for row in self.rows:
            if row.ratio is not None and admits(row.job) and (row.set in sets or ALL in sets):
                found.setdefault(row.set, []).append(row.ratio)
        return list(found.values())

    def peers(self, admits: Jobs) -> list[str]:
        return sorted({mpi for row in self.rows if admits(row.job) for mpi in row.values} - {OURS})


def mean_of_sets(sets: list[list[float]]) -> float:
    """Each set has the same weight, however many cases it has."""
    return capped_mean([capped_mean(each) for each in sets])


def summary_table(ratios: Ratios) -> str:
    jobs = sorted({row.job for row in ratios.rows}, key=lambda job: (job.transport, job.ranks))
    kinds = {label: admits for label, admits in KINDS.items() if any(map(admits, jobs))}
    columns: dict[str, Jobs] = {}
    for label, admits in kinds.items():
        columns |= {f"{job.transport} {job.ranks}": job.__eq__ for job in jobs if admits(job)}
        columns[label] = admits

    def row(label: str, name: str, cell: Callable[[list[list[float]]], str]) -> list[str]:
        found = [ratios.by_set((name,), admits) for admits in columns.values()]
        return [label, *(cell(each) if each else "" for each in found)]

    def count(label: str, limit: float) -> list[str]:
        return row(label, ALL, lambda sets: str(sum(r < limit for each in sets for r in each)))

    names = dict.fromkeys(each.set for each in ratios.rows)
    body = [row(f"`{name}`", name, lambda sets: f"{mean_of_sets(sets):.2f}") for name in names]
    body += [
        row("**all**", ALL, lambda sets: f"**{mean_of_sets(sets):.2f}**"),
        count("cases", math.inf),
        count("under 0.95", 0.95),
        count("under 0.9", 0.9),
        row("worst", ALL, lambda sets: f"{min(min(each) for each in sets):.2f}"),
    ]
    peers = [f"Peers with {label}: {', '.join(ratios.peers(kinds[label]))}." for label in kinds]
    return "\n".join([table(["set", *columns], body), "", *peers])


def chart(ratios: Ratios) -> str:
    left, top, unit, pitch, bar = 190, 56, 170, 38, 14
    bottom = top + pitch * len(CHART_GROUPS)

    def text(x: float, y: float, words: str, anchor: str = "start", colour: str = "#222") -> str:
        look = f'x="{x:.0f}" y="{y}" text-anchor="{anchor}" fill="{colour}"'
        return f"<text {look}>{html.escape(words)}</text>"

    parts = [text(12, 22, "The fastest other MPI's time over minimpi's; longer is better")]
    for ratio, meaning in ((1, "1: level"), (2, "2: twice as fast")):
        x = left + ratio * unit
        parts.append(f'<path d="M{x} {top - 6}V{bottom}" stroke="#999" stroke-dasharray="3"/>')
        parts.append(text(x, bottom + 16, meaning, "middle"))
    for line, label in enumerate(CHART_GROUPS):
        parts.append(text(left - 8, top + line * pitch + bar + 4, label, "end"))
    for place, (name, colour) in enumerate(zip(KINDS, COLOURS, strict=True)):
        parts.append(text(left + place * 130, top - 14, f"■ {name}", colour=colour))
        for line, sets in enumerate(CHART_GROUPS.values()):
            found = ratios.by_set(sets, KINDS[name])
            if not found:
                continue
            mean, y = mean_of_sets(found), top + line * pitch + place * bar
            parts.append(
                f'<path d="M{left} {y}h{mean * unit:.0f}v{bar - 1}H{left}z" fill="{colour}"/>'
            )
            parts.append(text(left + mean * unit - 4, y + bar - 3, f"{mean:.2f}", "end", "#fff"))
    size = f'width="680" height="{bottom + 28}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    options = parser.parse_args()
    try:
        loaded = Ratios(options.file)
    except BenchError as error:
        sys.exit(f"summary.py: {error}")
    print(summary_table(loaded))
    if options.chart:
        results.replace_file(options.chart, chart(loaded))
