/* Names outside the standard ABI that programs still use. They are written over the modern calls,
 * so they add no symbol, and a binary that uses them runs on any library with that ABI. */

/* Handles as Fortran sees them. */
typedef int MPI_Fint;
#define MPI_Comm_c2f MPI_Comm_toint
#define MPI_Comm_f2c MPI_Comm_fromint
#define PMPI_Comm_c2f PMPI_Comm_toint
#define PMPI_Comm_f2c PMPI_Comm_fromint
#define MPI_Errhandler_c2f MPI_Errhandler_toint
#define MPI_Errhandler_f2c MPI_Errhandler_fromint
#define PMPI_Errhandler_c2f PMPI_Errhandler_toint
#define PMPI_Errhandler_f2c PMPI_Errhandler_fromint
#define MPI_File_c2f MPI_File_toint
#define MPI_File_f2c MPI_File_fromint
#define PMPI_File_c2f PMPI_File_toint
#define PMPI_File_f2c PMPI_File_fromint
#define MPI_Group_c2f MPI_Group_toint
#define MPI_Group_f2c MPI_Group_fromint
#define PMPI_Group_c2f PMPI_Group_toint
#define PMPI_Group_f2c PMPI_Group_fromint
#define MPI_Info_c2f MPI_Info_toint
#define MPI_Info_f2c MPI_Info_fromint
#define PMPI_Info_c2f PMPI_Info_toint
#define PMPI_Info_f2c PMPI_Info_fromint
#define MPI_Message_c2f MPI_Message_toint
#define MPI_Message_f2c MPI_Message_fromint
#define PMPI_Message_c2f PMPI_Message_toint
#define PMPI_Message_f2c PMPI_Message_fromint
#define MPI_Op_c2f MPI_Op_toint
#define MPI_Op_f2c MPI_Op_fromint
#define PMPI_Op_c2f PMPI_Op_toint
#define PMPI_Op_f2c PMPI_Op_fromint
#define MPI_Request_c2f MPI_Request_toint
#define MPI_Request_f2c MPI_Request_fromint
#define PMPI_Request_c2f PMPI_Request_toint
#define PMPI_Request_f2c PMPI_Request_fromint
#define MPI_Session_c2f MPI_Session_toint
#define MPI_Session_f2c MPI_Session_fromint
#define PMPI_Session_c2f PMPI_Session_toint
#define PMPI_Session_f2c PMPI_Session_fromint
#define MPI_Type_c2f MPI_Type_toint
#define MPI_Type_f2c MPI_Type_fromint
#define PMPI_Type_c2f PMPI_Type_toint
#define PMPI_Type_f2c PMPI_Type_fromint
#define MPI_Win_c2f MPI_Win_toint
#define MPI_Win_f2c MPI_Win_fromint
#define PMPI_Win_c2f PMPI_Win_toint
#define PMPI_Win_f2c PMPI_Win_fromint

/* Statuses as Fortran sees them. Its MPI_STATUS_IGNORE is a variable in libmpifort_abi, so these
 * four are null in a program without that library. */
typedef MPI_Status MPI_F08_status;
extern MPI_Status minimpi_status_ignore_ __attribute__((__weak__, __visibility__("default")));
extern MPI_Status minimpi_statuses_ignore_ __attribute__((__weak__, __visibility__("default")));
#define MPI_F08_STATUS_IGNORE (&minimpi_status_ignore_)
#define MPI_F08_STATUSES_IGNORE (&minimpi_statuses_ignore_)
#define MPI_F_STATUS_IGNORE ((MPI_Fint*)MPI_F08_STATUS_IGNORE)
#define MPI_F_STATUSES_IGNORE ((MPI_Fint*)MPI_F08_STATUSES_IGNORE)
#define MPI_Status_c2f08(status, f08) MPI_Status_c2f(status, (MPI_Fint*)(f08))
#define MPI_Status_f082c(f08, status) MPI_Status_f2c((const MPI_Fint*)(f08), status)
#define MPI_Status_f082f MPI_Status_c2f
#define MPI_Status_f2f08 MPI_Status_f2c

