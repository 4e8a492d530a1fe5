/* Datatypes and packing. */

/* Predefined types. */
#define MPI_DATATYPE_NULL ((MPI_Datatype)0x200)
#define MPI_AINT ((MPI_Datatype)0x201)
#define MPI_COUNT ((MPI_Datatype)0x202)
#define MPI_OFFSET ((MPI_Datatype)0x203)
#define MPI_PACKED ((MPI_Datatype)0x207)
#define MPI_SHORT ((MPI_Datatype)0x208)
#define MPI_INT ((MPI_Datatype)0x209)
#define MPI_LONG ((MPI_Datatype)0x20a)
#define MPI_LONG_LONG ((MPI_Datatype)0x20b)
#define MPI_LONG_LONG_INT MPI_LONG_LONG
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x20c)
#define MPI_UNSIGNED ((MPI_Datatype)0x20d)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x20e)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x20f)
#define MPI_FLOAT ((MPI_Datatype)0x210)
#define MPI_C_FLOAT_COMPLEX ((MPI_Datatype)0x212)
#define MPI_C_COMPLEX MPI_C_FLOAT_COMPLEX
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x213)
#define MPI_DOUBLE ((MPI_Datatype)0x214)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x216)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x217)
#define MPI_LOGICAL ((MPI_Datatype)0x218)
#define MPI_INTEGER ((MPI_Datatype)0x219)
#define MPI_REAL ((MPI_Datatype)0x21a)
#define MPI_COMPLEX ((MPI_Datatype)0x21b)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x21c)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x21d)
#define MPI_CHARACTER ((MPI_Datatype)0x21e)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x220)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x224)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x225)
#define MPI_FLOAT_INT ((MPI_Datatype)0x228)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x229)
#define MPI_LONG_INT ((MPI_Datatype)0x22a)
#define MPI_2INT ((MPI_Datatype)0x22b)
#define MPI_SHORT_INT ((MPI_Datatype)0x22c)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x22d)
#define MPI_2REAL ((MPI_Datatype)0x230)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x231)
#define MPI_2INTEGER ((MPI_Datatype)0x232)
#define MPI_C_BOOL ((MPI_Datatype)0x238)
#define MPI_CXX_BOOL ((MPI_Datatype)0x239)
#define MPI_WCHAR ((MPI_Datatype)0x23c)
#define MPI_INT8_T ((MPI_Datatype)0x240)
#define MPI_UINT8_T ((MPI_Datatype)0x241)
#define MPI_CHAR ((MPI_Datatype)0x243)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x244)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x245)
#define MPI_BYTE ((MPI_Datatype)0x247)
#define MPI_INT16_T ((MPI_Datatype)0x248)
#define MPI_UINT16_T ((MPI_Datatype)0x249)
#define MPI_INT32_T ((MPI_Datatype)0x250)
#define MPI_UINT32_T ((MPI_Datatype)0x251)
#define MPI_INT64_T ((MPI_Datatype)0x258)
#define MPI_UINT64_T ((MPI_Datatype)0x259)
#define MPI_LOGICAL1 ((MPI_Datatype)0x2c0)
#define MPI_INTEGER1 ((MPI_Datatype)0x2c1)
#define MPI_LOGICAL2 ((MPI_Datatype)0x2c8)
#define MPI_INTEGER2 ((MPI_Datatype)0x2c9)
#define MPI_REAL2 ((MPI_Datatype)0x2ca)
#define MPI_LOGICAL4 ((MPI_Datatype)0x2d0)
#define MPI_INTEGER4 ((MPI_Datatype)0x2d1)
#define MPI_REAL4 ((MPI_Datatype)0x2d2)
#define MPI_COMPLEX4 ((MPI_Datatype)0x2d3)
#define MPI_LOGICAL8 ((MPI_Datatype)0x2d8)
#define MPI_INTEGER8 ((MPI_Datatype)0x2d9)
#define MPI_REAL8 ((MPI_Datatype)0x2da)
#define MPI_COMPLEX8 ((MPI_Datatype)0x2db)
#define MPI_LOGICAL16 ((MPI_Datatype)0x2e0)
#define MPI_INTEGER16 ((MPI_Datatype)0x2e1)
#define MPI_REAL16 ((MPI_Datatype)0x2e2)
#define MPI_COMPLEX16 ((MPI_Datatype)0x2e3)
#define MPI_COMPLEX32 ((MPI_Datatype)0x2eb)

/* 16-bit floating point, which the standard lacks in C, under MPICH's and Open MPI's names. */
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x2fc)
#define MPIX_C_SHORT_FLOAT_COMPLEX ((MPI_Datatype)0x2fd)
#define MPIX_CXX_SHORT_FLOAT_COMPLEX ((MPI_Datatype)0x2fe)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x2ff)
#define MPIX_SHORT_FLOAT MPIX_C_FLOAT16

