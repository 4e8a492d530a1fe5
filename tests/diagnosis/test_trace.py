"""Traces, read in the Chrome format."""

import os
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from jobs import BUILD, MISTAKES, ROOT, TRAFFIC, Trace, minirun, run


class Traces(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def trace(self, *words, code=0):
        result = minirun("--trace", self.folder / "run.json", *words)
        self.assertEqual(result.returncode, code, result.stderr)
        return Trace(self.folder / "run.json")

    def forced(self, setting, lesson):
        return self.trace("-np", 8, "--set", setting, BUILD / "examples" / lesson)

    def test_a_binomial_broadcast_is_seven_messages_in_three_rounds(self):
        trace = self.forced("coll.bcast.algorithm=binomial", "3_broadcast_trees")
        self.assertEqual(
            {call["args"]["algorithm"] for call in trace.named("MPI_Bcast")}, {"binomial"}
        )
        round_of = {0: 0}  # in which each rank last took part
        for frame in trace.messages_of("MPI_Bcast"):
            round_of[frame["args"]["to"]] = round_of[frame["tid"]] = round_of[frame["tid"]] + 1
        self.assertEqual(len(trace.messages_of("MPI_Bcast")), 7)
        self.assertEqual((len(round_of), max(round_of.values())), (8, 3))

    def test_a_linear_broadcast_is_seven_messages_from_the_root(self):
        trace = self.forced("coll.bcast.algorithm=basic_linear", "3_broadcast_trees")
        self.assertEqual([frame["tid"] for frame in trace.messages_of("MPI_Bcast")], [0] * 7)

    def test_a_ring_allreduce_is_fourteen_steps_for_each_rank(self):
        trace = self.forced("coll.allreduce.algorithm=ring", "5_ring_or_doubling")
        steps = Counter(frame["tid"] for frame in trace.messages_of("MPI_Allreduce"))
        self.assertEqual(steps, dict.fromkeys(range(8), 14))

    def test_eager_and_rendezvous_steps_are_labelled(self):
        trace = self.trace(
            "-np", 2, "--set", "shm.cross_copy=false", BUILD / "examples/1_eager_limit"
        )
        steps = ["rendezvous RTS", "rendezvous CTS", "rendezvous data"]
        self.assertEqual([frame["name"] for frame in trace.frames], ["eager"] * 4 + steps * 2)
        self.assertEqual(trace.frames[4]["args"]["bytes"], 1 << 19)
        self.assertEqual(len(trace.arrivals), len(trace.frames))

    def test_each_call_has_its_source_line_even_in_a_rank_that_crashed(self):
        source = (ROOT / "tests/diagnosis/traffic.c").read_text().splitlines()
        barriers = [number for number, line in enumerate(source, 1) if "MPI_Barrier" in line]
        trace = self.trace("-np", 2, TRAFFIC, 1, "ring")
        self.assertEqual(
            [call["args"]["place"] for call in trace.named("MPI_Barrier")],
            [f"traffic.c:{number}" for number in barriers] * 2,
        )
        trace = self.trace("-np", 2, TRAFFIC, 1, "ring", "crash", code=137)
        self.assertEqual(
            [call["args"]["place"] for call in trace.named("MPI_Barrier") if call["tid"] == 1],
            [f"traffic.c:{barriers[0]}"],
        )

    def test_without_debugging_information_a_call_has_its_offset(self):
        run("strip", "-o", self.folder / "bare", TRAFFIC)
        trace = self.trace("-np", 1, self.folder / "bare", 1, "ring")
        self.assertRegex(trace.named("MPI_Barrier")[0]["args"]["place"], r"^bare\+0x[0-9a-f]+$")

    def test_it_survives_a_crash(self):
        trace = self.trace("-np", 2, TRAFFIC, 10, "ring", "crash", code=137)
        self.assertIn("rank 1 was killed by SIGKILL", trace.about["ending"])
        self.assertEqual(
            Counter(call["tid"] for call in trace.named("MPI_Sendrecv_replace"))[1], 10
        )

    def test_it_survives_a_deadlock(self):
        trace = self.trace("-np", 3, "--transport", "tcp", MISTAKES, "ring", code=1)
        self.assertEqual(
            [call["args"]["finished"] for call in trace.named("MPI_Recv")], [False] * 3
        )

    def test_a_full_buffer_keeps_both_ends_and_counts_the_rest(self):
        trace = self.trace("-np", 2, "--set", "trace.events=2K", TRAFFIC, 5000, "ring")
        for dropped in trace.about["dropped_events"]:
            self.assertAlmostEqual(dropped, 7 * 5000 - 1024, delta=100)
        self.assertEqual(
            (len(trace.named("MPI_Comm_dup")), len(trace.named("MPI_Finalize"))), (2, 2)
        )

    def script_of(self, *laps):
        return ("sh", "-c", " && ".join(f"{TRAFFIC} {each} ring" for each in laps))

    def test_it_keeps_every_program_of_a_script(self):
        trace = self.trace("-np", 2, *self.script_of(3, 4))
        self.assertEqual(len(trace.named("MPI_Sendrecv_replace")), 2 * 7)
        self.assertEqual(
            len({call["args"]["collective"] for call in trace.named("MPI_Barrier")}), 4
        )
        self.assert_frames_arrive_in_their_own_program(trace)

    def test_a_program_may_begin_among_the_dropped_events(self):
        trace = self.trace("-np", 2, "--set", "trace.events=2K", *self.script_of(500, 100, 3))
        self.assertEqual(len(trace.named("MPI_Comm_dup")), 2 * 2)
        self.assert_frames_arrive_in_their_own_program(trace)

    def assert_frames_arrive_in_their_own_program(self, trace):
        starts = [call["ts"] for call in trace.named("MPI_Comm_dup") if call["tid"] == 0]
        ends = [call["ts"] for call in trace.named("MPI_Finalize") if call["tid"] == 0]
        between = (ends[-2] + starts[-1]) / 2
        tokens = [frame for frame in trace.frames if frame["args"].get("tag") == 5]
        last = [frame for frame in tokens if frame["ts"] > starts[-1]]
        self.assertTrue(last and all(frame["id"] in trace.arrivals for frame in last))
        for frame in tokens:
            if frame["ts"] < between and frame["id"] in trace.arrivals:
                self.assertLess(trace.arrivals[frame["id"]]["ts"], starts[-1])

    def test_clocks_of_different_hosts_are_aligned(self):
        shifted = "unshare --time --monotonic 86400 --fork"
        if run(*shifted.split(), "true").returncode != 0:
            self.skipTest("needs a time namespace")
        agent = self.folder / "ssh"
        agent.write_text(f'#!/bin/sh\nexec {shifted} {ROOT}/tests/launcher/pretend_ssh.sh "$@"\n')
        agent.chmod(0o755)
        trace = self.trace("--launch-agent", agent, "-H", "localhost,b", TRAFFIC, 10, "ring")
        ends = [call["ts"] + call["dur"] for call in trace.named("MPI_Sendrecv_replace")]
        self.assertEqual(len(ends), 20)
        self.assertLess(max(ends) - min(ends), 10_000_000)

    def test_a_file_that_cannot_be_written_is_refused_before_the_job(self):
        for path, reason in (
            (self.folder / "no/run.html", "No such file"),
            ("run.txt", ".html or .json"),
        ):
            result = minirun("--trace", path, "echo", "started")
            self.assertEqual(result.stdout, "")
            self.assertIn(reason, result.stderr)

    def test_any_bytes_in_a_name_give_valid_json(self):
        trace = self.trace("-np", 2, TRAFFIC, 1, os.fsdecode(b'a"\\\n\xff'))
        self.assertIn('a"\\\n\ufffd', {frame["args"].get("communicator") for frame in trace.frames})


if __name__ == "__main__":
    unittest.main()
