"""That run.py finds a page's commands, and notices when one goes wrong."""

import unittest

from run import commands_of, problem_with

PAGE = """
```sh
first \\
  continued
```

<!-- not run: it needs a cluster -->
```sh
skipped
```

```cpp
code();
```

```console
$ second
its output
```
"""


class Pages(unittest.TestCase):
    def test_commands_come_from_shell_blocks_without_the_mark(self) -> None:
        self.assertEqual(list(commands_of(PAGE)), ["first \\\n  continued", "second"])

    def test_commands_share_a_shell_at_the_top_of_a_checkout(self) -> None:
        self.assertEqual(problem_with(["file=examples/pi.c", "test -f $file"]), "")

    def test_a_command_must_end_as_the_page_says(self) -> None:
        self.assertEqual(problem_with(["ls /none  # fails: /none"]), "")
        for command in ("false", "false | cat", "echo a  # fails: a", "false  # fails: why"):
            self.assertIn("exit code 1", problem_with([command, "true"]), command)


if __name__ == "__main__":
    unittest.main()
