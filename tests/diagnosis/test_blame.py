"""That traces and profiles name the right rank, on patterns whose dependencies are known."""

import json
import re
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from jobs import BUILD, PATTERNS, TRAFFIC, Trace, minirun, run

BINOMIAL = "--set coll.bcast.algorithm=binomial"


def parent(rank):
    return rank & (rank - 1)


def ancestors(rank):
    return {parent(rank)} | ancestors(parent(rank)) if rank else set()


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.path = Path(folder.name) / "run.json"

    def trace(self, options, pattern):
        result = minirun(
            "--trace", self.path, *options.split(), PATTERNS, *pattern.split(), cwd=self.path.parent
        )
        self.assertEqual(result.returncode, 0, result.stderr)
        return Trace(self.path)

    def eventually(self, attempt):
        """On a busy machine the rank that is meant to be late may not be, so it has more tries."""
        self.assertTrue(any(attempt() for _ in range(30)))


class Blame(Case):
    def expect(self, options, pattern, name, peers, origins, shown, begun_in=None):
        """A rank may wait in `name` only for `peers(rank)`, and only until one of `origins(rank)`
        begins. `shown` is a rank, a peer and an origin that the pattern is meant to bring about."""

        def attempt():
            trace = self.trace(options, pattern)
            begins = {call["tid"]: call["ts"] for call in trace.named(begun_in or name)}
            waits = []
            for call in trace.named(name):
                rank, args = call["tid"], call["args"]
                if "late_us" not in args:
                    continue
                self.assertIn(args["late_peer"], peers(rank), call)
                self.assertIn(args["late_origin"], origins(rank), call)
                if abs(call["ts"] + args["late_us"] - begins[args["late_origin"]]) < 0.01:
                    waits.append((rank, args["late_peer"], args["late_origin"]))
            return any(wait[: len(shown)] == shown for wait in waits)

        with self.subTest(f"{options} {pattern}"):
            self.eventually(attempt)

    def test_a_binomial_broadcast_waits_for_the_parent_which_passes_delay_on(self):
        for transport in ("shm", "tcp"):
            options = f"-np 8 --transport {transport} {BINOMIAL}"
            tree = (lambda rank: {parent(rank)}, ancestors)
            self.expect(options, "bcast 6 0", "MPI_Bcast", *tree, (3, 2, 0))
        self.expect(f"-np 8 {BINOMIAL}", "bcast 0 6", "MPI_Bcast", *tree, (7, 6, 6))

    def test_a_broadcast_in_shared_memory_waits_for_the_root_alone(self):
        root = (lambda _: {0},) * 2
        self.expect("-np 4", "bcast 2 0", "MPI_Bcast", *root, (1, 0, 0))

    def test_a_neighbour_exchange_waits_only_for_neighbours(self):
        sides = (lambda rank: {(rank - 1) % 6, (rank + 1) % 6},) * 2
        self.expect("-np 6", "neighbours 4 1", "MPI_Neighbor_alltoall", *sides, (0, 1, 1))

    def test_the_halves_of_a_split_do_not_wait_for_each_other(self):
        half = (lambda rank: {rank ^ 2},) * 2
        self.expect("-np 4", "halves 1 0", "MPI_Allreduce", *half, (2, 0, 0))

    def test_a_nonblocking_collective_waits_in_the_call_that_completes_it(self):
        others = (lambda rank: {0, 1} - {rank},) * 2
        for transport in ("shm", "tcp"):
            options = f"-np 2 --transport {transport}"
            self.expect(options, "iallreduce 1", "MPI_Wait", *others, (0, 1), "MPI_Iallreduce")
            self.expect(options, "persistent 1", "MPI_Wait", *others, (0, 1), "MPI_Start")

    def test_two_levels_pass_a_delay_between_hosts(self):
        def attempt():
            calls = self.trace("-np 6 --set test.hosts=2", "allreduce 5").named("MPI_Allreduce")
            self.assertEqual(len({call["args"]["collective"] for call in calls}), 1)
            return [call["args"].get("late_origin") for call in calls] == [5] * 5 + [None]

        self.eventually(attempt)

    def test_a_receive_does_not_wait_for_a_message_that_it_merely_reads(self):
        def attempt():
            receives = self.trace("-np 3", "bystander 2 1").named("MPI_Recv")
            for source, call in enumerate(receives, 1):
                self.assertEqual(call["args"].get("late_peer", source), source)
                self.assertEqual(
                    [call["args"][key] for key in ("peer", "tag", "bytes")], [source, 7, 12]
                )
            return "late_peer" in receives[0]["args"]

        self.eventually(attempt)

    def test_a_long_send_waits_for_its_receiver(self):
        after = (lambda rank: {rank + 1},) * 2
        self.expect("-np 2", "chain 1", "MPI_Send", *after, (0, 1, 1), "MPI_Recv")

    def test_a_receive_waits_for_a_sender_whose_helper_sends_the_data(self):
        before = (lambda rank: {rank - 1},) * 2
        options = "-np 2 --transport tcp --set tcp.eager_limit=1K"
        self.expect(options, "overlap 0", "MPI_Recv", *before, (1, 0, 0), "MPI_Isend")

    def test_waits_are_still_found_after_a_message_to_oneself(self):
        root = (lambda _: {0},) * 2
        self.expect("-np 2", "self 0", "MPI_Bcast", *root, (1, 0, 0))

    def test_the_finding_follows_a_chain_of_waits_to_its_start(self):
        def attempt():
            finding = self.trace("-np 4", "chain 0").about["finding"]
            return re.search(r"rank 0 caused \d\d+% of that", finding)

        self.eventually(attempt)


