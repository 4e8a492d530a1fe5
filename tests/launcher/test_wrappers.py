"""minicc and minicxx, from a prefix that has been moved to an awkward place."""

import shlex
import shutil
import subprocess
import unittest
from pathlib import Path

from support import PREFIX, Case, hello_from

SOURCE = Path(__file__).resolve().with_name("scenario.c")


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


class Wrappers(Case):
    def setUp(self) -> None:
        super().setUp()
        # With a component named, the list of what the user has installed is not overwritten.
        install = ("cmake", "--install", str(PREFIX), "--component", "Unspecified")
        output_of(*install, "--prefix", self.folder / "first")
        self.prefix = (self.folder / "first").rename(self.folder.resolve() / "moved here")
        self.minicc = self.prefix / "bin/minicc"

    def assert_runs(self, program: Path) -> None:
        result = self.spawn(self.prefix / "bin/minirun", "-n", 2, program, "hello").finish()
        self.assert_prints(result, hello_from(2))
        self.assertIn(f"{self.prefix}/lib/libmpi_abi.so.1", output_of("ldd", program))

    def test_compiles_and_links_through_a_symbolic_link(self) -> None:
        mpicc = self.folder / "mpicc"
        mpicc.symlink_to(self.minicc)
        output_of(mpicc, "-c", SOURCE, "-o", self.folder / "app.o")
        output_of(mpicc, self.folder / "app.o", "-o", self.folder / "app")
        self.assert_runs(self.folder / "app")

    def test_minirun_supplies_the_library_to_a_program_without_a_run_path(self) -> None:
        flags = (f"-I{self.prefix}/include", f"-L{self.prefix}/lib", "-lmpi_abi")
        output_of("cc", SOURCE, "-o", self.folder / "app", *flags)
        result = self.spawn(self.prefix / "bin/minirun", "-n", 2, self.folder / "app", "hello")
        self.assert_prints(result.finish(), hello_from(2))

    def test_an_mpi_program_in_cxx_does_not_load_the_embedding_library(self) -> None:
        source = self.folder / "app.cpp"
        source.write_text("#include <mpi.h>\nint main() { return MPI_Init(0, 0); }\n")
        output_of(self.prefix / "bin/minicxx", source, "-o", self.folder / "app")
        self.assertNotIn("libminimpi", output_of("ldd", self.folder / "app"))

    def test_answers_queries(self) -> None:
        def ask(*words: str) -> list[str]:
            return shlex.split(output_of(self.minicc, *words))

        include = f"-I{self.prefix}/include"
        link = ask("-showme:link")
        self.assertIn(f"-L{self.prefix}/lib", link)
        self.assertEqual(link[-1], "-lmpi_abi")
        self.assertEqual(ask("--showme:compile"), [include])
        self.assertEqual(ask("-compile-info"), ["cc", include])
        self.assertEqual(ask("-show", "a b.c", ""), ["cc", include, "a b.c", "", *link])
        for flag in ("-c", "-S", "-E", "-M"):
            self.assertEqual(ask(flag, "-show"), ["cc", include, flag])
        self.assertRegex(ask("--showme:version")[1], r"^\d+\.\d+\.\d+$")
        self.assertTrue(output_of(self.prefix / "bin/minicxx", "-show").startswith("c++ "))
        for unknown in ("-showme:nonsense", "--cray-print-opts=cflags"):
            self.assertNotEqual(self.spawn(self.minicc, unknown).finish().code, 0)

    def test_a_variable_that_is_not_empty_names_the_compiler(self) -> None:
        for value, compiler in (("ccache gcc", "ccache gcc"), ("", "cc")):
            shown = output_of("env", f"MINICC_CC={value}", self.minicc, "-show")
            self.assertTrue(shown.startswith(f"{compiler} -I"), shown)

    def test_cmake_finds_it(self) -> None:
        shutil.copy(SOURCE, self.folder)
        (self.folder / "CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.22)\n"
            "project(app C)\n"
            "find_package(MPI 5.0 REQUIRED)\n"
            "add_executable(app scenario.c)\n"
            "target_link_libraries(app MPI::MPI_C)\n"
        )
        build = self.folder / "build"
        output_of("cmake", "-S", self.folder, "-B", build, f"-DMPI_C_COMPILER={self.minicc}")
        output_of("cmake", "--build", build)
        self.assert_runs(build / "app")


if __name__ == "__main__":
    unittest.main()
