"""The scoring rules, on figures whose answers can be worked out by hand."""

import itertools
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

import results
import summary
from implementations import BenchError, Intel, Job, Minimpi, Mpi, parse_peers
from programs import case_files, with_headers
from results import OURS, Figure, Report
from turns import contest


def figure(mpi: str, case: str, distance: str, value: float) -> Figure:
    return Figure(mpi, "shm", 2, case, distance, value)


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
        self.assertEqual([row.ratio for row in report.rows], [2, 1.5])

    def test_mean_is_geometric_and_capped(self) -> None:
        peer = {"set/a": 100, "set/b": 1}
        report = Report(
            [figure(OURS, case, "far", 1) for case in peer]
            + [figure("mpich", case, "far", value) for case, value in peer.items()]
        )
        self.assertEqual(
            cells(report.means(), "set"), ["2.00", "-", "2.00", "1.00", "set/b far", "0 of 2"]
        )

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


class Summary(unittest.TestCase):
    def test_sets_weigh_alike_and_neither_launching_nor_the_control_set_counts(self):
        peer = {"p2p/a": 9, "p2p/b": 4, "ring/a": 0.25, "loop/a": 4, "launch/milliseconds": 4}
        figures = [figure(OURS, case, "far", 1) for case in peer]
        figures += [figure("mpich", case, "far", value) for case, value in peer.items()]
        with tempfile.TemporaryDirectory() as folder:
            results.save(Path(folder, "results.json"), figures)
            ratios = summary.Ratios(Path(folder, "results.json"))
        table = summary.summary_table(ratios)
        self.assertEqual(cells(table, "**all**"), ["**1.00**", "**1.00**"])
        self.assertEqual(cells(table, "under 0.9"), ["1", "1"])
        self.assertTrue(table.endswith(": mpich."))
        labels = [text.text for text in ElementTree.fromstring(summary.chart(ratios))]
        self.assertLessEqual({"4.00", "0.25", "1.00"}, set(labels))


class Scripted:
    """A contestant whose turns are given: lists of batches, or an error."""

    def __init__(self, name, *turns):
        self.mpi = Mpi(name, Path())
        self.turns = itertools.cycle(turns)

    def get_ready(self):
        pass

    def take_turn(self, _case):
        turn = next(self.turns)
        if isinstance(turn, BenchError):
            raise turn
        return turn


def outcome(*contestants):
    figures = contest(list(contestants), Job("shm", 2), "set/a", seconds=60)
    return [(f.mpi, f.distance, f.value) for f in figures]


class Contests(unittest.TestCase):
    def test_only_a_distance_that_all_met_is_scored(self):
        ours = Scripted(OURS, [("near", 1)] * 3, [("far", 4), ("far", 5), ("far", 9)])
        peer = Scripted("mpich", [("far", 7), ("sibling", 1), ("far", 7)])
        self.assertEqual(outcome(ours, peer), [(OURS, "far", 5), ("mpich", "far", 7)])

    def test_a_failed_peer_is_left_out(self):
        peer = Scripted("mpich", [("far", 1)], BenchError("crashed"))
        self.assertEqual(outcome(Scripted(OURS, [("far", 2)]), peer), [(OURS, "far", 2)])

    def test_our_own_failure_ends_the_comparison(self):
        with self.assertRaisesRegex(BenchError, "wrong result"):
            outcome(Scripted(OURS, BenchError("wrong result")))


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

    def test_another_minimpi_may_have_settings(self) -> None:
        self.assertEqual(
            parse_peers(["minimpi-b=/opt/b,wait.spread=false"]),
            [Minimpi("minimpi-b", Path("/opt/b"), ["wait.spread=false"])],
        )


class Building(unittest.TestCase):
    def test_a_source_depends_on_the_headers_that_it_includes(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            source, used, unused = (Path(folder, name) for name in ("a.cpp", "b.hpp", "c.hpp"))
            source.write_text('#include <mpi.h>\n#include "b.hpp"\n')
            used.write_text("one")
            before = with_headers(source)
            unused.write_text("two")
            self.assertEqual(with_headers(source), before)
            used.write_text("two")
            self.assertNotEqual(with_headers(source), before)

    def test_files_are_chosen_by_the_start_of_their_names(self) -> None:
        names = [file.name for file in case_files(["datatype"])]
        self.assertEqual(names, ["datatype_shapes.cpp", "datatypes.cpp"])
        with self.assertRaisesRegex(BenchError, "starts with 'none'"):
            case_files(["none"])


if __name__ == "__main__":
    unittest.main()
