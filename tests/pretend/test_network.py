"""minirun --network and --inject. Where computing is not counted, times are exact."""

import json
import tempfile
import unittest
from pathlib import Path

from jobs import PATIENT, RACES, TIMED, output, run

# The gigabit preset, in microseconds.
L, OVERHEAD, GAP, G = 40, 4, 0.7, 0.0085
EXACT = f"--network gigabit --set network.computing=false {PATIENT}"


def times(options: str, patterns: str) -> list[float]:
    return [float(line) for line in output(f"minirun {options} {TIMED} {patterns}").split()]


class Times(unittest.TestCase):
    def assert_times(self, options: str, expected: dict[str, float]) -> None:
        measured = times(f"{EXACT} {options}", " ".join(expected))
        for (pattern, wanted), time in zip(expected.items(), measured, strict=True):
            self.assertAlmostEqual(time, wanted, delta=0.005 * wanted + 0.2, msg=pattern)

    def test_ping_pong_follows_the_model(self) -> None:
        self.assert_times(
            "-np 2",
            {
                "pingpong 0 10": 2 * (2 * OVERHEAD + L),
                "pingpong 65536 3": 2 * (2 * OVERHEAD + L + 65536 * G),
                "pingpong 65537 3": 2 * (2 * OVERHEAD + 3 * L + 65537 * G),
                "pingpong 5000000 1": 2 * (2 * OVERHEAD + 3 * L + 5000000 * G),
            },
        )

    def test_a_preset_can_be_changed(self) -> None:
        self.assert_times(
            "-np 2 --network ethernet,latency=100,overhead=1,bandwidth=0.01,eager-limit=999",
            {"pingpong 999 2": 2 * (102 + 99.9), "pingpong 1000 2": 2 * (302 + 100)},
        )

    def test_messages_queue_at_both_ports(self) -> None:
        self.assert_times(
            "-np 9",
            {
                "halo 50000 1": 2 * OVERHEAD + L + 2 * 50000 * G + GAP,
                "polled 5000 1": 2 * OVERHEAD + L + 2 * 5000 * G + GAP + 0.3,
                "fan_in 10000 1": 2 * OVERHEAD + L + 8 * 10000 * G + 7 * GAP,
            },
        )

    def test_the_ranks_of_a_host_share_its_port(self) -> None:
        self.assert_times("-np 2 --ppn 2", {"pingpong 100000 5": 2 * (0.4 + 5)})
        self.assert_times("-np 8 --ppn 4", {"halo 50000 1": 2 * OVERHEAD + L + 2 * 50000 * G + GAP})

    def test_a_transfer_overlaps_with_computing(self) -> None:
        self.assert_times("-np 3", {"overlapped 100000 1": 3000 + 4 * OVERHEAD})

    def test_a_window_is_reached_over_the_network(self) -> None:
        (time,) = times(f"{EXACT} -np 2", "get 10000 4")
        self.assertGreater(time, 2 * L + 10000 * G)
        self.assertLess(time, 2 * L + 10000 * G + 10 * OVERHEAD)

    def test_more_bytes_than_the_network_holds(self) -> None:
        # 72 MB go eagerly, and three ranks have room for 48.
        options = f"{EXACT} -np 3 --set unexpected_limit=1G"
        (time,) = times(options, "fan_in 60000 600")
        self.assertAlmostEqual(time, 2 * 60000 * G, delta=0.05 * time)

    def test_collectives_take_what_the_simulator_says(self) -> None:
        for algorithm, ranks, size in (
            ("recursive_doubling", 64, 8),
            ("ring", 6, 1200000),
            ("rabenseifner", 16, 262144),
        ):
            with self.subTest(algorithm):
                simulated = output(
                    f"minimpi simulate allreduce --network gigabit -np {ranks} --bytes {size}"
                    f" --algorithm {algorithm} --json"
                )
                self.assert_times(
                    f"-np {ranks} --set coll.allreduce.algorithm={algorithm}",
                    {f"allreduce {size} 1": json.loads(simulated)["results"][0]["time_us"]},
                )

    def test_hosts_get_two_level_algorithms(self) -> None:
        result = run(f"minirun {EXACT} -np 16 --ppn 4 -v {TIMED} allreduce 8 1")
        self.assertIn("on 16 ranks: two_level", result.stderr)
        self.assertAlmostEqual(float(result.stdout), 2 * (2 * OVERHEAD + L), delta=3)
        self.assertEqual(output(f"minirun {EXACT} -np 7 --ppn 3 {RACES} hosts"), "3333331")

    def test_computing_and_sleeping_count(self) -> None:
        for ranks in 1, 3:
            for time in times(f"--network gigabit -np {ranks}", "compute 20000 1 sleep 20000 1"):
                self.assertGreater(time, 18000)
        self.assert_times("-np 2", {"compute 20000 1": 0})

    def test_a_trace_shows_virtual_time(self) -> None:
        with tempfile.NamedTemporaryFile(suffix=".json") as file:
            slow = "--network gigabit,latency=1000000,overhead=0"
            output(f"minirun {EXACT} {slow} -np 2 --trace {file.name} {RACES} wait 1")
            with Path(file.name).open() as written:
                events = json.load(written)["traceEvents"]
        (receive,) = (event for event in events if event.get("name") == "MPI_Recv")
        self.assertAlmostEqual(receive["dur"], 1e6, delta=1)

    def test_a_profile_shows_virtual_time(self) -> None:
        slow = "--network gigabit,latency=7000000,overhead=0"
        result = run(f"minirun {EXACT} {slow} -np 2 --profile {RACES} wait 1")
        self.assertRegex(result.stderr, r" 7\.0 s .* MPI_Recv\n")

    def test_a_failed_job_ends_in_virtual_time(self) -> None:
        result = run(f"minirun {EXACT} -np 2 --profile {RACES} deadlock")
        self.assertRegex(result.stderr, r" \d+ ns .* MPI_Recv\n")

    def test_a_slow_link_slows_only_its_ranks(self) -> None:
        plain = 2 * (2 * OVERHEAD + L + 1000 * G)
        self.assert_times("-np 3 --inject slow:0-1:10", {"pingpong 1000 2": plain})
        slowed = 2 * (2 * OVERHEAD + 10 * (L + 1000 * G))
        self.assert_times("-np 3 --inject slow:2-0:10", {"pingpong 1000 2": slowed})

    def test_a_slow_rank_takes_longer_for_everything(self) -> None:
        both = "--inject slow:1:2.5 --inject slow:0:2"
        self.assert_times(f"-np 2 {both}", {"pingpong 0 4": 2 * L + 2 * 4.5 * OVERHEAD})
        (time,) = times("--network gigabit -np 2 --inject slow:1:1000", "compute 5000 1")
        self.assertGreater(time, 4e6)


