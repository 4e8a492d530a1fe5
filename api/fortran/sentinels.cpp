#include "api/fortran/sentinels.hpp"

// Linkers warn unless each has its common block's size, and at least its alignment. Being
// initialised data makes GNU ld prefer these to a block of the program's own, which matters to
// libraries that are loaded apart, as Python's modules are: each would otherwise have its own.
#define MINIMPI_SENTINEL [[gnu::section(".data"), gnu::aligned(64), gnu::visibility("default")]]

extern "C" {
MINIMPI_SENTINEL int minimpi_bottom_;
MINIMPI_SENTINEL int minimpi_in_place_;
MINIMPI_SENTINEL int minimpi_buffer_automatic_;
MINIMPI_SENTINEL int minimpi_errcodes_ignore_;
MINIMPI_SENTINEL int minimpi_unweighted_;
MINIMPI_SENTINEL int minimpi_weights_empty_;
MINIMPI_SENTINEL char minimpi_argv_null_;
MINIMPI_SENTINEL char minimpi_argvs_null_;
MINIMPI_SENTINEL MPI_Status minimpi_status_ignore_;
MINIMPI_SENTINEL MPI_Status minimpi_statuses_ignore_;
}
