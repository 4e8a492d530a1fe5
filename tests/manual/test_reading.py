"""That the guided reading of the source cites files and names that exist."""

import re
import unittest

from run import BLOCK, ROOT

PAGE = ROOT / "docs/reading-the-source.md"


def missing_from(section: str) -> list[str]:
    """What a section cites in vain. Its names must be in the code of the files that it links."""
    links = [PAGE.parent / link for link in re.findall(r"\]\(([^)#]+)", section)]
    missing = [str(link) for link in links if not link.is_file()]
    sources = [link.read_text() for link in links if link.is_file() and link.suffix != ".md"]
    words = [set(re.findall(r"\w+", re.sub(r"//.*", "", source))) for source in sources]
    for name in re.findall(r"`([^`]+)`", BLOCK.sub("", section)):
        if not any(set(name.split("::")) <= of_file for of_file in words):
            missing.append(name)
    return missing


class Reading(unittest.TestCase):
    def test_all_that_it_cites_exists(self) -> None:
        for section in PAGE.read_text().split("\n## "):
            self.assertEqual(missing_from(section), [], section.partition("\n")[0])

    def test_a_lost_file_or_name_is_noticed(self) -> None:
        section = "`Envelope`, `Envelope::stamp`, [a](../runtime/envelope.hpp), [b](../lost.hpp)"
        self.assertEqual(missing_from(section), [f"{PAGE.parent}/../lost.hpp", "Envelope::stamp"])


if __name__ == "__main__":
    unittest.main()
