/* Collective operations: blocking, nonblocking and persistent. */

/* Special arguments. */
#define MPI_IN_PLACE ((void*)1)
#define MPI_ROOT (-4)

/* Reduction operations. */
#define MPI_OP_NULL ((MPI_Op)0x20)
#define MPI_SUM ((MPI_Op)0x21)
#define MPI_PROD ((MPI_Op)0x24)
#define MPI_MIN ((MPI_Op)0x22)
#define MPI_MAX ((MPI_Op)0x23)
#define MPI_BAND ((MPI_Op)0x28)
#define MPI_BOR ((MPI_Op)0x29)
#define MPI_BXOR ((MPI_Op)0x2a)
#define MPI_LAND ((MPI_Op)0x30)
#define MPI_LOR ((MPI_Op)0x31)
#define MPI_LXOR ((MPI_Op)0x32)
#define MPI_MINLOC ((MPI_Op)0x38)
#define MPI_MAXLOC ((MPI_Op)0x39)
#define MPI_REPLACE ((MPI_Op)0x3c)
#define MPI_NO_OP ((MPI_Op)0x3d)
typedef void MPI_User_function(void* invec, void* inoutvec, int* len, MPI_Datatype* type);
typedef void MPI_User_function_c(void* invec, void* inoutvec, MPI_Count* len, MPI_Datatype* type);
MINIMPI_API(int, MPI_Op_commutative, (MPI_Op op, int* commute));
MINIMPI_API(int, MPI_Op_create, (MPI_User_function * user_fn, int commute, MPI_Op* op));
MINIMPI_API(int, MPI_Op_create_c, (MPI_User_function_c * user_fn, int commute, MPI_Op* op));
MINIMPI_API(int, MPI_Op_free, (MPI_Op * op));
MINIMPI_API(int, MPI_Reduce_local,
            (const void* inbuf, void* inoutbuf, int count, MPI_Datatype type, MPI_Op op));
MINIMPI_API(int, MPI_Reduce_local_c,
            (const void* inbuf, void* inoutbuf, MPI_Count count, MPI_Datatype type, MPI_Op op));

/* One to all, and all to one. */
MINIMPI_API(int, MPI_Bcast, (void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Bcast_c,
            (void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Ibcast,
            (void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Ibcast_c,
            (void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Bcast_init,
            (void* buffer, int count, MPI_Datatype type, int root, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Bcast_init_c,
            (void* buffer, MPI_Count count, MPI_Datatype type, int root, MPI_Comm comm,
             MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Scatter,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Scatter_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Scatterv,
            (const void* sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
             void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Scatterv_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
             MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
             int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Iscatter,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iscatter_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Iscatterv,
            (const void* sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
             void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Iscatterv_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
             MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
             int root, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Scatter_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Scatter_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Scatterv_init,
            (const void* sendbuf, const int sendcounts[], const int displs[], MPI_Datatype sendtype,
             void* recvbuf, int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
             MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Scatterv_init_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint displs[],
             MPI_Datatype sendtype, void* recvbuf, MPI_Count recvcount, MPI_Datatype recvtype,
             int root, MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Gather,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Gather_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Gatherv,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Gatherv_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Igather,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Igather_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Igatherv,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Igatherv_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Gather_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Gather_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Gatherv_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Gatherv_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype, int root,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Reduce_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             int root, MPI_Comm comm));
MINIMPI_API(int, MPI_Ireduce,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ireduce_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             int root, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_init,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op, int root,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_init_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             int root, MPI_Comm comm, MPI_Info info, MPI_Request* request));

/* All to all. */
MINIMPI_API(int, MPI_Barrier, (MPI_Comm comm));
MINIMPI_API(int, MPI_Ibarrier, (MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Barrier_init, (MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Allgather,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Allgather_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Allgatherv,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Allgatherv_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Iallgather,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iallgather_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iallgatherv,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Iallgatherv_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Allgather_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Allgather_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Allgatherv_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             const int recvcounts[], const int displs[], MPI_Datatype recvtype, MPI_Comm comm,
             MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Allgatherv_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             const MPI_Count recvcounts[], const MPI_Aint displs[], MPI_Datatype recvtype,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Alltoall,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Alltoall_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Alltoallv,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const int recvcounts[], const int rdispls[],
             MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Alltoallv_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm));
MINIMPI_API(int, MPI_Alltoallw,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const int recvcounts[],
             const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
MINIMPI_API(int, MPI_Alltoallw_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm));
MINIMPI_API(int, MPI_Ialltoall,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ialltoall_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ialltoallv,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const int recvcounts[], const int rdispls[],
             MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ialltoallv_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ialltoallw,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const int recvcounts[],
             const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Ialltoallw_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm,
             MPI_Request* request));
MINIMPI_API(int, MPI_Alltoall_init,
            (const void* sendbuf, int sendcount, MPI_Datatype sendtype, void* recvbuf,
             int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Alltoall_init_c,
            (const void* sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, void* recvbuf,
             MPI_Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Alltoallv_init,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const int recvcounts[], const int rdispls[],
             MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Alltoallv_init_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             MPI_Datatype sendtype, void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Alltoallw_init,
            (const void* sendbuf, const int sendcounts[], const int sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const int recvcounts[],
             const int rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Alltoallw_init_c,
            (const void* sendbuf, const MPI_Count sendcounts[], const MPI_Aint sdispls[],
             const MPI_Datatype sendtypes[], void* recvbuf, const MPI_Count recvcounts[],
             const MPI_Aint rdispls[], const MPI_Datatype recvtypes[], MPI_Comm comm, MPI_Info info,
             MPI_Request* request));
MINIMPI_API(int, MPI_Allreduce,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Allreduce_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Iallreduce,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iallreduce_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Allreduce_init,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Allreduce_init_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter,
            (const void* sendbuf, void* recvbuf, const int recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm));
MINIMPI_API(int, MPI_Reduce_scatter_c,
            (const void* sendbuf, void* recvbuf, const MPI_Count recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm));
MINIMPI_API(int, MPI_Ireduce_scatter,
            (const void* sendbuf, void* recvbuf, const int recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ireduce_scatter_c,
            (const void* sendbuf, void* recvbuf, const MPI_Count recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter_init,
            (const void* sendbuf, void* recvbuf, const int recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter_init_c,
            (const void* sendbuf, void* recvbuf, const MPI_Count recvcounts[], MPI_Datatype type,
             MPI_Op op, MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter_block,
            (const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Reduce_scatter_block_c,
            (const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Ireduce_scatter_block,
            (const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Ireduce_scatter_block_c,
            (const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter_block_init,
            (const void* sendbuf, void* recvbuf, int recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Reduce_scatter_block_init_c,
            (const void* sendbuf, void* recvbuf, MPI_Count recvcount, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));

/* Prefix reductions. */
MINIMPI_API(int, MPI_Scan,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Scan_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Iscan,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iscan_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Scan_init,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Scan_init_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Exscan,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Exscan_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm));
MINIMPI_API(int, MPI_Iexscan,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Iexscan_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Request* request));
MINIMPI_API(int, MPI_Exscan_init,
            (const void* sendbuf, void* recvbuf, int count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
MINIMPI_API(int, MPI_Exscan_init_c,
            (const void* sendbuf, void* recvbuf, MPI_Count count, MPI_Datatype type, MPI_Op op,
             MPI_Comm comm, MPI_Info info, MPI_Request* request));
