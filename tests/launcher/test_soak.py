"""Many short jobs, most with one of their processes killed at a random moment."""

import contextlib
import os
import random
import signal
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from cluster import enter_sandbox
from support import MINIRUN, PRETEND_SSH, SCENARIO, Case, Job, Word

JOBS = 1000


class Soak(Case):
    def run_one(self, seed: int) -> int:
        chance = random.Random(seed)
        hosts: tuple[Word, ...] = chance.choice([(), (), (*PRETEND_SSH, "-H", "localhost,a")])
        transport = chance.choice(["auto", "tcp"])
        words = ("-np", chance.randint(2, 4), "--transport", transport, SCENARIO, "churn", 8)
        job = Job(MINIRUN, *hosts, *words, env={"TMPDIR": str(self.folder)})
        try:
            time.sleep(chance.uniform(0, 0.04))
            victims = job.processes() if seed % 5 != 0 else []
            if victims:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(chance.choice(victims), signal.SIGKILL)
            result = job.finish()
        finally:
            job.destroy()
        allowed = (0, 1, 128 + signal.SIGKILL, -signal.SIGKILL) if victims else (0,)
        self.assertIn(result.code, allowed, f"job {seed}: {result.err}")
        if result.code > 0:
            # The victim is blamed, and never a rank that noticed.
            [verdict] = [line for line in result.err.splitlines() if line.startswith("minirun")]
            self.assertRegex(verdict, "SIGKILL|code 137", f"job {seed}")
        return result.code

    def test_no_hang_process_or_file_is_left(self) -> None:
        with ThreadPoolExecutor(8) as pool:
            codes = list(pool.map(self.run_one, range(JOBS)))
        print("jobs by exit code:", dict(Counter(codes)))
        self.assertIn(0, codes)
        self.assertIn(128 + signal.SIGKILL, codes)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertEqual(list(Path("/dev/shm").iterdir()), [])


if __name__ == "__main__":
    enter_sandbox()
    unittest.main()
