/* One-sided communication. */

typedef int MPI_Win_copy_attr_function(MPI_Win win, int keyval, void* state, void* value_in,
                                       void* value_out, int* flag);
typedef int MPI_Win_delete_attr_function(MPI_Win win, int keyval, void* value, void* state);
typedef void MPI_Win_errhandler_function(MPI_Win* win, int* error_code, ...);
typedef MPI_Win_errhandler_function MPI_Win_errhandler_fn;
#define MPI_WIN_NULL ((MPI_Win)0x110)
#define MPI_WIN_FLAVOR_CREATE 311
#define MPI_WIN_FLAVOR_ALLOCATE 312
#define MPI_WIN_FLAVOR_DYNAMIC 313
#define MPI_WIN_FLAVOR_SHARED 314
#define MPI_WIN_UNIFIED 321
#define MPI_WIN_SEPARATE 322
#define MPI_WIN_BASE 601
#define MPI_WIN_DISP_UNIT 602
#define MPI_WIN_SIZE 603
#define MPI_WIN_CREATE_FLAVOR 604
#define MPI_WIN_MODEL 605
#define MPI_WIN_NULL_COPY_FN ((MPI_Win_copy_attr_function*)0)
#define MPI_WIN_DUP_FN ((MPI_Win_copy_attr_function*)1)
#define MPI_WIN_NULL_DELETE_FN ((MPI_Win_delete_attr_function*)0)
#define MPI_LOCK_EXCLUSIVE 301
#define MPI_LOCK_SHARED 302
#define MPI_MODE_NOCHECK 1024
#define MPI_MODE_NOPRECEDE 2048
#define MPI_MODE_NOPUT 4096
#define MPI_MODE_NOSTORE 8192
#define MPI_MODE_NOSUCCEED 16384

/* Making and freeing windows. */
MINIMPI_API(int, MPI_Win_create,
            (void* base, MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win* win));
MINIMPI_API(int, MPI_Win_create_c,
            (void* base, MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm,
             MPI_Win* win));
MINIMPI_API(int, MPI_Win_allocate,
            (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
             MPI_Win* win));
MINIMPI_API(int, MPI_Win_allocate_c,
            (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
             MPI_Win* win));
MINIMPI_API(int, MPI_Win_allocate_shared,
            (MPI_Aint size, int disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
             MPI_Win* win));
MINIMPI_API(int, MPI_Win_allocate_shared_c,
            (MPI_Aint size, MPI_Aint disp_unit, MPI_Info info, MPI_Comm comm, void* baseptr,
             MPI_Win* win));
MINIMPI_API(int, MPI_Win_shared_query,
            (MPI_Win win, int rank, MPI_Aint* size, int* disp_unit, void* baseptr));
MINIMPI_API(int, MPI_Win_shared_query_c,
            (MPI_Win win, int rank, MPI_Aint* size, MPI_Aint* disp_unit, void* baseptr));
MINIMPI_API(int, MPI_Win_create_dynamic, (MPI_Info info, MPI_Comm comm, MPI_Win* win));
MINIMPI_API(int, MPI_Win_attach, (MPI_Win win, void* base, MPI_Aint size));
MINIMPI_API(int, MPI_Win_detach, (MPI_Win win, const void* base));
MINIMPI_API(int, MPI_Win_free, (MPI_Win * win));

/* Accesses. */
MINIMPI_API(int, MPI_Put,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
             MPI_Win win));
MINIMPI_API(int, MPI_Put_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win));
MINIMPI_API(int, MPI_Get,
            (void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win));
MINIMPI_API(int, MPI_Get_c,
            (void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win));
MINIMPI_API(int, MPI_Accumulate,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
             MPI_Op op, MPI_Win win));
MINIMPI_API(int, MPI_Accumulate_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
MINIMPI_API(int, MPI_Get_accumulate,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             void* result_addr, int result_count, MPI_Datatype result_datatype, int target_rank,
             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
             MPI_Win win));
MINIMPI_API(int, MPI_Get_accumulate_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Op op, MPI_Win win));
MINIMPI_API(int, MPI_Fetch_and_op,
            (const void* origin_addr, void* result_addr, MPI_Datatype type, int target_rank,
             MPI_Aint target_disp, MPI_Op op, MPI_Win win));
