/* Files. */

typedef void MPI_File_errhandler_function(MPI_File* file, int* error_code, ...);
typedef int MPI_Datarep_extent_function(MPI_Datatype type, MPI_Aint* extent, void* state);
typedef int MPI_Datarep_conversion_function(void* userbuf, MPI_Datatype type, int count,
                                            void* filebuf, MPI_Offset position, void* state);
typedef int MPI_Datarep_conversion_function_c(void* userbuf, MPI_Datatype type, MPI_Count count,
                                              void* filebuf, MPI_Offset position, void* state);
typedef MPI_File_errhandler_function MPI_File_errhandler_fn;
#define MPI_FILE_NULL ((MPI_File)0x118)
#define MPI_MODE_APPEND 1
#define MPI_MODE_CREATE 2
#define MPI_MODE_DELETE_ON_CLOSE 4
#define MPI_MODE_EXCL 8
#define MPI_MODE_RDONLY 16
#define MPI_MODE_RDWR 32
#define MPI_MODE_SEQUENTIAL 64
#define MPI_MODE_UNIQUE_OPEN 128
#define MPI_MODE_WRONLY 256
#define MPI_SEEK_CUR 401
#define MPI_SEEK_END 402
#define MPI_SEEK_SET 403
#define MPI_DISPLACEMENT_CURRENT ((MPI_Offset)-1)
#define MPI_CONVERSION_FN_NULL ((MPI_Datarep_conversion_function*)0)
#define MPI_CONVERSION_FN_NULL_C ((MPI_Datarep_conversion_function_c*)0)
#define MPI_MAX_DATAREP_STRING 128

MINIMPI_API(int, MPI_File_call_errhandler, (MPI_File fh, int errorcode));
MINIMPI_API(int, MPI_File_close, (MPI_File * fh));
MINIMPI_API(int, MPI_File_create_errhandler,
            (MPI_File_errhandler_function * file_errhandler_fn, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_File_delete, (const char* filename, MPI_Info info));
MINIMPI_API(int, MPI_File_get_amode, (MPI_File fh, int* amode));
MINIMPI_API(int, MPI_File_get_atomicity, (MPI_File fh, int* flag));
MINIMPI_API(int, MPI_File_get_byte_offset, (MPI_File fh, MPI_Offset offset, MPI_Offset* disp));
MINIMPI_API(int, MPI_File_get_errhandler, (MPI_File file, MPI_Errhandler* errhandler));
MINIMPI_API(int, MPI_File_get_group, (MPI_File fh, MPI_Group* group));
MINIMPI_API(int, MPI_File_get_info, (MPI_File fh, MPI_Info* info_used));
MINIMPI_API(int, MPI_File_get_position, (MPI_File fh, MPI_Offset* offset));
MINIMPI_API(int, MPI_File_get_position_shared, (MPI_File fh, MPI_Offset* offset));
MINIMPI_API(int, MPI_File_get_size, (MPI_File fh, MPI_Offset* size));
MINIMPI_API(int, MPI_File_get_type_extent, (MPI_File fh, MPI_Datatype type, MPI_Aint* extent));
MINIMPI_API(int, MPI_File_get_type_extent_c, (MPI_File fh, MPI_Datatype type, MPI_Count* extent));
MINIMPI_API(int, MPI_File_get_view,
            (MPI_File fh, MPI_Offset* disp, MPI_Datatype* etype, MPI_Datatype* filetype,
             char* datarep));
MINIMPI_API(int, MPI_File_iread,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_all,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_all_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_at,
            (MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_at_c,
            (MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_at_all,
            (MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_at_all_c,
            (MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_shared,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iread_shared_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_all,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_all_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_at,
            (MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_at_c,
            (MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_at_all,
            (MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_at_all_c,
            (MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_shared,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Request* request));
MINIMPI_API(int, MPI_File_iwrite_shared_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Request* request));
MINIMPI_API(int, MPI_File_open,
            (MPI_Comm comm, const char* filename, int amode, MPI_Info info, MPI_File* fh));
MINIMPI_API(int, MPI_File_preallocate, (MPI_File fh, MPI_Offset size));
MINIMPI_API(int, MPI_File_read,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_all,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_all_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_all_begin, (MPI_File fh, void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_all_begin_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_all_end, (MPI_File fh, void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_at,
            (MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_read_at_c,
            (MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_read_at_all,
            (MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_read_at_all_c,
            (MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_read_at_all_begin,
            (MPI_File fh, MPI_Offset offset, void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_at_all_begin_c,
            (MPI_File fh, MPI_Offset offset, void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_at_all_end, (MPI_File fh, void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_ordered,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_ordered_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_ordered_begin,
            (MPI_File fh, void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_ordered_begin_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_read_ordered_end, (MPI_File fh, void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_shared,
            (MPI_File fh, void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_read_shared_c,
            (MPI_File fh, void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_seek, (MPI_File fh, MPI_Offset offset, int whence));
MINIMPI_API(int, MPI_File_seek_shared, (MPI_File fh, MPI_Offset offset, int whence));
MINIMPI_API(int, MPI_File_set_atomicity, (MPI_File fh, int flag));
MINIMPI_API(int, MPI_File_set_errhandler, (MPI_File file, MPI_Errhandler errhandler));
MINIMPI_API(int, MPI_File_set_info, (MPI_File fh, MPI_Info info));
MINIMPI_API(int, MPI_File_set_size, (MPI_File fh, MPI_Offset size));
MINIMPI_API(int, MPI_File_set_view,
            (MPI_File fh, MPI_Offset disp, MPI_Datatype etype, MPI_Datatype filetype,
             const char* datarep, MPI_Info info));
MINIMPI_API(int, MPI_File_sync, (MPI_File fh));
MINIMPI_API(int, MPI_File_write,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_all,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_all_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_all_begin,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_all_begin_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_all_end, (MPI_File fh, const void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_at,
            (MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_write_at_c,
            (MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_write_at_all,
            (MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_write_at_all_c,
            (MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype type,
             MPI_Status* status));
MINIMPI_API(int, MPI_File_write_at_all_begin,
            (MPI_File fh, MPI_Offset offset, const void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_at_all_begin_c,
            (MPI_File fh, MPI_Offset offset, const void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_at_all_end, (MPI_File fh, const void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_ordered,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_ordered_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_ordered_begin,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_ordered_begin_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type));
MINIMPI_API(int, MPI_File_write_ordered_end, (MPI_File fh, const void* buf, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_shared,
            (MPI_File fh, const void* buf, int count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_File_write_shared_c,
            (MPI_File fh, const void* buf, MPI_Count count, MPI_Datatype type, MPI_Status* status));
MINIMPI_API(int, MPI_Register_datarep,
            (const char* datarep, MPI_Datarep_conversion_function* read_conversion_fn,
             MPI_Datarep_conversion_function* write_conversion_fn,
             MPI_Datarep_extent_function* dtype_file_extent_fn, void* state));
MINIMPI_API(int, MPI_Register_datarep_c,
            (const char* datarep, MPI_Datarep_conversion_function_c* read_conversion_fn,
             MPI_Datarep_conversion_function_c* write_conversion_fn,
             MPI_Datarep_extent_function* dtype_file_extent_fn, void* state));
