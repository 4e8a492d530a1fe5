"""minirun --shuffle."""

import tempfile
import unittest
from itertools import permutations

from jobs import PATIENT, RACES, output, run


def order(seed: int, ranks: int, story: str, options: str = "") -> str:
    return output(f"minirun -np {ranks} --shuffle {seed} {PATIENT} {options} {RACES} {story}")


class Shuffle(unittest.TestCase):
    def test_a_seed_gives_its_own_order_every_time(self) -> None:
        for story, options in ("wait 8", ""), ("poll 8", ""), ("wait 8", "--network ethernet"):
            with self.subTest(story + options):
                orders = [order(seed, 5, story, options) for seed in (0, 1, 0, 1)]
                self.assertEqual(orders[:2], orders[2:])
                self.assertNotEqual(orders[0], orders[1])
                self.assertEqual(sorted(orders[0]), sorted("1234" * 8))

    def test_every_legal_order_comes_up(self) -> None:
        for ranks, story in (4, "wait 1"), (3, "triangle"):
            missing = {"".join(each) for each in permutations("123"[: ranks - 1])}
            for seed in range(300):
                if missing:
                    missing.discard(order(seed, ranks, story))
            self.assertEqual(missing, set())

    def test_ranks_may_wait_for_each_other_outside_the_library(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            result = run(
                f"minirun -np 2 --shuffle 1 --set network.patience=0 {RACES} file {folder}/flag"
            )
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual(result.stderr.count("so the others go on"), 1)


if __name__ == "__main__":
    unittest.main()
