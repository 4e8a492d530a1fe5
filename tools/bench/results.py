"""Measured figures, their file, and the report that scores them."""

import json
import statistics
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from implementations import BenchError, Job

OURS = "minimpi"
RATIO_CAP = 4.0  # in a mean, so that one easy win cannot carry the rest
CONTROL_SET = "loop"  # calls no MPI, so its ratios show the noise of the method
ANY_DISTANCE = "unknown"
SCORED_DISTANCES = ("near", "far", ANY_DISTANCE)


@dataclass(frozen=True)
class Figure:
    """The median of some batches. Less is better."""

    mpi: str
    transport: str
    ranks: int
    case: str
    distance: str
    value: float

    @property
    def job(self) -> Job:
        return Job(self.transport, self.ranks)

    @property
    def subject(self) -> tuple[Job, str, str]:
        return (self.job, self.case, self.distance)


def load(path: Path) -> list[Figure]:
    try:
        return [Figure(**row) for row in json.loads(path.read_bytes())]
    except (OSError, ValueError, TypeError) as error:
        raise BenchError(f"cannot read saved results from {path}: {error}") from error


def replace_file(path: Path, text: str) -> None:
    """If the disk is full, the old file stays."""
    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        written = Path(folder, target.name)
        written.write_text(text, encoding="utf-8")
        written.replace(target)


def save(path: Path, figures: list[Figure]) -> None:
    """Keeps the file's other figures, so that runs at different distances add up."""
    replaced = {figure.subject for figure in figures}
    kept = [f for f in (load(path) if path.exists() else []) if f.subject not in replaced]
    replace_file(path, json.dumps([asdict(figure) for figure in kept + figures], indent=1) + "\n")


@dataclass(frozen=True)
class Row:
    """One case at one distance."""

    job: Job
    case: str
    distance: str
    values: dict[str, float]

    @property
    def ratio(self) -> float | None:
        """The best peer's figure over ours."""
        peers = [value for mpi, value in self.values.items() if mpi != OURS]
        return min(peers) / self.values[OURS] if peers and OURS in self.values else None

    @property
    def set(self) -> str:
        return self.case.partition("/")[0]

    @property
    def label(self) -> str:
        return self.case if self.distance == ANY_DISTANCE else f"{self.case} {self.distance}"


def rows_of(figures: list[Figure]) -> list[Row]:
    rows: dict[tuple[Job, str, str], Row] = {}
    for f in figures:
        row = rows.setdefault(f.subject, Row(f.job, f.case, f.distance, {}))
        row.values[f.mpi] = f.value
    return list(rows.values())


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
        self.rows = rows_of(figures)

    def cases(self, under: float | None = None) -> str:
        body = [
            [row.label, *(number(row.values.get(m)) for m in self.mpis), number(row.ratio)]
            for row in self.rows
            if under is None or (row.ratio is not None and row.ratio < under)
        ]
        return table(["case", *self.mpis, "ratio"], body)

    def means(self, families: bool = True) -> str:
        groups: dict[str, list[Row]] = {}
        for row in self.rows:
            for group in self._groups_of(row.case):
                groups.setdefault(group, []).append(row)
        body = [
            [group, *self._summary(rows)]
            for group, rows in groups.items()
            if families or "/" not in group
        ]
        return table(["group", "mean", "near", "far", "worst", "worst case", "under 1"], body)

    @staticmethod
    def _groups_of(case: str) -> list[str]:
        parts = case.split("/")
        groups = ["/".join(parts[:length]) for length in range(1, len(parts))]
        return groups if parts[0] == CONTROL_SET else ["all", *groups]

    @staticmethod
    def _summary(rows: list[Row]) -> list[str]:
        scored = [(ratio, row) for row in rows if (ratio := row.ratio) is not None]
        if not scored:
            return ["-"] * 6
        losses = f"{sum(ratio < 1 for ratio, _ in scored)} of {len(scored)}"

        def mean(*distances: str) -> str:
            ratios = [ratio for ratio, row in scored if row.distance in distances]
            return number(capped_mean(ratios) if ratios else None)

        worst, row = min(scored, key=lambda pair: pair[0])
        return [
            mean(*SCORED_DISTANCES),
            mean("near"),
            mean("far"),
            number(worst),
            row.label,
            losses,
        ]