/* Addresses. */
#define MPI_BOTTOM ((void*)0)
MINIMPI_API(int, MPI_Get_address, (const void* location, MPI_Aint* address));
MINIMPI_API(MPI_Aint, MPI_Aint_add, (MPI_Aint base, MPI_Aint disp));
MINIMPI_API(MPI_Aint, MPI_Aint_diff, (MPI_Aint addr1, MPI_Aint addr2));

/* Making types. */
#define MPI_ORDER_C 12
#define MPI_ORDER_FORTRAN 15
#define MPI_DISTRIBUTE_NONE 16
#define MPI_DISTRIBUTE_BLOCK 17
#define MPI_DISTRIBUTE_CYCLIC 18
#define MPI_DISTRIBUTE_DFLT_DARG 19
#define MPI_TYPECLASS_INTEGER 192
#define MPI_TYPECLASS_REAL 193
#define MPI_TYPECLASS_COMPLEX 194
MINIMPI_API(int, MPI_Type_contiguous, (int count, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_contiguous_c,
            (MPI_Count count, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_indexed,
            (int count, const int blocklengths[], const int displacements[], MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_indexed_c,
            (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_vector,
            (int count, int blocklength, int stride, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_vector_c,
            (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_darray,
            (int size, int rank, int ndims, const int gsizes[], const int distribs[],
             const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_darray_c,
            (int size, int rank, int ndims, const MPI_Count gsizes[], const int distribs[],
             const int dargs[], const int psizes[], int order, MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_f90_complex, (int p, int r, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_f90_integer, (int r, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_f90_real, (int p, int r, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hindexed,
            (int count, const int blocklengths[], const MPI_Aint displacements[],
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hindexed_c,
            (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hindexed_block,
            (int count, int blocklength, const MPI_Aint displacements[], MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hindexed_block_c,
            (MPI_Count count, MPI_Count blocklength, const MPI_Count displacements[],
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hvector,
            (int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_hvector_c,
            (MPI_Count count, MPI_Count blocklength, MPI_Count stride, MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_indexed_block,
            (int count, int blocklength, const int displacements[], MPI_Datatype oldtype,
             MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_indexed_block_c,
            (MPI_Count count, MPI_Count blocklength, const MPI_Count displacements[],
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_resized,
            (MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_resized_c,
            (MPI_Datatype oldtype, MPI_Count lb, MPI_Count extent, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_struct,
            (int count, const int blocklengths[], const MPI_Aint displacements[],
             const MPI_Datatype types[], MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_struct_c,
            (MPI_Count count, const MPI_Count blocklengths[], const MPI_Count displacements[],
             const MPI_Datatype types[], MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_subarray,
            (int ndims, const int sizes[], const int subsizes[], const int starts[], int order,
             MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_create_subarray_c,
            (int ndims, const MPI_Count sizes[], const MPI_Count subsizes[],
             const MPI_Count starts[], int order, MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_commit, (MPI_Datatype * type));
MINIMPI_API(int, MPI_Type_dup, (MPI_Datatype oldtype, MPI_Datatype* newtype));
MINIMPI_API(int, MPI_Type_free, (MPI_Datatype * type));
MINIMPI_API(int, MPI_Type_get_value_index,
            (MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype* pair_type));
MINIMPI_API(int, MPI_Type_match_size, (int typeclass, int size, MPI_Datatype* type));

/* Asking about types. */
#define MPI_COMBINER_NAMED 101
#define MPI_COMBINER_DUP 102
#define MPI_COMBINER_CONTIGUOUS 103
#define MPI_COMBINER_VECTOR 104
#define MPI_COMBINER_HVECTOR 105
#define MPI_COMBINER_INDEXED 106
#define MPI_COMBINER_HINDEXED 107
#define MPI_COMBINER_INDEXED_BLOCK 108
#define MPI_COMBINER_HINDEXED_BLOCK 109
#define MPI_COMBINER_STRUCT 110
#define MPI_COMBINER_SUBARRAY 111
#define MPI_COMBINER_DARRAY 112
#define MPI_COMBINER_F90_REAL 113
#define MPI_COMBINER_F90_COMPLEX 114
#define MPI_COMBINER_F90_INTEGER 115
#define MPI_COMBINER_RESIZED 116
#define MPI_COMBINER_VALUE_INDEX 117
MINIMPI_API(int, MPI_Type_size, (MPI_Datatype type, int* size));
MINIMPI_API(int, MPI_Type_size_c, (MPI_Datatype type, MPI_Count* size));
MINIMPI_API(int, MPI_Type_size_x, (MPI_Datatype type, MPI_Count* size));
MINIMPI_API(int, MPI_Type_get_contents,
            (MPI_Datatype type, int max_integers, int max_addresses, int max_datatypes,
             int integers[], MPI_Aint addresses[], MPI_Datatype datatypes[]));
MINIMPI_API(int, MPI_Type_get_contents_c,
            (MPI_Datatype type, MPI_Count max_integers, MPI_Count max_addresses,
             MPI_Count max_large_counts, MPI_Count max_datatypes, int integers[],
             MPI_Aint addresses[], MPI_Count large_counts[], MPI_Datatype datatypes[]));
MINIMPI_API(int, MPI_Type_get_envelope,
            (MPI_Datatype type, int* num_integers, int* num_addresses, int* num_datatypes,
             int* combiner));
MINIMPI_API(int, MPI_Type_get_envelope_c,
            (MPI_Datatype type, MPI_Count* num_integers, MPI_Count* num_addresses,
             MPI_Count* num_large_counts, MPI_Count* num_datatypes, int* combiner));
MINIMPI_API(int, MPI_Type_get_extent, (MPI_Datatype type, MPI_Aint* lb, MPI_Aint* extent));
MINIMPI_API(int, MPI_Type_get_extent_c, (MPI_Datatype type, MPI_Count* lb, MPI_Count* extent));
MINIMPI_API(int, MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count* lb, MPI_Count* extent));
MINIMPI_API(int, MPI_Type_get_true_extent,
            (MPI_Datatype type, MPI_Aint* true_lb, MPI_Aint* true_extent));
MINIMPI_API(int, MPI_Type_get_true_extent_c,
            (MPI_Datatype type, MPI_Count* true_lb, MPI_Count* true_extent));
MINIMPI_API(int, MPI_Type_get_true_extent_x,
            (MPI_Datatype type, MPI_Count* true_lb, MPI_Count* true_extent));
MINIMPI_API(int, MPI_Type_get_name, (MPI_Datatype type, char* type_name, int* resultlen));
MINIMPI_API(int, MPI_Type_set_name, (MPI_Datatype type, const char* type_name));

/* Attributes. */
typedef int MPI_Type_copy_attr_function(MPI_Datatype type, int keyval, void* state, void* value_in,
                                        void* value_out, int* flag);
typedef int MPI_Type_delete_attr_function(MPI_Datatype type, int keyval, void* value, void* state);
#define MPI_TYPE_NULL_COPY_FN ((MPI_Type_copy_attr_function*)0)
#define MPI_TYPE_DUP_FN ((MPI_Type_copy_attr_function*)1)
#define MPI_TYPE_NULL_DELETE_FN ((MPI_Type_delete_attr_function*)0)
MINIMPI_API(int, MPI_Type_create_keyval,
            (MPI_Type_copy_attr_function * type_copy_attr_fn,
             MPI_Type_delete_attr_function* type_delete_attr_fn, int* type_keyval, void* state));
MINIMPI_API(int, MPI_Type_delete_attr, (MPI_Datatype type, int type_keyval));
MINIMPI_API(int, MPI_Type_free_keyval, (int* type_keyval));
MINIMPI_API(int, MPI_Type_get_attr, (MPI_Datatype type, int type_keyval, void* value, int* flag));
MINIMPI_API(int, MPI_Type_set_attr, (MPI_Datatype type, int type_keyval, void* value));

/* Packing. */
MINIMPI_API(int, MPI_Pack,
            (const void* inbuf, int incount, MPI_Datatype type, void* outbuf, int outsize,
             int* position, MPI_Comm comm));
MINIMPI_API(int, MPI_Pack_c,
            (const void* inbuf, MPI_Count incount, MPI_Datatype type, void* outbuf,
             MPI_Count outsize, MPI_Count* position, MPI_Comm comm));
MINIMPI_API(int, MPI_Pack_external,
            (const char* datarep, const void* inbuf, int incount, MPI_Datatype type, void* outbuf,
             MPI_Aint outsize, MPI_Aint* position));
MINIMPI_API(int, MPI_Pack_external_c,
            (const char* datarep, const void* inbuf, MPI_Count incount, MPI_Datatype type,
             void* outbuf, MPI_Count outsize, MPI_Count* position));
MINIMPI_API(int, MPI_Pack_external_size,
            (const char* datarep, int incount, MPI_Datatype type, MPI_Aint* size));
MINIMPI_API(int, MPI_Pack_external_size_c,
            (const char* datarep, MPI_Count incount, MPI_Datatype type, MPI_Count* size));
MINIMPI_API(int, MPI_Pack_size, (int incount, MPI_Datatype type, MPI_Comm comm, int* size));
MINIMPI_API(int, MPI_Pack_size_c,
            (MPI_Count incount, MPI_Datatype type, MPI_Comm comm, MPI_Count* size));
MINIMPI_API(int, MPI_Unpack,
            (const void* inbuf, int insize, int* position, void* outbuf, int outcount,
             MPI_Datatype type, MPI_Comm comm));
MINIMPI_API(int, MPI_Unpack_c,
            (const void* inbuf, MPI_Count insize, MPI_Count* position, void* outbuf,
             MPI_Count outcount, MPI_Datatype type, MPI_Comm comm));
MINIMPI_API(int, MPI_Unpack_external,
            (const char datarep[], const void* inbuf, MPI_Aint insize, MPI_Aint* position,
             void* outbuf, int outcount, MPI_Datatype type));
MINIMPI_API(int, MPI_Unpack_external_c,
            (const char datarep[], const void* inbuf, MPI_Count insize, MPI_Count* position,
             void* outbuf, MPI_Count outcount, MPI_Datatype type));
