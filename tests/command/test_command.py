"""The `minimpi` command, and choosing algorithms from minirun's command line."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

MINIMPI = f"{os.environ['BIN']}/minimpi"
MINIRUN = f"{os.environ['BIN']}/minirun"
PROGRAM = os.environ["PROGRAM"]


class CommandCase(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def execute(self, *words: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            words,
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )

    def minimpi(self, line: str) -> str:
        result = self.execute(MINIMPI, *line.split())
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def job_log(self, line: str, *arguments: str, **variables: str) -> str:
        result = self.execute(MINIRUN, "-v", *line.split(), PROGRAM, *arguments, **variables)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stderr


class Subcommands(CommandCase):
    def test_algorithms_lists_costs_and_preconditions(self) -> None:
        self.assertRegex(
            self.minimpi("algorithms allreduce"), r"4 +ring +2P\(P-1\) messages.*\n +needs a comm"
        )
        listed = json.loads(self.minimpi("algorithms --json"))
        self.assertEqual(len({entry["collective"] for entry in listed}), 17)

    def test_explain_counts_messages_and_rounds(self) -> None:
        for line, expected in {
            "bcast --algorithm binomial -np 8": (7, 3),
            "bcast --algorithm 1 -np 8 --root 3": (7, 7),
            "bcast --algorithm pipeline -np 4 --bytes 4K --segment-size 1K": (12, 6),
            "allreduce --algorithm ring -np 8": (112, 14),
            "barrier -np 1": (0, 0),
        }.items():
            found = json.loads(self.minimpi(f"explain {line} --json"))
            self.assertEqual((found["messages"], found["rounds"]), expected, line)
            self.assertEqual(len(found["schedule"]), found["messages"])

    def test_explain_draws_the_tree_and_writes_a_page(self) -> None:
        text = self.minimpi("explain bcast --algorithm binomial -np 4 --html page.html")
        self.assertIn("round 2    0->1  2->3", text)
        self.assertIn("  0\n  |-- 2 - 3\n  `-- 1\n", text)
        self.assertIn("bcast by binomial", (self.folder / "page.html").read_text())

    def test_simulate_ranks_by_the_given_parameters(self) -> None:
        model = "--latency 10 --overhead 1 --gap 0 --bandwidth 1"
        found = json.loads(self.minimpi(f"simulate bcast -np 16 --bytes 8000 {model} --json"))
        times = {result["algorithm"]: result["time_us"] for result in found["results"]}
        self.assertAlmostEqual(times["binomial"], 4 * (1 + 10 + 8 + 1))
        self.assertEqual(list(times.values()), sorted(times.values()))

    def test_simulate_plots_a_curve_for_each_algorithm(self) -> None:
        self.minimpi("simulate allreduce --bytes 1M -a ring,segmented_ring,3 --plot plot.svg")
        curves = ElementTree.parse(self.folder / "plot.svg").findall("{*}polyline")
        self.assertEqual([len(curve.attrib["points"].split()) for curve in curves], [10] * 3)

    def test_simulate_calibrates(self) -> None:
        found = json.loads(self.minimpi("simulate barrier --network tcp --json"))
        self.assertGreater(found["results"][0]["time_us"], 0)

    def test_tune_writes_rules_that_a_job_obeys(self) -> None:
        self.minimpi("tune -np 2 --max-bytes 64 --milliseconds 0 -o rules.json")
        rules = json.loads((self.folder / "rules.json").read_text())
        self.assertEqual(len(rules["collectives"]), 17)
        chosen = rules["collectives"]["allreduce"][0]["rules"][0]["alg"]
        log = self.job_log("-np 2 --set coll.rules_file=rules.json")
        self.assertIn(f"{chosen}, chosen by the rules file", log)

    def test_tune_measures_the_job_that_launched_it(self) -> None:
        job = "-np 3 --set test.hosts=2"
        tune = "tune allreduce --max-bytes 8 --milliseconds 0"
        result = self.execute(MINIRUN, *job.split(), MINIMPI, *tune.split())
        self.assertEqual(result.returncode, 0, result.stderr)
        rules = json.loads((self.folder / "minimpi-rules.json").read_text())
        (team,) = rules["collectives"]["allreduce"]
        self.assertEqual((team["comm_size_min"], team["comm_rank_distribution"]), (3, "mixed"))

    def test_bad_input_is_refused_by_name(self) -> None:
        for line, complaint in {
            "algorithms alreduce": "did you mean 'allreduce'?",
            "explain bcast -a binomal": "did you mean 'binomial'?",
            "explain bcast --root 8": "the root 8 is not among the 8 ranks",
            "explain barrier -a two_proc": "'two_proc' needs exactly 2 ranks",
            "explain bcast -a shared_slots": "uses shared memory",
            "explain bcast -np 0": "--np",
            "explain alltoall -a pairwise -np 500": "over 200000 messages",
            "simulate bcast --network wifi": "unknown network 'wifi'",
            "simulate bcast --bytes=-1": "--bytes",
            "simulate bcast --latency nan": "--latency",
            "simulate bcast --bandwidth NaN": "--bandwidth",
            "tune --milliseconds nan": "--milliseconds",
            "simulate bcast --plot /dev/full": "minimpi: cannot write /dev/full",
            "tune -o absent/rules.json": "minimpi: cannot write absent/rules.json",
        }.items():
            result = self.execute(MINIMPI, *line.split())
            self.assertNotEqual(result.returncode, 0, line)
            self.assertIn(complaint, result.stderr)


class ChoosingAlgorithms(CommandCase):
    def test_every_spelling_forces_one(self) -> None:
        for log in (
            self.job_log("-np 3 --set coll.allreduce.algorithm=ring"),
            self.job_log("-np 3 --mca coll_tuned_allreduce_algorithm 4"),
            self.job_log("-np 3", OMPI_MCA_coll_tuned_allreduce_algorithm="ring"),
            self.job_log("-np 3", "ring"),
        ):
            self.assertEqual(log.count("allreduce of 4 bytes on 3 ranks: ring, forced"), 1, log)

    def test_mistakes_stop_the_job_at_the_start(self) -> None:
        (self.folder / "bad.rules").write_text("1\n2\n1\n4\n1\n0 99 0 0\n")
        differ = 'MINIMPI_COLL_BCAST_ALGORITHM=$((MINIRUN_RANK + 1)) exec "$0"'
        for words, complaint in (
            (["--set", "coll.allreduce.algorithm=rign"], "did you mean 'ring'?"),
            (["--set", "coll.rules_file=bad.rules"], "bad.rules:6: unknown allreduce algorithm"),
            (["sh", "-c", differ], "coll."),
        ):
            result = self.execute(MINIRUN, "-np", "2", *words, PROGRAM)
            self.assertNotEqual(result.returncode, 0, words)
            self.assertIn(complaint, result.stderr)


if __name__ == "__main__":
    unittest.main()
