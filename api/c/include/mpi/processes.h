/* Starting and connecting jobs. */

#define MPI_ARGV_NULL ((char**)0)
#define MPI_ARGVS_NULL ((char***)0)
#define MPI_ERRCODES_IGNORE ((int*)0)
#define MPI_MAX_PORT_NAME 1024

MINIMPI_API(int, MPI_Comm_accept,
            (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_connect,
            (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm));
MINIMPI_API(int, MPI_Comm_join, (int fd, MPI_Comm* intercomm));
MINIMPI_API(int, MPI_Comm_spawn,
            (const char* command, char* argv[], int maxprocs, MPI_Info info, int root,
             MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]));
MINIMPI_API(int, MPI_Comm_spawn_multiple,
            (int count, char* commands[], char** argv[], const int maxprocs[],
             const MPI_Info info[], int root, MPI_Comm comm, MPI_Comm* intercomm, int errcodes[]));
MINIMPI_API(int, MPI_Close_port, (const char* port_name));
MINIMPI_API(int, MPI_Open_port, (MPI_Info info, char* port_name));
MINIMPI_API(int, MPI_Lookup_name, (const char* service_name, MPI_Info info, char* port_name));
MINIMPI_API(int, MPI_Publish_name,
            (const char* service_name, MPI_Info info, const char* port_name));
MINIMPI_API(int, MPI_Unpublish_name,
            (const char* service_name, MPI_Info info, const char* port_name));
