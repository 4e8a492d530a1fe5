"""The trace page, driven in headless Chromium."""

import html
import json
import os
import re
import tempfile
import unittest
from pathlib import Path

from jobs import BUILD, TRAFFIC, minirun, require, run

# Added to a page. It acts as a user would, and leaves what it saw in the document.
DRIVER = """<script>
const seen = {errors: []};
const point = (type, x, y) => {
  const box = canvas.getBoundingClientRect();
  const where = {clientX: box.left + x, clientY: box.top + y, pointerId: 1};
  canvas.dispatchEvent(new PointerEvent(type, where));
};
const middleOf = (name) => {
  const call = run.callName.indexOf(run.names.indexOf(name));
  frame(run.callStart[call], run.callEnd[call]);
  return [xOf((run.callStart[call] + run.callEnd[call]) / 2), yOf(run.callRank[call])];
};
try { ACTIONS } catch (error) { seen.errors.push(String(error)); }
element(document.body, "output", JSON.stringify(seen));
</script>"""


class Page(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.page = Path(folder.name) / "run.html"

    def record(self, *words):
        result = minirun("--trace", self.page, *words)
        self.assertEqual(result.returncode, 0, result.stderr)

    def drive(self, actions):
        with self.page.open("a") as page:
            page.write(DRIVER.replace("ACTIONS", actions))
        browser = run(
            "chromium",
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
            "--window-size=1200,900",
            f"--user-data-dir={self.page.parent / 'profile'}",
            "--dump-dom",
            self.page.as_uri(),
        )
        found = re.search(r"<output>(.*)</output>", browser.stdout[-100_000:])
        self.assertIsNotNone(found, browser.stderr)
        seen = json.loads(html.unescape(found[1]))
        self.assertEqual(seen["errors"], [])
        return seen

    def test_a_collective_opens_and_can_be_stepped_through(self):
        self.record(
            "-np", 8, "--set", "coll.bcast.algorithm=binomial", BUILD / "examples/3_broadcast_trees"
        )
        seen = self.drive("""
          byId("open-all").click();
          const [x, y] = middleOf("MPI_Bcast");
          seen.closed = view.drawn.length;
          point("pointermove", x, y);
          seen.tip = byId("tip").textContent;
          point("pointerdown", x, y);
          point("pointerup", x, y);
          seen.open = view.drawn.length;
          const span = view.span;
          byId("zoom-in").click();
          seen.zoom = span / view.span;
          byId("whole").click();
          byId("step").click();
          byId("step").click();
          byId("back").click();
          seen.step = [view.current, byId("status").textContent];
          byId("play").click();
          seen.playing = [byId("play").textContent, view.current];
          seen.rows = byId("times").rows.length;
        """)
        self.assertEqual((seen["closed"], seen["open"], seen["rows"]), (0, 7, 9))
        self.assertIn("algorithm binomial: 7 messages, 3 from this rank and 0 to it", seen["tip"])
        self.assertRegex(seen["tip"], r"called at \S+(:\d|\+0x)")
        self.assertAlmostEqual(seen["zoom"], 2)
        self.assertEqual(seen["step"][0], 0)
        self.assertRegex(seen["step"][1], r"eager \d+ B: rank \d to rank \d")
        self.assertEqual(seen["playing"], ["Pause", 1])

    def test_names_from_the_program_stay_text(self):
        name = "</script><!--<b id=injected>"
        self.record("-np", 2, TRAFFIC, 1, name)
        seen = self.drive("""
          while (step(1) && !byId("status").textContent.includes("tag 5"));
          seen.texts = [byId("title").textContent, byId("status").textContent];
          seen.injected = byId("injected") !== null;
        """)
        self.assertFalse(seen["injected"])
        for text in seen["texts"]:
            self.assertIn(name, text)

    def test_a_million_events_on_64_ranks_draw_a_bounded_picture(self):
        self.record("-np", 64, "--set", "trace.events=1M", TRAFFIC, 4200, "ring")
        seen = self.drive("""
          seen.whole = [arrowCount, view.drawn.length, byId("status").textContent];
          seen.dropped = byId("dropped").textContent;
          middleOf("MPI_Sendrecv_replace");
          seen.close = [view.drawn.length, byId("status").textContent];
        """)
        self.assertGreater(seen["whole"][0], 250_000)
        self.assertLessEqual(seen["whole"][1], 2500)
        self.assertIn("zoom in", seen["whole"][2])
        self.assertIn("were dropped", seen["dropped"])
        self.assertGreater(seen["close"][0], 0)

    def test_explain_plays_on_the_same_page(self):
        words = ["explain", "bcast", "--algorithm", "binomial", "-np", 8, "--html", self.page]
        self.assertEqual(run(BUILD / "bin/minimpi", *words).returncode, 0)
        seen = self.drive("for (seen.steps = 0; step(1); ) seen.steps++;")
        self.assertEqual(seen["steps"], 7)


if __name__ == "__main__":
    require("chromium")
    unittest.main()
