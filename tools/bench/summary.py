#!/usr/bin/env python3
"""Sums up a file from `compare.py --save`: a table of sets by jobs, and optionally a chart."""

import argparse
import html
import sys
from collections.abc import Callable
from pathlib import Path

import results
from implementations import BenchError, Job
from results import CONTROL_SET, capped_mean, table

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
    "All cases": (ALL,),
}
TRANSPORTS = {"shm": ("shared memory", "#2b6cb0"), "tcp": ("TCP", "#dd8a2e")}


class Ratios:
    def __init__(self, path: Path) -> None:
        self.scored = [
            (row.job, row.case.split("/")[0], row.ratio)
            for row in results.rows_of(results.load(path))
            if row.ratio is not None
            and not row.case.startswith((f"{CONTROL_SET}/", "launch/", "memory/"))
        ]

    def of(self, sets: tuple[str, ...], admits: Callable[[Job], bool]) -> list[float]:
        return [r for job, name, r in self.scored if admits(job) and (name in sets or ALL in sets)]


def summary_table(ratios: Ratios) -> str:
    jobs = sorted({job for job, _, _ in ratios.scored}, key=lambda job: (job.transport, job.ranks))
    columns: dict[str, Callable[[Job], bool]] = {f"{j.transport} {j.ranks}": j.__eq__ for j in jobs}
    columns[ALL] = lambda _: True

    def row(label: str, name: str, cell: Callable[[list[float]], str]) -> list[str]:
        found = [ratios.of((name,), admits) for admits in columns.values()]
        return [label, *(cell(each) if each else "" for each in found)]

    sets = dict.fromkeys(name for _, name, _ in ratios.scored)
    body = [row(f"`{name}`", name, lambda each: f"{capped_mean(each):.2f}") for name in sets]
    body += [
        row("**all**", ALL, lambda each: f"**{capped_mean(each):.2f}**"),
        row("cases", ALL, lambda each: str(len(each))),
        row("under 1", ALL, lambda each: str(sum(ratio < 1 for ratio in each))),
        row("under 0.9", ALL, lambda each: str(sum(ratio < 0.9 for ratio in each))),
        row("worst", ALL, lambda each: f"{min(each):.2f}"),
    ]
    return table(["set", *columns], body)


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
    for place, (transport, (name, colour)) in enumerate(TRANSPORTS.items()):
        parts.append(text(left + place * 130, top - 14, f"■ {name}", colour=colour))
        for line, sets in enumerate(CHART_GROUPS.values()):
            found = ratios.of(sets, on_transport(transport))
            if not found:
                continue
            mean, y = capped_mean(found), top + line * pitch + place * bar
            parts.append(
                f'<path d="M{left} {y}h{mean * unit:.0f}v{bar - 1}H{left}z" fill="{colour}"/>'
            )
            parts.append(text(left + mean * unit - 4, y + bar - 3, f"{mean:.2f}", "end", "#fff"))
    size = f'width="680" height="{bottom + 28}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *parts, "</svg>\n"])


def on_transport(transport: str) -> Callable[[Job], bool]:
    return lambda job: job.transport == transport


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
