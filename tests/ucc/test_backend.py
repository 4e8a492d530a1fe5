"""The collective tests through UCC, on loopback, with UCC's own trace as proof that it ran."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_PREFIX", ROOT / "build"))
HAS_UCC = os.environ.get("TEST_HAS_UCC") == "1"


def run(*words, **variables):
    return subprocess.run(
        [str(word) for word in words],
        env=os.environ | variables,
        text=True,
        timeout=400,
        check=False,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )


def through_ucc(ranks, suite, *options, **variables):
    """`suite` may go on to name one case."""
    words = [
        "-np",
        ranks,
        "--set",
        "coll.backend=ucc",
        *options,
        BUILD / "tests/bin/mpi_test",
        *suite.split(),
    ]
    return run(
        BUILD / "bin/minirun", *words, UCX_NET_DEVICES="lo", UCC_COLL_TRACE="info", **variables
    )


def traced(result):
    return {name.lower() for name in re.findall(r"coll_init: (\w+)", result.stdout)}


class Backend(unittest.TestCase):
    def assert_passes(self, result):
        rest = [line for line in result.stdout.splitlines() if "coll_init" not in line]
        self.assertEqual(result.returncode, 0, "\n".join(rest[-40:]))

    @unittest.skipUnless(HAS_UCC, "built without UCC")
    def test_every_collective_that_it_has_goes_through_it(self):
        for ranks in (2, 3):
            result = through_ucc(ranks, "collectives")
            self.assert_passes(result)
            self.assertEqual(
                traced(result),
                {
                    "barrier",
                    "bcast",
                    "reduce",
                    "allreduce",
                    "gather",
                    "gatherv",
                    "scatterv",
                    "allgather",
                    "allgatherv",
                    "alltoall",
                    "alltoallv",
                    "reduce_scatter",
                    "reduce_scatterv",
                },
            )

    @unittest.skipUnless(HAS_UCC, "built without UCC")
    def test_every_form_and_operation_works(self):
        source = (ROOT / "tests/mpi/operations_test.cpp").read_text()
        # UCC reports a truncation as an error of no particular class.
        cases = [case for case in re.findall(r"MPI_CASE\((\w+)", source) if "overrun" not in case]
        self.assertGreater(len(cases), 3)
        for case in cases:
            self.assert_passes(through_ucc(2, f"operations {case}"))
        result = through_ucc(3, "collective_overlap")
        self.assert_passes(result)
        self.assertIn("allreduce", traced(result))

    @unittest.skipUnless(HAS_UCC, "built without UCC")
    def test_threads_may_use_it_at_once(self):
        result = through_ucc(2, "threads")
        self.assert_passes(result)
        self.assertEqual(traced(result), {"allreduce", "barrier"})

    @unittest.skipUnless(HAS_UCC, "built without UCC")
    def test_all_ranks_fall_back_when_it_cannot_make_a_team(self):
        result = through_ucc(2, "collectives", UCC_CL_BASIC_TLS="self")
        self.assert_passes(result)
        self.assertEqual((traced(result), result.stdout.count("falling back")), (set(), 1))

    def test_it_is_loaded_only_when_asked_for(self):
        result = run(BUILD / "bin/minirun", "-np", 2, "-x", "LD_DEBUG=files", BUILD / "examples/pi")
        self.assertIn("libmpi_abi", result.stdout)
        self.assertNotIn("libucc", result.stdout)

    def test_it_is_refused_with_the_progress_thread(self):
        result = through_ucc(2, "collectives", "--set", "progress.thread=true")
        self.assertIn("cannot be used with the progress thread", result.stdout)

    @unittest.skipIf(HAS_UCC, "built with UCC")
    def test_it_is_refused_in_a_build_without_it(self):
        self.assertIn("built without UCC", through_ucc(2, "collectives").stdout)

    def test_asking_for_an_unusable_one_fails_the_configuration(self):
        with tempfile.TemporaryDirectory() as folder:
            result = run("cmake", "-S", ROOT, "-B", folder, f"-DMINIMPI_WITH_UCC={folder}")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("ucc/api/ucc.h was not found", " ".join(result.stdout.split()))


if __name__ == "__main__":
    unittest.main()
