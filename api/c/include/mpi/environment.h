/* Starting and ending, errors, info objects, sessions and the ABI itself. */

/* Starting and ending. */
#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1024
#define MPI_THREAD_SERIALIZED 2048
#define MPI_THREAD_MULTIPLE 4096
MINIMPI_API(int, MPI_Init, (int* argc, char*** argv));
MINIMPI_API(int, MPI_Init_thread, (int* argc, char*** argv, int required, int* provided));
MINIMPI_API(int, MPI_Initialized, (int* flag));
MINIMPI_API(int, MPI_Finalize, (void));
MINIMPI_API(int, MPI_Finalized, (int* flag));
MINIMPI_API(int, MPI_Abort, (MPI_Comm comm, int errorcode));
MINIMPI_API(int, MPI_Query_thread, (int* provided));
MINIMPI_API(int, MPI_Is_thread_main, (int* flag));

/* Sessions. */
#define MPI_SESSION_NULL ((MPI_Session)0x120)
#define MPI_MAX_PSET_NAME_LEN 1024
MINIMPI_API(int, MPI_Session_finalize, (MPI_Session * session));
MINIMPI_API(int, MPI_Session_get_info, (MPI_Session session, MPI_Info* info_used));
MINIMPI_API(int, MPI_Session_get_nth_pset,
            (MPI_Session session, MPI_Info info, int n, int* pset_len, char* pset_name));
MINIMPI_API(int, MPI_Session_get_num_psets, (MPI_Session session, MPI_Info info, int* npset_names));
MINIMPI_API(int, MPI_Session_get_pset_info,
            (MPI_Session session, const char* pset_name, MPI_Info* info));
MINIMPI_API(int, MPI_Session_init,
            (MPI_Info info, MPI_Errhandler errhandler, MPI_Session* session));

/* The surroundings. */
#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_LIBRARY_VERSION_STRING 8192
MINIMPI_API(double, MPI_Wtime, (void));
MINIMPI_API(double, MPI_Wtick, (void));
MINIMPI_API(int, MPI_Get_hw_resource_info, (MPI_Info * hw_info));
MINIMPI_API(int, MPI_Get_library_version, (char* version, int* resultlen));
MINIMPI_API(int, MPI_Get_processor_name, (char* name, int* resultlen));
MINIMPI_API(int, MPI_Get_version, (int* version, int* subversion));
MINIMPI_API(int, MPI_Alloc_mem, (MPI_Aint size, MPI_Info info, void* baseptr));
MINIMPI_API(int, MPI_Free_mem, (void* base));
MINIMPI_API(int, MPI_Pcontrol, (const int level, ...));

/* Error classes. */
#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_REQUEST 7
#define MPI_ERR_ROOT 8
#define MPI_ERR_GROUP 9
#define MPI_ERR_OP 10
#define MPI_ERR_TOPOLOGY 11
#define MPI_ERR_DIMS 12
#define MPI_ERR_ARG 13
#define MPI_ERR_UNKNOWN 14
#define MPI_ERR_TRUNCATE 15
#define MPI_ERR_OTHER 16
#define MPI_ERR_INTERN 17
#define MPI_ERR_PENDING 18
#define MPI_ERR_IN_STATUS 19
#define MPI_ERR_ACCESS 20
#define MPI_ERR_AMODE 21
#define MPI_ERR_ASSERT 22
#define MPI_ERR_BAD_FILE 23
#define MPI_ERR_BASE 24
#define MPI_ERR_CONVERSION 25
#define MPI_ERR_DISP 26
#define MPI_ERR_DUP_DATAREP 27
#define MPI_ERR_FILE_EXISTS 28
#define MPI_ERR_FILE_IN_USE 29
#define MPI_ERR_FILE 30
#define MPI_ERR_INFO_KEY 31
#define MPI_ERR_INFO_NOKEY 32
#define MPI_ERR_INFO_VALUE 33
#define MPI_ERR_INFO 34
#define MPI_ERR_IO 35
#define MPI_ERR_KEYVAL 36
#define MPI_ERR_LOCKTYPE 37
#define MPI_ERR_NAME 38
#define MPI_ERR_NO_MEM 39
#define MPI_ERR_NOT_SAME 40
#define MPI_ERR_NO_SPACE 41
#define MPI_ERR_NO_SUCH_FILE 42
#define MPI_ERR_PORT 43
#define MPI_ERR_QUOTA 44
#define MPI_ERR_READ_ONLY 45
#define MPI_ERR_RMA_ATTACH 46
#define MPI_ERR_RMA_CONFLICT 47
#define MPI_ERR_RMA_RANGE 48
#define MPI_ERR_RMA_SHARED 49
#define MPI_ERR_RMA_SYNC 50
#define MPI_ERR_SERVICE 51
#define MPI_ERR_SIZE 52
#define MPI_ERR_SPAWN 53
#define MPI_ERR_UNSUPPORTED_DATAREP 54
#define MPI_ERR_UNSUPPORTED_OPERATION 55
#define MPI_ERR_WIN 56
#define MPI_ERR_RMA_FLAVOR 57
#define MPI_ERR_PROC_ABORTED 58
#define MPI_ERR_VALUE_TOO_LARGE 59
#define MPI_ERR_SESSION 60
#define MPI_ERR_ERRHANDLER 61
#define MPI_ERR_ABI 62
#define MPI_ERR_LASTCODE 16383
#define MPI_MAX_ERROR_STRING 512
MINIMPI_API(int, MPI_Error_class, (int errorcode, int* errorclass));
MINIMPI_API(int, MPI_Error_string, (int errorcode, char* string, int* resultlen));
MINIMPI_API(int, MPI_Add_error_class, (int* errorclass));
MINIMPI_API(int, MPI_Add_error_code, (int errorclass, int* errorcode));
MINIMPI_API(int, MPI_Add_error_string, (int errorcode, const char* string));
MINIMPI_API(int, MPI_Remove_error_class, (int errorclass));
MINIMPI_API(int, MPI_Remove_error_code, (int errorcode));
MINIMPI_API(int, MPI_Remove_error_string, (int errorcode));

