/* minimpi's C interface: MPI 5.0, with the standard ABI. It compiles as C89 and later, and as C++.
 * The types are here; each chapter's constants and calls are in a file under mpi/. */
#ifndef MINIMPI_MPI_H
#define MINIMPI_MPI_H

#include <stdint.h>

#define MINIMPI 1
#define MPI_VERSION 5
#define MPI_SUBVERSION 0
#define MPI_ABI_VERSION 1
#define MPI_ABI_SUBVERSION 0

typedef intptr_t MPI_Aint;
typedef int64_t MPI_Offset;
typedef int64_t MPI_Count;

/* Handles look like pointers, so that compilers tell the kinds apart, but are only numbers. */
typedef struct MPI_ABI_Comm* MPI_Comm;
typedef struct MPI_ABI_Datatype* MPI_Datatype;
typedef struct MPI_ABI_Errhandler* MPI_Errhandler;
typedef struct MPI_ABI_File* MPI_File;
typedef struct MPI_ABI_Group* MPI_Group;
typedef struct MPI_ABI_Info* MPI_Info;
typedef struct MPI_ABI_Message* MPI_Message;
typedef struct MPI_ABI_Op* MPI_Op;
typedef struct MPI_ABI_Request* MPI_Request;
typedef struct MPI_ABI_Session* MPI_Session;
typedef struct MPI_ABI_Win* MPI_Win;

typedef struct {
  int MPI_SOURCE;
  int MPI_TAG;
  int MPI_ERROR;
  int MPI_internal[5];
} MPI_Status;

#define MPI_UNDEFINED (-32766)

/* Every call has a twin that starts with PMPI_, so that a profiler can replace the MPI_ one. */
#ifndef MINIMPI_API
#define MINIMPI_API(result, name, parameters) \
  result name parameters;                     \
  result P##name parameters
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "mpi/collectives.h"
#include "mpi/communicators.h"
#include "mpi/datatypes.h"
#include "mpi/environment.h"
#include "mpi/fault_tolerance.h"
#include "mpi/files.h"
#include "mpi/point_to_point.h"
#include "mpi/processes.h"
#include "mpi/tools.h"
#include "mpi/topologies.h"
#include "mpi/windows.h"

/* This one builds on the ones above. */
#include "mpi/legacy.h"

#ifdef __cplusplus
}
#endif

#undef MINIMPI_API

#ifdef MINICC_CHECKS
#include "minicc_checks.h"
#endif

#endif