class Structure(Case):
    def test_rounds_are_those_that_explain_gives(self):
        for collective, algorithm in (
            ("bcast", "binomial"),
            ("reduce", "binomial"),
            ("allreduce", "recursive_doubling"),
            ("allreduce", "ring"),
        ):
            words = ["explain", collective, "--algorithm", algorithm, "-np", 8, "--json"]
            schedule = json.loads(run(BUILD / "bin/minimpi", *words).stdout)["schedule"]
            options = f"-np 8 --set coll.{collective}.algorithm={algorithm}"
            frames = self.trace(options, f"{collective} 1").messages_of(f"MPI_{collective.title()}")
            self.assertCountEqual(
                [(frame["args"]["round"], frame["tid"], frame["args"]["to"]) for frame in frames],
                [(message["round"], message["from"], message["to"]) for message in schedule],
                algorithm,
            )

    def test_each_start_of_a_persistent_collective_is_one_collective(self):
        starts = self.trace("-np 2", "persistent").named("MPI_Start")
        first, second, *others = (call["args"]["collective"] for call in starts)
        self.assertNotEqual(first, second)
        self.assertEqual(others, [first, second])

    def test_bytes_are_those_that_the_program_gave(self):
        sums = Counter()
        for call in self.trace("-np 2", "sizes").calls:
            sums[call["name"]] += call["args"].get("bytes", 0)
        names = ("Allgather", "Allgatherv", "Scatter", "Start", "Get", "File_write_ordered")
        self.assertEqual(+sums, {f"MPI_{name}": 40 for name in names})

    def test_each_thread_has_a_row_on_which_no_calls_overlap(self):
        trace = self.trace("-np 2", "threads")
        self.assertEqual([call["tid"] for call in trace.named("MPI_Ssend")], [0, 1])
        self.assertEqual([call["tid"] for call in trace.named("MPI_Recv")], [2, 3])
        self.assertEqual(trace.about["dropped_events"], [0, 0])
        ends = {}
        for call in trace.calls:
            self.assertGreater(call["ts"] + 0.0005, ends.get(call["tid"], 0))
            ends[call["tid"]] = call["ts"] + call["dur"]


class Profile(Case):
    def test_it_counts_every_call_even_if_the_trace_is_full(self):
        result = minirun("-np", 2, "--profile", "--set", "trace.events=2K", TRAFFIC, 2560, "ring")
        self.assertEqual((result.returncode, result.stdout), (0, ""), result.stderr)
        self.assertRegex(result.stderr, r" 5120 +20.0 KiB  MPI_Sendrecv_replace\n")
        self.assertRegex(result.stderr, r" 5120 +20.0 KiB  MPI_Sendrecv_replace at traffic.c:\d+\n")
        self.assertNotIn("-g", result.stderr)

    def test_it_says_who_kept_whom_waiting(self):
        def attempt():
            report = minirun("-np", 2, "--profile", "--trace", self.path, PATTERNS, "bcast", 0)
            self.assertIn(Trace(self.path).about["finding"], report.stderr)
            return "rank 0 kept rank 1 waiting in MPI_Bcast at patterns.c:" in report.stderr

        self.eventually(attempt)

    def test_it_comes_before_the_verdict_of_a_job_that_fails(self):
        result = minirun("-np", 2, "--profile", TRAFFIC, 3, "ring", "crash")
        self.assertRegex(result.stderr, r"MPI_Sendrecv_replace(.|\n)*rank 1 was killed by SIGKILL")

    def test_it_names_the_ranks_that_a_job_outlived(self):
        lesson = BUILD / "examples/11_surviving"
        result = minirun("-np", 4, "--fault-tolerant", "--profile", lesson, 2, 0)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("step 3: 2 ranks make it 500500", result.stdout)
        self.assertIn("Ranks 0, 2 died.", result.stderr)

    def test_a_program_without_mpi_has_an_empty_one(self):
        self.assertIn("No rank made an MPI call", minirun("--profile", "true").stderr)


if __name__ == "__main__":
    unittest.main()