/* Error handlers. */
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0x140)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x141)
#define MPI_ERRORS_ABORT ((MPI_Errhandler)0x142)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x143)
typedef void MPI_Comm_errhandler_function(MPI_Comm* comm, int* error_code, ...);
typedef void MPI_Session_errhandler_function(MPI_Session* session, int* error_code, ...);
typedef MPI_Comm_errhandler_function MPI_Comm_errhandler_fn;
typedef MPI_Session_errhandler_function MPI_Session_errhandler_fn;
MINIMPI_API(int, MPI_Comm_call_errhandler, (MPI_Comm comm, int errorcode));
MINIMPI_API(int, MPI_Comm_create_errhandler,
            (MPI_Comm_errhandler_function * comm_errhandler_fn, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler errhandler));
MINIMPI_API(int, MPI_Session_call_errhandler, (MPI_Session session, int errorcode));
MINIMPI_API(int, MPI_Session_create_errhandler,
            (MPI_Session_errhandler_function * session_errhandler_fn, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Session_get_errhandler, (MPI_Session session, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_Session_set_errhandler, (MPI_Session session, MPI_Errhandler errhandler));
MINIMPI_API(int, MPI_Errhandler_free, (MPI_Errhandler * errhandler));

/* Info objects. */
#define MPI_INFO_NULL ((MPI_Info)0x130)
#define MPI_INFO_ENV ((MPI_Info)0x131)
#define MPI_MAX_INFO_KEY 256
#define MPI_MAX_INFO_VAL 1024
MINIMPI_API(int, MPI_Info_create, (MPI_Info * info));
MINIMPI_API(int, MPI_Info_create_env, (int argc, char* argv[], MPI_Info* info));
MINIMPI_API(int, MPI_Info_delete, (MPI_Info info, const char* key));
MINIMPI_API(int, MPI_Info_dup, (MPI_Info info, MPI_Info* newinfo));
MINIMPI_API(int, MPI_Info_free, (MPI_Info * info));
MINIMPI_API(int, MPI_Info_get,
            (MPI_Info info, const char* key, int valuelen, char* value, int* flag));
MINIMPI_API(int, MPI_Info_get_nkeys, (MPI_Info info, int* nkeys));
MINIMPI_API(int, MPI_Info_get_nthkey, (MPI_Info info, int n, char* key));
MINIMPI_API(int, MPI_Info_get_string,
            (MPI_Info info, const char* key, int* buflen, char* value, int* flag));
MINIMPI_API(int, MPI_Info_get_valuelen, (MPI_Info info, const char* key, int* valuelen, int* flag));
MINIMPI_API(int, MPI_Info_set, (MPI_Info info, const char* key, const char* value));

/* The ABI, and handles as integers for other languages. */
#define MPI_F_STATUS_SIZE 8
#define MPI_F_SOURCE 0
#define MPI_F_TAG 1
#define MPI_F_ERROR 2
MINIMPI_API(int, MPI_Abi_get_fortran_booleans,
            (int logical_size, void* logical_true, void* logical_false, int* is_set));
MINIMPI_API(int, MPI_Abi_get_fortran_info, (MPI_Info * info));
MINIMPI_API(int, MPI_Abi_get_info, (MPI_Info * info));
MINIMPI_API(int, MPI_Abi_get_version, (int* abi_major, int* abi_minor));
MINIMPI_API(int, MPI_Abi_set_fortran_booleans,
            (int logical_size, void* logical_true, void* logical_false));
MINIMPI_API(int, MPI_Abi_set_fortran_info, (MPI_Info info));
MINIMPI_API(MPI_Comm, MPI_Comm_fromint, (int comm));
MINIMPI_API(int, MPI_Comm_toint, (MPI_Comm comm));
MINIMPI_API(MPI_Errhandler, MPI_Errhandler_fromint, (int errhandler));
MINIMPI_API(int, MPI_Errhandler_toint, (MPI_Errhandler errhandler));
MINIMPI_API(MPI_File, MPI_File_fromint, (int file));
MINIMPI_API(int, MPI_File_toint, (MPI_File file));
MINIMPI_API(MPI_Group, MPI_Group_fromint, (int group));
MINIMPI_API(int, MPI_Group_toint, (MPI_Group group));
MINIMPI_API(MPI_Info, MPI_Info_fromint, (int info));
MINIMPI_API(int, MPI_Info_toint, (MPI_Info info));
MINIMPI_API(MPI_Message, MPI_Message_fromint, (int message));
MINIMPI_API(int, MPI_Message_toint, (MPI_Message message));
MINIMPI_API(MPI_Op, MPI_Op_fromint, (int op));
MINIMPI_API(int, MPI_Op_toint, (MPI_Op op));
MINIMPI_API(MPI_Request, MPI_Request_fromint, (int request));
MINIMPI_API(int, MPI_Request_toint, (MPI_Request request));
MINIMPI_API(MPI_Session, MPI_Session_fromint, (int session));
MINIMPI_API(int, MPI_Session_toint, (MPI_Session session));
MINIMPI_API(MPI_Datatype, MPI_Type_fromint, (int type));
MINIMPI_API(int, MPI_Type_toint, (MPI_Datatype type));
MINIMPI_API(MPI_Win, MPI_Win_fromint, (int win));
MINIMPI_API(int, MPI_Win_toint, (MPI_Win win));
