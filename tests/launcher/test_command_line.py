"""What minirun accepts, and what its ranks then get."""

import json
import os
import resource
import sys
import unittest
from pathlib import Path

from support import MINIRUN, PRETEND_SSH, SCENARIO, Case, hello_from

AWKWARD = ["a b", "", "it's", '"q"', "$HOME", "`id`", "a\nb", "\\", "*", ";", "é", "-np", "--help"]
SHOW = "import json, os, sys; print(json.dumps([sys.argv[1:], os.getcwd(), dict(os.environ)]))"


class Surroundings(Case):
    def test_arguments_paths_and_variables_arrive_exactly(self) -> None:
        value = "".join(AWKWARD)
        folder = self.folder.resolve() / value
        folder.mkdir()
        options = ["-np", "1", "-wdir", str(folder), "-x", f"GIVEN={value}", "-x", "PASSED"]
        result = self.minirun(
            *options, sys.executable, "-c", SHOW, *AWKWARD, env={"PASSED": value, "PLAIN": value}
        )
        arguments, directory, variables = json.loads(result.out)
        self.assertEqual((arguments, directory), (AWKWARD, str(folder)))
        self.assertEqual([variables[name] for name in ("GIVEN", "PASSED", "PLAIN")], [value] * 3)

    def test_ranks_start_in_the_working_directory(self) -> None:
        self.assert_prints(self.minirun("-np", 1, "pwd", "-P"), [str(Path.cwd())])

    def test_scripts_find_their_rank(self) -> None:
        line = "echo $OMPI_COMM_WORLD_RANK/$OMPI_COMM_WORLD_SIZE $PMI_RANK/$PMI_SIZE $MINIRUN_RANK"
        self.assert_prints(self.minirun("-n", 2, "sh", "-c", line), ["0/2 0/2 0", "1/2 1/2 1"])

    def test_settings_reach_the_ranks(self) -> None:
        options = ["-np", "1", "--transport=tcp", "--set", "shm.eager_limit=4K"]
        result = self.minirun(*options, "printenv", "MINIMPI_TRANSPORT", "MINIMPI_SHM_EAGER_LIMIT")
        self.assert_prints(result, ["tcp", "4096"])

    def test_several_programs_form_one_job(self) -> None:
        hello = (SCENARIO, "hello")
        self.assert_prints(self.minirun("-n", 1, *hello, ":", "-n", 2, *hello), hello_from(3))

    def test_what_cannot_start_is_named(self) -> None:
        self.assert_fails(self.minirun("-np", 3, "no-such-app"), 127, "cannot run no-such-app")
        self.assert_fails(self.minirun("-np", 3, "/etc/passwd"), 126, "Permission denied")
        self.assert_fails(self.minirun("-wdir", "/no/where", "true"), 127, "cannot enter /no/where")

    def test_a_bad_first_line_is_named(self) -> None:
        script = self.script("app", "")
        for line, cause in (
            ("#!/no/python -u\n", "interpreter in its line '#!/no/python -u' does not exist"),
            ("#!/bin/sh\r\n", "#! line ends in a carriage return"),
        ):
            script.write_text(line)
            self.assert_fails(self.minirun("-np", 1, "-wdir", self.folder, "app"), 127, cause)


class RemoteSurroundings(Surroundings):
    placement = (*PRETEND_SSH, "-H", "a,b")

    def test_each_host_counts_its_own_ranks(self) -> None:
        line = "echo $PMI_RANK $HOSTNAME $OMPI_COMM_WORLD_LOCAL_RANK/$MINIRUN_LOCAL_SIZE"
        result = self.minirun("-np", 3, "sh", "-c", line, env={"HOSTNAME": "head"})
        self.assert_prints(result, ["0 a 0/2", "1 b 0/1", "2 a 1/2"])

    def test_a_launch_agent_that_fails_is_named(self) -> None:
        ssh = self.script("ssh", "exit 255")
        result = self.minirun("--launch-agent", ssh, "true")
        self.assert_fails(result, 1, r"cannot start on host [ab] \(rank [01]\).*code 255")

    def test_an_agent_of_another_version_is_named(self) -> None:
        ssh = self.script("ssh", "echo minirun agent speaks 999; exec cat")
        self.assert_fails(self.minirun("--launch-agent", ssh, "true"), 1, "protocol version 999")