class Endings(unittest.TestCase):
    def test_a_rank_dies_at_the_given_call(self) -> None:
        for network in "", "--transport tcp", EXACT:
            with self.subTest(network):
                kill = f"minirun -np 3 {network} --inject kill:1:MPI_Barrier:3"
                result = run(f"{kill} {RACES} barriers")
                self.assertEqual((result.returncode, result.stdout), (137, "1\n2\n"))
                self.assertIn("--inject kills this rank at call 3 of MPI_Barrier", result.stderr)
                self.assertIn("2 left", output(f"{kill} --fault-tolerant {RACES} survive"))

    def test_a_kill_that_never_comes_is_reported(self) -> None:
        result = run(f"minirun -np 2 --inject kill:0:MPI_Barrier:6 {RACES} barriers")
        self.assertEqual(result.returncode, 0)
        self.assertIn("at call 6 of MPI_Barrier, but it made 5", result.stderr)

    def test_a_deadlock_is_reported(self) -> None:
        result = run(f"minirun -np 3 {EXACT} {RACES} deadlock")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("deadlock", result.stderr)

    def test_bad_options_are_refused_once(self) -> None:
        for options, complaint in {
            "--network wifi": "unknown network 'wifi'",
            "--network gigabit,speed=1": "a network has no 'speed'",
            "--network gigabit,latency=-1": "latency must be a number from 0",
            "--network gigabit,bandwidth=nan": "bandwidth must be a number",
            "--network gigabit --transport tcp": "cannot be used with --transport tcp",
            "--shuffle 1 --set progress.thread=true": "cannot be used with the progress thread",
            "--shuffle x": "must be a whole number up to 2147483647, not 'x'",
            "--inject slow:0:2": "add --network",
            "--inject kill:2:MPI_Send": "the ranks are 0 to 1",
            "--inject kill:0:MPI_Send:0": "the forms are",
            "--inject slow:0-:2": "the ranks are 0 to 1",
            "--inject slow:0:0.5": "must be a number from 1",
        }.items():
            with self.subTest(options):
                result = run(f"minirun -np 2 {options} {RACES} triangle")
                self.assertNotEqual(result.returncode, 0)
                self.assertEqual(result.stderr.count(complaint), 1, result.stderr)
        result = run(f"minirun -np 2 --shuffle 1 --set test.hosts=2 {RACES} triangle")
        self.assertIn("need all ranks to share memory", result.stderr)


if __name__ == "__main__":
    unittest.main()
