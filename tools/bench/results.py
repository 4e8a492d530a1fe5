"""Measured figures, their file, and the report that scores them."""

import json
import statistics
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from implementations import BenchError, Job

OURS = "minimpi"
RATIO_CAP = 4.0  # in a mean, so that one easy win cannot carry the rest
ANY_DISTANCE = "unknown"
SCORED_DISTANCES = ("near", "far", ANY_DISTANCE)


@dataclass(frozen=True)
class Figure:
    """The median of some batches of one run. Less is better."""

    mpi: str
    transport: str
    ranks: int
    case: str
    distance: str
    value: float
    batches: int

    @property
    def job(self) -> Job:
        return Job(self.transport, self.ranks)

    @property
    def subject(self) -> tuple[str, Job, str, str]:
        return (self.mpi, self.job, self.case, self.distance)


def load(path: Path) -> list[Figure]:
    try:
        return [Figure(**row) for row in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError) as error:
        raise BenchError(f"cannot read saved results from {path}: {error}") from error


def save(path: Path, figures: list[Figure]) -> None:
    """Keeps the file's other figures, so that runs at different distances add up."""
    replaced = {figure.subject for figure in figures}
    kept = [f for f in (load(path) if path.exists() else []) if f.subject not in replaced]
    path.write_text(json.dumps([asdict(figure) for figure in kept + figures], indent=1) + "\n")


@dataclass(frozen=True)
class Row:
    """One case at one distance."""

    case: str
    distance: str
    values: dict[str, float]

    @property
    def ratio(self) -> float | None:
        """The best peer's figure over ours."""
        peers = [value for mpi, value in self.values.items() if mpi != OURS]
        return min(peers) / self.values[OURS] if peers and OURS in self.values else None

    @property
    def label(self) -> str:
        return self.case if self.distance == ANY_DISTANCE else f"{self.case} {self.distance}"


def rows_of(figures: list[Figure]) -> list[Row]:
    """Merges several runs by their median, each weighted by its number of batches."""
    samples: dict[str, dict[str, dict[str, list[float]]]] = {}
    for figure in figures:
        by_mpi = samples.setdefault(figure.case, {}).setdefault(figure.distance, {})
        by_mpi.setdefault(figure.mpi, []).extend([figure.value] * figure.batches)
    return [
        Row(case, distance, {mpi: statistics.median(v) for mpi, v in by_distance[distance].items()})
        for case, by_distance in samples.items()
        for distance in SCORED_DISTANCES
        if distance in by_distance
    ]


def capped_mean(ratios: list[float]) -> float:
    return statistics.geometric_mean(min(ratio, RATIO_CAP) for ratio in ratios)


def table(header: list[str], body: list[list[str]]) -> str:
    widths = [max(3, *map(len, column)) for column in zip(header, *body, strict=True)]
    lines = [header, ["-" * width for width in widths], *body]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


class Report:
    def __init__(self, figures: list[Figure]) -> None:
        self.mpis = sorted({figure.mpi for figure in figures}, key=lambda mpi: (mpi != OURS, mpi))
        self.entrants: dict[str, set[str]] = {}
        for figure in figures:
            self.entrants.setdefault(figure.case, set()).add(figure.mpi)
        self.rows = rows_of(figures)

    def score(self, row: Row) -> float | None:
        """No ratio unless every entrant met this distance: the missing one may be the best."""
        return row.ratio if set(row.values) == self.entrants[row.case] else None

    def cases(self) -> str:
        body = [
            [row.label, *(number(row.values.get(m)) for m in self.mpis), number(self.score(row))]
            for row in self.rows
        ]
        return table(["case", *self.mpis, "ratio"], body)

    def means(self) -> str:
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            for group in self._groups_of(row.case):
                groups.setdefault(group, []).append(row)
        body = [[group, *self._summary(rows)] for group, rows in groups.items()]
        return table(["group", "mean", "near", "far", "worst", "worst case", "scored"], body)

    @staticmethod
    def _groups_of(case: str) -> Iterator[str]:
        parts = case.split("/")
        return ("/".join(parts[:length]) for length in range(1, len(parts)))

    def _summary(self, rows: list[Row]) -> list[str]:
        scored = [(ratio, row) for row in rows if (ratio := self.score(row)) is not None]
        count = f"{len(scored)}/{len(rows)}"
        if not scored:
            return ["-"] * 5 + [count]

        def mean(*distances: str) -> str:
            ratios = [ratio for ratio, row in scored if row.distance in distances]
            return number(capped_mean(ratios) if ratios else None)

        worst, row = min(scored, key=lambda pair: pair[0])
        return [mean(*SCORED_DISTANCES), mean("near"), mean("far"), number(worst), row.label, count]
