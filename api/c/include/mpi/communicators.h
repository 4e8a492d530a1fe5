/* Groups, communicators and their attributes. */

/* Groups. */
#define MPI_GROUP_NULL ((MPI_Group)0x108)
#define MPI_GROUP_EMPTY ((MPI_Group)0x109)
#define MPI_IDENT 201
#define MPI_CONGRUENT 202
#define MPI_SIMILAR 203
#define MPI_UNEQUAL 204
MINIMPI_API(int, MPI_Group_compare, (MPI_Group group1, MPI_Group group2, int* result));
MINIMPI_API(int, MPI_Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_free, (MPI_Group * group));
MINIMPI_API(int, MPI_Group_from_session_pset,
            (MPI_Session session, const char* pset_name, MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_range_excl,
            (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_range_incl,
            (MPI_Group group, int n, int ranges[][3], MPI_Group* newgroup));
MINIMPI_API(int, MPI_Group_rank, (MPI_Group group, int* rank));
MINIMPI_API(int, MPI_Group_size, (MPI_Group group, int* size));
MINIMPI_API(int, MPI_Group_translate_ranks,
            (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]));
MINIMPI_API(int, MPI_Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group* newgroup));

/* Asking about communicators. */
#define MPI_COMM_NULL ((MPI_Comm)0x100)
#define MPI_COMM_WORLD ((MPI_Comm)0x101)
#define MPI_COMM_SELF ((MPI_Comm)0x102)
#define MPI_MAX_OBJECT_NAME 128
MINIMPI_API(int, MPI_Comm_compare, (MPI_Comm comm1, MPI_Comm comm2, int* result));
MINIMPI_API(int, MPI_Comm_get_info, (MPI_Comm comm, MPI_Info* info_used));
MINIMPI_API(int, MPI_Comm_get_name, (MPI_Comm comm, char* comm_name, int* resultlen));
MINIMPI_API(int, MPI_Comm_get_parent, (MPI_Comm * parent));
MINIMPI_API(int, MPI_Comm_group, (MPI_Comm comm, MPI_Group* group));
MINIMPI_API(int, MPI_Comm_rank, (MPI_Comm comm, int* rank));
MINIMPI_API(int, MPI_Comm_remote_group, (MPI_Comm comm, MPI_Group* group));
MINIMPI_API(int, MPI_Comm_remote_size, (MPI_Comm comm, int* size));
MINIMPI_API(int, MPI_Comm_set_info, (MPI_Comm comm, MPI_Info info));
MINIMPI_API(int, MPI_Comm_set_name, (MPI_Comm comm, const char* comm_name));
MINIMPI_API(int, MPI_Comm_size, (MPI_Comm comm, int* size));
MINIMPI_API(int, MPI_Comm_test_inter, (MPI_Comm comm, int* flag));

/* Making and freeing communicators. */
#define MPI_COMM_TYPE_SHARED 221
#define MPI_COMM_TYPE_HW_UNGUIDED 222
#define MPI_COMM_TYPE_HW_GUIDED 223
#define MPI_COMM_TYPE_RESOURCE_GUIDED 224
#define MPI_MAX_STRINGTAG_LEN 1024
MINIMPI_API(int, MPI_Comm_create, (MPI_Comm comm, MPI_Group group, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_create_from_group,
            (MPI_Group group, const char* stringtag, MPI_Info info, MPI_Errhandler errhandler,
             MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_create_group,
            (MPI_Comm comm, MPI_Group group, int tag, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_disconnect, (MPI_Comm * comm));
MINIMPI_API(int, MPI_Comm_dup, (MPI_Comm comm, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_dup_with_info, (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_free, (MPI_Comm * comm));
MINIMPI_API(int, MPI_Comm_idup, (MPI_Comm comm, MPI_Comm* newcomm, MPI_Request* request));
MINIMPI_API(int, MPI_Comm_idup_with_info,
            (MPI_Comm comm, MPI_Info info, MPI_Comm* newcomm, MPI_Request* request));
MINIMPI_API(int, MPI_Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_split_type,
            (MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Intercomm_create,
            (MPI_Comm local_comm, int local_leader, MPI_Comm peer_comm, int remote_leader, int tag,
             MPI_Comm* newintercomm));
MINIMPI_API(int, MPI_Intercomm_create_from_groups,
            (MPI_Group local_group, int local_leader, MPI_Group remote_group, int remote_leader,
             const char* stringtag, MPI_Info info, MPI_Errhandler errhandler,
             MPI_Comm* newintercomm));
MINIMPI_API(int, MPI_Intercomm_merge, (MPI_Comm intercomm, int high, MPI_Comm* newintracomm));

/* Attributes. */
typedef int MPI_Comm_copy_attr_function(MPI_Comm comm, int keyval, void* state, void* value_in,
                                        void* value_out, int* flag);
typedef int MPI_Comm_delete_attr_function(MPI_Comm comm, int keyval, void* value, void* state);
#define MPI_COMM_NULL_COPY_FN ((MPI_Comm_copy_attr_function*)0)
#define MPI_COMM_DUP_FN ((MPI_Comm_copy_attr_function*)1)
#define MPI_COMM_NULL_DELETE_FN ((MPI_Comm_delete_attr_function*)0)
#define MPI_KEYVAL_INVALID 0
#define MPI_TAG_UB 501
#define MPI_IO 502
#define MPI_HOST 503
#define MPI_WTIME_IS_GLOBAL 504
#define MPI_APPNUM 505
#define MPI_LASTUSEDCODE 506
#define MPI_UNIVERSE_SIZE 507
MINIMPI_API(int, MPI_Comm_create_keyval,
            (MPI_Comm_copy_attr_function * comm_copy_attr_fn,
             MPI_Comm_delete_attr_function* comm_delete_attr_fn, int* comm_keyval, void* state));
MINIMPI_API(int, MPI_Comm_delete_attr, (MPI_Comm comm, int comm_keyval));
MINIMPI_API(int, MPI_Comm_free_keyval, (int* comm_keyval));
MINIMPI_API(int, MPI_Comm_get_attr, (MPI_Comm comm, int comm_keyval, void* value, int* flag));
MINIMPI_API(int, MPI_Comm_set_attr, (MPI_Comm comm, int comm_keyval, void* value));

/* Attributes, by their deprecated names. */
typedef int MPI_Copy_function(MPI_Comm comm, int keyval, void* state, void* value_in,
                              void* value_out, int* flag);
typedef int MPI_Delete_function(MPI_Comm comm, int keyval, void* value, void* state);
#define MPI_NULL_COPY_FN ((MPI_Copy_function*)0)
#define MPI_DUP_FN ((MPI_Copy_function*)1)
#define MPI_NULL_DELETE_FN ((MPI_Delete_function*)0)
MINIMPI_API(int, MPI_Keyval_create,
            (MPI_Copy_function * copy_fn, MPI_Delete_function* delete_fn, int* keyval,
             void* state));
MINIMPI_API(int, MPI_Keyval_free, (int* keyval));
MINIMPI_API(int, MPI_Attr_delete, (MPI_Comm comm, int keyval));
MINIMPI_API(int, MPI_Attr_get, (MPI_Comm comm, int keyval, void* value, int* flag));
MINIMPI_API(int, MPI_Attr_put, (MPI_Comm comm, int keyval, void* value));
