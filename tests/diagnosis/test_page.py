"""The trace page, in headless Chromium."""

import tempfile
import unittest
from pathlib import Path

from browser import Browser
from jobs import BUILD, MISTAKES, PATTERNS, TRAFFIC, minirun, require, run


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.folder = Path(folder.name)
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)
        binomial = ("--set", "coll.bcast.algorithm=binomial")
        cls.bcast = cls.record("bcast", "-np", 8, *binomial, PATTERNS, "bcast", 0)

    @classmethod
    def record(cls, name, *words, code=0):
        page = cls.folder / f"{name}.html"
        result = minirun("--trace", page, *words)
        assert result.returncode == code, result.stderr
        return page

    def text(self, name="status"):
        return self.browser.value(f'byId("{name}").textContent')

    def middle_of(self, name):
        return self.browser.value(f"""{{
          const box = byId("{name}").getBoundingClientRect();
          [box.x + box.width / 2, box.y + box.height / 2];
        }}""")

    def bar_of(self, name, rank=0):
        """Zooms to a call, and gives the place of its bar in the window."""
        return self.browser.value(f"""{{
          const call = callsInLane({rank}).find((each) => callName(each) === "{name}");
          frame(run.callStart[call], run.callEnd[call]);
          const box = canvas.getBoundingClientRect();
          [box.x + view.scale * xOf((run.callStart[call] + run.callEnd[call]) / 2),
           box.y + view.scale * yOf({rank})];
        }}""")

    def lane_is_in_sight(self, rank):
        return self.browser.value(f"""{{
          const y = canvas.getBoundingClientRect().top + view.scale * yOf({rank});
          y > 0 && y < Math.min(innerHeight, byId("status").getBoundingClientRect().top);
        }}""")

    def arrows_of_broadcast(self):
        return self.browser.value("""{
          const call = run.callName.indexOf(run.names.indexOf("MPI_Bcast"));
          arrowsOfCollective(run.callCollective[call]).filter(isShown).length;
        }""")

    def test_a_click_opens_a_collective_and_stepping_stays_in_it(self):
        self.browser.open(self.bcast)
        self.browser.hover(*self.bar_of("MPI_Bcast"))
        self.browser.until('!byId("tip").hidden')
        self.assertRegex(self.text("tip"), r"called at patterns.c:\d+\ngives 4 B, root 0\n")
        self.assertIn("7 messages in 3 rounds, 3 from this rank and 0 to it", self.text("tip"))
        self.browser.click(*self.bar_of("MPI_Bcast"))
        self.browser.click(*self.middle_of("step"))
        self.assertRegex(
            self.text(),
            r"^Step 1 of 7. eager 4 B: rank 0 to rank 4, .*\n"
            r"MPI_Bcast at patterns.c:\d+, algorithm binomial, round 1 of 3\n",
        )
        for _ in range(8):
            self.browser.click(*self.middle_of("step"))
        self.assertIn("Step 7 of 7.", self.text())
        self.browser.click(*self.middle_of("back"))
        self.assertIn("Step 6 of 7.", self.text())
        self.browser.click(*self.bar_of("MPI_Bcast"))
        self.assertEqual(self.arrows_of_broadcast(), 0)

    def test_a_collective_that_is_opened_after_stepping_shows_all_its_messages(self):
        self.browser.open(self.bcast)
        self.browser.click(*self.middle_of("open-all"))
        self.browser.click(*self.middle_of("step"))
        self.assertEqual(self.arrows_of_broadcast(), 0)
        self.browser.click(*self.bar_of("MPI_Bcast"))
        drawn = "view.drawn.filter((arrow) => view.steps.includes(arrow)).length"
        self.assertEqual(self.browser.value(drawn), 7)

    def test_the_keyboard_alone_reaches_calls_collectives_and_steps(self):
        self.browser.open(self.bcast)
        self.browser.press("Tab", "Tab", "Tab", "Enter")
        self.assertIn("Step 1 of", self.text())
        for _ in range(9):
            if not self.text().startswith("MPI_Bcast"):
                self.browser.press("d")
        self.browser.press("s", "s", "s")
        self.assertRegex(self.text(), "^MPI_Bcast on rank 3")
        self.browser.press("Enter", "ArrowLeft")
        self.assertIn("Step 7 of 7.", self.text())
        span = self.browser.value("view.span")
        self.browser.press("+")
        self.assertAlmostEqual(self.browser.value("view.span"), span / 2)
        self.browser.press(" ")
        self.browser.until('byId("play").textContent === "Pause" || view.position === 6')
        self.browser.until("view.position > 0")

    def test_fingers_tap_and_pinch_on_a_phone(self):
        self.browser.open(self.bcast, width=360, height=740, touch=True)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 360)
        self.assertGreaterEqual(self.browser.value('byId("step").offsetHeight'), 44)
        x, y = self.bar_of("MPI_Bcast")
        self.browser.touch([(x, y)])
        self.browser.until("view.steps.length === 7")
        self.assertRegex(self.text(), "^MPI_Bcast on rank 0")
        span = self.browser.value("view.span")
        self.browser.touch(*([(x - gap, y), (x + gap, y)] for gap in (20, 40, 60, 80)))
        self.browser.until(f"view.span < {span / 2}")

    def test_a_projector_gets_large_text_that_can_still_be_clicked(self):
        self.browser.open(self.bcast, width=1024, height=768)
        self.browser.click(*self.middle_of("large"))
        self.assertEqual(self.browser.value('getComputedStyle(byId("status")).fontSize'), "22px")
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 1024)
        self.browser.click(*self.bar_of("MPI_Bcast"))
        self.assertRegex(self.text(), "^MPI_Bcast on rank 0")
        bottom = self.browser.value('byId("status").getBoundingClientRect().bottom')
        self.assertLessEqual(bottom, 768)
        self.browser.press("ArrowRight")
        self.assertEqual(self.browser.value("scrollY"), 0)
        self.assertTrue(self.lane_is_in_sight(7))

    def test_the_window_follows_the_keyboard_to_a_lane_that_does_not_fit(self):
        self.browser.open(self.bcast, height=240)
        self.assertFalse(self.lane_is_in_sight(7))
        self.browser.press("D", *"S" * 7)
        self.assertIn("on rank 7", self.text())
        self.assertTrue(self.lane_is_in_sight(7))

    def test_the_axis_keeps_its_digits_and_the_page_says_what_it_found(self):
        self.browser.open(self.bcast)
        axis = self.browser.value("show(33722500, 9000), view.axis")
        self.assertEqual(axis[:2], ["33.723 ms", "+1 µs"])
        self.assertIn("of their time in MPI calls", self.text("finding"))
        self.assertIn("Blank means computing", self.text("legend"))

    def test_each_frame_is_explained_with_the_reason_for_its_protocol(self):
        lesson = BUILD / "examples/1_eager_limit"
        self.browser.open(self.record("eager", "-np", 2, "--set", "shm.cross_copy=false", lesson))
        steps = self.browser.value("allArrows.map((arrow) => describeArrow(arrow).join('|'))")
        self.assertIn("eagerly because 32 KiB is within the eager limit of 256 KiB", steps[0])
        self.assertRegex(steps[4], "^rendezvous RTS: .*carries no data.*512 KiB is over the eager")
        self.assertRegex(steps[5], r"^rendezvous CTS: .*tag \d+ on MPI_COMM_WORLD\|Clear to send")

    def test_a_deadlock_report_is_shown_whole(self):
        self.browser.open(self.record("deadlock", "-np", 16, MISTAKES, "ring", code=1))
        self.assertIn("rank 15 ", self.text("ending"))
        hidden = 'byId("ending").scrollHeight - byId("ending").clientHeight'
        self.assertEqual(self.browser.value(hidden), 0)
        self.browser.click(*self.bar_of("MPI_Recv"))
        self.assertIn("asks for up to 4 B from rank 1, tag 7", self.text())

    def test_names_from_the_program_stay_text(self):
        name = "</script><!--<b id=injected>"
        self.browser.open(self.record("names", "-np", 2, TRAFFIC, 1, name))
        self.browser.value('while (step(1) && !byId("status").textContent.includes("tag 5"));')
        self.assertIsNone(self.browser.value('byId("injected")'))
        self.assertIn(name, self.text("title"))
        self.assertIn(name, self.text())

    def test_a_million_events_on_64_ranks_draw_a_bounded_picture(self):
        words = ("-np", 64, "--set", "trace.events=1M", TRAFFIC, 2600, "ring")
        self.browser.open(self.record("long", *words))
        self.assertGreater(self.browser.value("arrowCount"), 100_000)
        self.assertLessEqual(self.browser.value("view.drawn.length"), 2500)
        self.assertIn("zoom in", self.text())
        self.assertIn("were dropped", self.text("dropped"))
        self.bar_of("MPI_Sendrecv_replace")
        self.assertGreater(self.browser.value("view.drawn.length"), 0)

    def test_explain_plays_on_the_same_page(self):
        page = self.folder / "explain.html"
        words = ["explain", "bcast", "--algorithm", "binomial", "-np", 8, "--html", page]
        self.assertEqual(run(BUILD / "bin/minimpi", *words).returncode, 0)
        self.browser.open(page)
        self.browser.value("while (step(1));")
        self.assertRegex(self.text(), "^Step 7 of 7.*\nbcast, algorithm binomial, round 3 of 3")


if __name__ == "__main__":
    require("chromium")
    unittest.main()