class OneHost(Case):
    def test_help_and_version(self) -> None:
        self.assertIn("Examples:", self.minirun("--help").out)
        self.assertRegex(self.minirun("-version").out, r"minimpi\) \d+\.\d+\.\d+")

    def test_mistakes_are_usage_errors(self) -> None:
        self.assert_fails(self.minirun("-np", 0, "true"), 2, "-np must be a number from 1")
        result = self.minirun("true", env={"MINIMPI_TRANSPROT": "tcp"})
        self.assert_fails(result, 2, "did you mean 'MINIMPI_TRANSPORT'")

    def test_binding_is_opt_in(self) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        show = (sys.executable, "-c", "import os; print(sorted(os.sched_getaffinity(0)))")
        self.assert_prints(self.minirun("-np", 2, *show), [str(cpus)] * 2)
        words = (MINIRUN, "-np", "2", "--bind-to", "core", "--report-bindings", *show)
        confined = self.spawn("taskset", "-c", cpus[-1], *words).finish()
        self.assertEqual(confined.lines, [f"[{cpus[-1]}]"] * 2)
        self.assertRegex(confined.err, f"rank 1 on .* is bound to CPUs {cpus[-1]}\n")

    def test_bound_ranks_share_out_the_cpus(self) -> None:
        cpus = os.sched_getaffinity(0)
        show = (sys.executable, "-c", "import os; print(*os.sched_getaffinity(0))")
        cores = set(self.minirun("--bind-to", "core", *show).lines)
        self.assertCountEqual(cpus, [int(cpu) for core in cores for cpu in core.split()])
        lists = Path("/sys/devices/system/cpu")
        siblings = {(lists / f"cpu{cpu}/topology/thread_siblings").read_text() for cpu in cpus}
        self.assertEqual(len(cores), len(siblings))

    def test_many_ranks_run_under_a_low_descriptor_limit(self) -> None:
        if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 2048:
            self.skipTest("the hard limit on open files is too low")
        line = f"ulimit -Sn 100; exec '{MINIRUN}' -np 256 sh -c 'ulimit -Sn'"
        self.assert_prints(self.spawn("sh", "-c", line).finish(), ["100"] * 256)

    def test_no_temporary_folder_is_needed(self) -> None:
        result = self.minirun("-np", 2, SCENARIO, "hello", env={"TMPDIR": "/missing" * 25})
        self.assert_prints(result, hello_from(2))


class Allocation(Case):
    def test_slurm_names_the_hosts(self) -> None:
        job = {"SLURM_JOB_NODELIST": "n[8-9]", "SLURM_JOB_CPUS_PER_NODE": "2(x2)"}
        for tasks, hosts in (("2,1", ["n8", "n8", "n9"]), ("1", ["n8", "n8", "n9", "n9"])):
            env = job | {"SLURM_TASKS_PER_NODE": tasks}
            self.assert_prints(self.minirun(*PRETEND_SSH, "printenv", "HOSTNAME", env=env), hosts)


class Joining(Case):
    def test_a_program_alone_is_one_rank(self) -> None:
        self.assert_prints(self.spawn(SCENARIO, "hello").finish(), hello_from(1))

    def test_ranks_join_behind_a_wrapper_that_closes_descriptors(self) -> None:
        wrapper = (sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])")
        self.assert_prints(self.minirun("-np", 3, *wrapper, SCENARIO, "hello"), hello_from(3))

    def test_a_script_runs_one_program_after_another(self) -> None:
        result = self.minirun("-np", 3, "sh", "-c", '"$0" hello; "$0" hello', SCENARIO)
        self.assert_prints(result, hello_from(3) * 2)

    def test_what_a_rank_starts_is_a_job_of_its_own(self) -> None:
        inner = f"'{MINIRUN}' -np 3 '{SCENARIO}' hello && '{SCENARIO}' hello"
        result = self.minirun("-np", 2, SCENARIO, "system", inner)
        self.assert_prints(result, hello_from(3) + hello_from(1))

    def test_a_foreign_launcher_is_refused(self) -> None:
        for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"):
            result = self.spawn(SCENARIO, "hello", env={name: "4"}).finish()
            self.assertIn(f"{name}=4 shows a launcher that minimpi cannot talk to", result.err)
            self.assertEqual((result.code != 0, result.out), (True, ""))


if __name__ == "__main__":
    unittest.main()
