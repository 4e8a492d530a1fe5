"""The scoring rules, on figures whose answers can be worked out by hand."""

import tempfile
import unittest
from pathlib import Path

import results
from implementations import BenchError, Intel, parse_peers
from results import OURS, Figure, Report


def figure(mpi: str, case: str, distance: str, value: float, batches: int = 1) -> Figure:
    return Figure(mpi, "shm", 2, case, distance, value, batches)


def cells(table: str, first: str) -> list[str]:
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table.splitlines()]
    return next(row[1:] for row in rows if row[0] == first)


class Scoring(unittest.TestCase):
    def test_ratio_is_against_the_best_peer_at_the_same_distance(self) -> None:
        times = {OURS: (1, 10), "mpich": (2, 50), "intel": (3, 15)}
        report = Report(
            [
                figure(mpi, "set/a", distance, value)
                for mpi, values in times.items()
                for distance, value in zip(("near", "far"), values, strict=True)
            ]
        )
        self.assertEqual([report.score(row) for row in report.rows], [2, 1.5])

    def test_no_ratio_where_a_peer_missed_the_distance(self) -> None:
        distances = {OURS: "near", "mpich": "near", "intel": "far"}
        report = Report([figure(mpi, "set/a", where, 1) for mpi, where in distances.items()])
        self.assertEqual(cells(report.means(), "set"), ["-"] * 5 + ["0/2"])

    def test_mean_is_geometric_and_capped(self) -> None:
        peer = {"set/a": 100, "set/b": 1}
        report = Report(
            [figure(OURS, case, "far", 1) for case in peer]
            + [figure("mpich", case, "far", value) for case, value in peer.items()]
        )
        self.assertEqual(
            cells(report.means(), "set"), ["2.00", "-", "2.00", "1.00", "set/b far", "2/2"]
        )

    def test_runs_count_by_their_batches(self) -> None:
        runs = [figure(OURS, "set/a", "near", value, n) for value, n in [(1, 9), (5, 1), (6, 1)]]
        self.assertEqual(results.rows_of(runs)[0].values, {OURS: 1})

    def test_saving_replaces_only_the_same_distance(self) -> None:
        near, far, newer = (
            figure(OURS, "set/a", where, value)
            for where, value in [("near", 1), ("far", 2), ("far", 3)]
        )
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "results.json")
            results.save(path, [near, far])
            results.save(path, [newer])
            self.assertEqual(results.load(path), [near, newer])


class Peers(unittest.TestCase):
    def test_unknown_kind_is_refused(self) -> None:
        with self.assertRaisesRegex(BenchError, "lam=/usr"):
            parse_peers(["lam=/usr"])

    def test_intel_borrows_the_header_of_mpich(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            intel, headers = Path(folder, "intel"), Path(folder, "include")
            with self.assertRaisesRegex(BenchError, "no mpi.h"):
                parse_peers([f"intel={intel}"])
            headers.mkdir()
            (headers / "mpi.h").touch()
            peers = parse_peers([f"intel={intel}", f"mpich={folder}"])
            self.assertEqual(peers[0], Intel("intel", intel, headers))


if __name__ == "__main__":
    unittest.main()