static __inline__ int MPI_Status_c2f(const MPI_Status* status, MPI_Fint* fortran) {
  if (!status || !fortran) return MPI_ERR_ARG;
  __builtin_memcpy(fortran, status, sizeof *status);
  return MPI_SUCCESS;
}

static __inline__ int MPI_Status_f2c(const MPI_Fint* fortran, MPI_Status* status) {
  if (!status || !fortran) return MPI_ERR_ARG;
  __builtin_memcpy(status, fortran, sizeof *status);
  return MPI_SUCCESS;
}

/* What MPI 3.0 removed. */
typedef MPI_Comm_errhandler_function MPI_Handler_function;
#define MPI_Address MPI_Get_address
#define MPI_Errhandler_create MPI_Comm_create_errhandler
#define MPI_Errhandler_get MPI_Comm_get_errhandler
#define MPI_Errhandler_set MPI_Comm_set_errhandler
#define MPI_Type_hindexed MPI_Type_create_hindexed
#define MPI_Type_hvector MPI_Type_create_hvector

static __inline__ int MPI_Type_extent(MPI_Datatype type, MPI_Aint* extent) {
  MPI_Aint lower;
  return MPI_Type_get_extent(type, &lower, extent);
}

static __inline__ int MPI_Type_lb(MPI_Datatype type, MPI_Aint* lower) {
  MPI_Aint extent;
  return MPI_Type_get_extent(type, lower, &extent);
}

static __inline__ int MPI_Type_ub(MPI_Datatype type, MPI_Aint* upper) {
  MPI_Aint lower;
  const int error = MPI_Type_get_extent(type, &lower, upper);
  if (error == MPI_SUCCESS) *upper += lower;
  return error;
}

/* These mark a type's bounds. Only MPI_Type_struct knows them. */
#define MPI_LB ((MPI_Datatype)0x3fe)
#define MPI_UB ((MPI_Datatype)0x3ff)

/* Resizes a type that was made without its bound markers to what they say. */
static __inline__ int minimpi_apply_markers(int count, const MPI_Aint displacements[],
                                            const MPI_Datatype types[], MPI_Datatype* type) {
  MPI_Datatype unmarked = *type;
  MPI_Aint lower, upper;
  int index, error, lowers = 0, uppers = 0;
  MPI_Type_lb(unmarked, &lower);
  MPI_Type_ub(unmarked, &upper);
  for (index = 0; index < count; ++index) {
    const MPI_Aint at = displacements[index];
    if (types[index] == MPI_LB && (lowers++ == 0 || at < lower)) lower = at;
    if (types[index] == MPI_UB && (uppers++ == 0 || at > upper)) upper = at;
  }
  if (lowers + uppers == 0) return MPI_SUCCESS;
  error = MPI_Type_create_resized(unmarked, lower, upper - lower, type);
  MPI_Type_free(&unmarked);
  return error;
}

static __inline__ int MPI_Type_struct(int count, const int lengths[],
                                      const MPI_Aint displacements[], const MPI_Datatype types[],
                                      MPI_Datatype* type) {
  MPI_Datatype* data_types;
  int* data_lengths;
  int index, error;
  if (count <= 0 || !lengths || !types)
    return MPI_Type_create_struct(count, lengths, displacements, types, type);
  data_types = (MPI_Datatype*)__builtin_calloc((unsigned)count, sizeof *types + sizeof *lengths);
  if (!data_types) return MPI_ERR_NO_MEM;
  data_lengths = (int*)(data_types + count);
  for (index = 0; index < count; ++index) {
    const int is_marker = types[index] == MPI_LB || types[index] == MPI_UB;
    data_types[index] = is_marker ? MPI_BYTE : types[index];
    data_lengths[index] = is_marker ? 0 : lengths[index];
  }
  error = MPI_Type_create_struct(count, data_lengths, displacements, data_types, type);
  __builtin_free(data_types);
  return error == MPI_SUCCESS ? minimpi_apply_markers(count, displacements, types, type) : error;
}