MINIMPI_API(int, MPI_Compare_and_swap,
            (const void* origin_addr, const void* compare_addr, void* result_addr,
             MPI_Datatype type, int target_rank, MPI_Aint target_disp, MPI_Win win));
MINIMPI_API(int, MPI_Rput,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
             MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Rput_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Rget,
            (void* origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank,
             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win,
             MPI_Request* request));
MINIMPI_API(int, MPI_Rget_c,
            (void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Raccumulate,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype,
             MPI_Op op, MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Raccumulate_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Rget_accumulate,
            (const void* origin_addr, int origin_count, MPI_Datatype origin_datatype,
             void* result_addr, int result_count, MPI_Datatype result_datatype, int target_rank,
             MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Op op,
             MPI_Win win, MPI_Request* request));
MINIMPI_API(int, MPI_Rget_accumulate_c,
            (const void* origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
             void* result_addr, MPI_Count result_count, MPI_Datatype result_datatype,
             int target_rank, MPI_Aint target_disp, MPI_Count target_count,
             MPI_Datatype target_datatype, MPI_Op op, MPI_Win win, MPI_Request* request));

/* Synchronization. */
MINIMPI_API(int, MPI_Win_fence, (int assert, MPI_Win win));
MINIMPI_API(int, MPI_Win_post, (MPI_Group group, int assert, MPI_Win win));
MINIMPI_API(int, MPI_Win_start, (MPI_Group group, int assert, MPI_Win win));
MINIMPI_API(int, MPI_Win_complete, (MPI_Win win));
MINIMPI_API(int, MPI_Win_wait, (MPI_Win win));
MINIMPI_API(int, MPI_Win_test, (MPI_Win win, int* flag));
MINIMPI_API(int, MPI_Win_lock, (int lock_type, int rank, int assert, MPI_Win win));
MINIMPI_API(int, MPI_Win_unlock, (int rank, MPI_Win win));
MINIMPI_API(int, MPI_Win_lock_all, (int assert, MPI_Win win));
MINIMPI_API(int, MPI_Win_unlock_all, (MPI_Win win));
MINIMPI_API(int, MPI_Win_flush, (int rank, MPI_Win win));
MINIMPI_API(int, MPI_Win_flush_all, (MPI_Win win));
MINIMPI_API(int, MPI_Win_flush_local, (int rank, MPI_Win win));
MINIMPI_API(int, MPI_Win_flush_local_all, (MPI_Win win));
MINIMPI_API(int, MPI_Win_sync, (MPI_Win win));

/* What is attached to a window. */
MINIMPI_API(int, MPI_Win_call_errhandler, (MPI_Win win, int errorcode));
MINIMPI_API(int, MPI_Win_create_errhandler,
            (MPI_Win_errhandler_function * win_errhandler_fn, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Win_create_keyval,
            (MPI_Win_copy_attr_function * win_copy_attr_fn,
             MPI_Win_delete_attr_function* win_delete_attr_fn, int* win_keyval, void* state));
MINIMPI_API(int, MPI_Win_delete_attr, (MPI_Win win, int win_keyval));
MINIMPI_API(int, MPI_Win_free_keyval, (int* win_keyval));
MINIMPI_API(int, MPI_Win_get_attr, (MPI_Win win, int win_keyval, void* value, int* flag));
MINIMPI_API(int, MPI_Win_get_errhandler, (MPI_Win win, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Win_get_group, (MPI_Win win, MPI_Group* group));
MINIMPI_API(int, MPI_Win_get_info, (MPI_Win win, MPI_Info* info_used));
MINIMPI_API(int, MPI_Win_get_name, (MPI_Win win, char* win_name, int* resultlen));
MINIMPI_API(int, MPI_Win_set_attr, (MPI_Win win, int win_keyval, void* value));
MINIMPI_API(int, MPI_Win_set_errhandler, (MPI_Win win, MPI_Errhandler errhandler));
MINIMPI_API(int, MPI_Win_set_info, (MPI_Win win, MPI_Info info));
MINIMPI_API(int, MPI_Win_set_name, (MPI_Win win, const char* win_name));
