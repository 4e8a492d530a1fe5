"""How a rank comes to load minimpi in place of another MPI, and what happens if it does not."""

import subprocess
import sys
import unittest
from pathlib import Path

from other_mpis import ALL, CONDA, CONDA_MPICH, OPEN_MPI, OURS, SYSTEM, Mpi
from support import PRETEND_SSH, SCENARIO, Case, Word, hello_from

AUDIT = f"LD_AUDIT={OURS}/minimpi-auditor.so"
HELLO = """
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int rank, size;
  MPI_Init(0, 0);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("rank %d of %d\\n", rank, size);
  fflush(stdout);
  return MPI_Finalize();
}
"""


class Loading(Case):
    def build(self, mpi: Mpi, text: str = HELLO, *flags: str | Path, name: str = "app") -> Path:
        source = self.folder / "app.c"
        source.write_text(text)
        return mpi.build("cc", source, self.folder / name, *flags)

    def test_through_a_script_that_sets_the_library_path_and_on_other_hosts(self) -> None:
        app = self.build(CONDA_MPICH)
        script = self.script("run", f'LD_LIBRARY_PATH={CONDA}/lib "{app}"')
        self.assert_prints(self.minirun(*PRETEND_SSH, "-H", "a,b", script), hello_from(2))

    def test_through_dlopen(self) -> None:
        for mpi in (OPEN_MPI, CONDA_MPICH):
            module = self.build(mpi, HELLO, "-shared", "-fPIC")
            code = f"import ctypes; ctypes.CDLL('{module}').main()"
            self.assert_prints(self.minirun("-np", 2, sys.executable, "-c", code), hello_from(2))

    def test_by_a_full_path_or_without_a_version(self) -> None:
        code = """if True:
            import ctypes, sys
            library, major = ctypes.CDLL(sys.argv[1]), ctypes.c_int()
            text = ctypes.create_string_buffer(8192)
            library.MPI_Get_library_version(text, ctypes.byref(major))
            library.MPI_Abi_get_version(ctypes.byref(major), ctypes.byref(major))
            print(text.value.split()[0].decode(), major.value, hasattr(library, "ompi_mpi_int"))
        """
        for name, is_open_mpi in (
            (OPEN_MPI.library.resolve(), True),
            (SYSTEM / "openmpi/lib/libmpi.so", True),
            (CONDA / "lib/libmpi.so", False),
        ):
            result = self.minirun("-np", 1, sys.executable, "-c", code, name)
            self.assert_prints(result, [f"minimpi -1 {is_open_mpi}"])

    def test_by_the_library_path_alone(self) -> None:
        result = self.minirun("-np", 2, "--set", "abi.redirect=path", self.build(OPEN_MPI))
        self.assert_prints(result, hello_from(2))

    def test_under_another_launcher(self) -> None:
        job = self.spawn(CONDA / "bin/mpiexec.hydra", "-n", 2, "env", AUDIT, self.build(OPEN_MPI))
        self.assert_prints(job.finish(), hello_from(2))

    def test_a_library_with_much_static_thread_local_storage_still_loads(self) -> None:
        text = '__thread char big[99999] __attribute__((tls_model("initial-exec")));'
        text += "char* use(void) { return big; }"
        library = self.build(CONDA_MPICH, text, "-shared", "-fPIC", name="libbig.so")
        app = self.build(CONDA_MPICH, HELLO, "-Wl,--no-as-needed", library)
        self.assert_prints(self.minirun("-np", 2, app), hello_from(2))

    def test_the_setting_leaves_the_environment_alone(self) -> None:
        result = self.minirun("-np", 1, "--set", "abi.redirect=off", "env")
        self.assertIn("MINIRUN_RANK=0", result.out)
        self.assertNotIn(str(OURS), result.out)

    def test_a_rank_on_another_mpi_fails_the_job(self) -> None:
        for mpi, named in ((OPEN_MPI, "has_loaded_Open_MPI"), (CONDA_MPICH, f"{CONDA}/lib/libmpi")):
            wrapped = ("env", "OMPI_MCA_pml=ob1", self.build(mpi))
            result = self.minirun("-np", 2, "--set", "abi.redirect=off", *wrapped)
            self.assertIn(named, result.err)
            self.assertEqual((result.code != 0, result.out), (True, ""))

    def behind_cleared_environments(self, *words: Word) -> list[list[Word]]:
        script = self.script("clear", f'"{SCENARIO}" hello >/dev/null; env -i "$@"; exit $?')
        code = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], env={}))"
        return [["env", "-i", *words], [script, *words], [sys.executable, "-c", code, *words]]

    def test_ranks_join_though_their_environment_was_cleared(self) -> None:
        for program in ((SCENARIO, "hello"), ("/usr/bin/env", AUDIT, self.build(OPEN_MPI))):
            for words in self.behind_cleared_environments(*program):
                self.assert_prints(self.minirun("-np", 3, *words), hello_from(3))

    def test_they_keep_the_jobs_settings(self) -> None:
        result = self.minirun("-np", 2, "--transport", "tcp", "env", "-i", SCENARIO, "exchange", 8)
        self.assert_prints(result, [f"rank {rank} shares memory among 1" for rank in range(2)])

    def test_a_program_that_is_meant_to_run_alone_still_does(self) -> None:
        told = ("env", "-i", "MINIRUN_SIZE=1", SCENARIO, "hello")
        self.assert_prints(self.minirun("-np", 2, *told), hello_from(1) * 2)
        child = self.minirun("-np", 2, SCENARIO, "system", f"env -i '{SCENARIO}' hello")
        self.assert_prints(child, hello_from(1))

    def test_another_mpi_behind_a_cleared_environment_fails_the_job(self) -> None:
        for mpi in ALL:
            app = self.build(mpi, "int main(void) { pause(); return MPI_Init(0, 0); }")
            for words in self.behind_cleared_environments(app):
                result = self.minirun("-np", 2, *words)
                self.assert_fails(result, 1, f"app has lost .*{mpi.library.resolve()}.*{AUDIT}")

    def test_a_rank_without_variables_in_a_pid_namespace_fails_the_job(self) -> None:
        container = ("unshare", "--pid", "--fork", "--kill-child", "--mount-proc")
        if subprocess.run([*container, "true"], capture_output=True, check=False).returncode != 0:
            self.skipTest("needs the right to make namespaces")
        hold = (SCENARIO, "hold", self.folder / "never")
        result = self.minirun("-np", 2, "env", "-i", *container, *hold)
        self.assert_fails(result, 1, "has lost .*PID namespace; pass on the MINIRUN_")
        app = self.build(OPEN_MPI, HELLO.replace("MPI_Init", "usleep(200000), MPI_Init"))
        for wrapper, lines in (
            (("env", "-u", "PMI_FD", "-u", "PMI_PORT", "-u", "PMIX_RANK"), hello_from(2)),
            (("env", "-i", AUDIT, "MINIRUN_SIZE=1"), hello_from(1) * 2),
        ):
            self.assert_prints(self.minirun("-np", 2, *wrapper, *container, app), lines)

    def test_another_mpi_that_is_meant_to_run_is_left_alone(self) -> None:
        app = self.build(CONDA_MPICH, "int main(void) { return usleep(200000) && MPI_Init(0, 0); }")
        for words in (
            ("env", "-i", "MINIRUN_SIZE=1", app),
            ("--set", "abi.redirect=off", "env", "-i", app),
            ("env", "-i", CONDA / "bin/mpiexec.hydra", "-n", 2, app),
            (SCENARIO, "system", f"env -i '{app}'"),
        ):
            self.assert_prints(self.minirun("-np", 2, *words), [])

    def test_tools_that_only_look_at_another_mpi_are_left_alone(self) -> None:
        code = """if True:
            import mmap, sys, time
            with open(sys.argv[1]) as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ):
                time.sleep(0.2)
        """
        ldd = 'for _ in $(seq 50); do ldd "$0" >/dev/null; done'
        for words in (
            (sys.executable, "-c", code, OPEN_MPI.library),
            ("sh", "-c", ldd, self.build(OPEN_MPI)),
        ):
            self.assert_prints(self.minirun("-np", 2, "env", "-i", *words), [])

    def test_what_minimpi_lacks_is_named(self) -> None:
        for mpi, call in ((OPEN_MPI, "ompi_comm_split"), (CONDA_MPICH, "MPIX_Stream_progress")):
            text = f"int main(void) {{ MPI_Init(0, 0); {call}(0); return MPI_Finalize(); }}"
            result = self.minirun("-np", 2, self.build(mpi, text))
            self.assertIn(call, result.err)
            self.assertNotEqual(result.code, 0)


if __name__ == "__main__":
    unittest.main()
