#pragma once

#include <mpi.h>

// MPI_Comm_fromint and its like under one name, for templates. The first argument gives the kind.
namespace minimpi::fortran {

inline MPI_Comm look_up(MPI_Comm, int integer) { return PMPI_Comm_fromint(integer); }
inline MPI_Datatype look_up(MPI_Datatype, int integer) { return PMPI_Type_fromint(integer); }
inline MPI_Errhandler look_up(MPI_Errhandler, int integer) {
  return PMPI_Errhandler_fromint(integer);
}
inline MPI_File look_up(MPI_File, int integer) { return PMPI_File_fromint(integer); }
inline MPI_Group look_up(MPI_Group, int integer) { return PMPI_Group_fromint(integer); }
inline MPI_Info look_up(MPI_Info, int integer) { return PMPI_Info_fromint(integer); }
inline MPI_Message look_up(MPI_Message, int integer) { return PMPI_Message_fromint(integer); }
inline MPI_Op look_up(MPI_Op, int integer) { return PMPI_Op_fromint(integer); }
inline MPI_Request look_up(MPI_Request, int integer) { return PMPI_Request_fromint(integer); }
inline MPI_Session look_up(MPI_Session, int integer) { return PMPI_Session_fromint(integer); }
inline MPI_Win look_up(MPI_Win, int integer) { return PMPI_Win_fromint(integer); }

}  // namespace minimpi::fortran
