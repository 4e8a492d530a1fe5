/* A tool's use of MPI_T: before MPI_Init, while MPI runs, and after MPI_Finalize. No error may
 * reach a handler, which would end the job. It takes two ranks. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(holds)                            \
  do {                                           \
    if (!(holds)) {                              \
      printf("line %d: %s\n", __LINE__, #holds); \
      exit(1);                                   \
    }                                            \
  } while (0)

static MPI_T_pvar_session session;

static MPI_T_cvar_handle cvar(const char* name) {
  MPI_T_cvar_handle handle;
  int index = -1;
  int count = 0;
  EXPECT(MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS);
  EXPECT(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count) == MPI_SUCCESS && count > 0);
  return handle;
}

static MPI_T_pvar_handle pvar(const char* name, int variable_class) {
  MPI_T_pvar_handle handle;
  int index = -1;
  int count = 0;
  EXPECT(MPI_T_pvar_get_index(name, variable_class, &index) == MPI_SUCCESS);
  EXPECT(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count) == MPI_SUCCESS);
  return handle;
}

static unsigned long long value_of(MPI_T_pvar_handle handle) {
  unsigned long long value = 0;
  EXPECT(MPI_T_pvar_read(session, handle, &value) == MPI_SUCCESS);
  return value;
}

static void list_variables(void) {
  int categories = 0;
  int cvars = 0;
  int pvars = 0;
  MPI_T_category_get_num(&categories);
  MPI_T_cvar_get_num(&cvars);
  MPI_T_pvar_get_num(&pvars);
  for (int category = 0; category < categories; ++category) {
    int its_cvars = 0;
    int its_pvars = 0;
    MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &its_cvars, &its_pvars, NULL);
    EXPECT(its_cvars + its_pvars > 0);
    cvars -= its_cvars;
    pvars -= its_pvars;
  }
  EXPECT(categories > 2 && cvars == 0 && pvars == 0);

  char name[16] = "";
  int length = 0;
  int index = 0;
  int scope = 0;
  MPI_Datatype type;
  MPI_T_enum items;
  MPI_T_cvar_get_index("transport", &index);
  MPI_T_cvar_get_info(index, name, &length, NULL, &type, &items, NULL, NULL, NULL, &scope);
  EXPECT(length == sizeof "transport" && name[0] == '\0');
  EXPECT(type == MPI_INT && scope == MPI_T_SCOPE_ALL_EQ);
  length = 3;
  EXPECT(MPI_T_enum_get_item(items, 2, &index, name, &length) == MPI_SUCCESS);
  EXPECT(index == 2 && length == 3 && strcmp(name, "tc") == 0);
  EXPECT(MPI_T_enum_get_item(items, 3, &index, name, &length) == MPI_T_ERR_INVALID_INDEX);
  EXPECT(MPI_T_cvar_get_index("nothing", &index) == MPI_T_ERR_INVALID_NAME);
  EXPECT(MPI_T_cvar_get_index(NULL, &index) == MPI_T_ERR_INVALID);
  EXPECT(MPI_T_event_get_num(&index) == MPI_SUCCESS && index == 0);
}

static void write_settings(void) {
  const unsigned long long limit = 2048;
  char text[4096];
  int item = -1;
  MPI_T_cvar_read(cvar("log.level"), &item);
  EXPECT(item == 3); /* "off", from the command line */
  EXPECT(MPI_T_cvar_write(cvar("log.level"), &(int){4}) == MPI_T_ERR_INVALID);
  EXPECT(MPI_T_cvar_write(cvar("deadlock.detect"), &(int){0}) == MPI_T_ERR_CVAR_SET_NEVER);
  EXPECT(MPI_T_cvar_write(cvar("shm.eager_limit"), &limit) == MPI_SUCCESS);
  EXPECT(MPI_T_cvar_write(cvar("tcp.eager_limit"), &limit) == MPI_SUCCESS);
  EXPECT(MPI_T_cvar_write(cvar("group.version"), "first") == MPI_SUCCESS);
  EXPECT(MPI_T_cvar_read(cvar("group.version"), text) == MPI_SUCCESS && strcmp(text, "first") == 0);
}

/* Rank 0 sends 8 bytes, and then 4096, which the written limit makes a long message. */
static void count_messages(int rank) {
  static char data[4096];
  MPI_T_pvar_handle sent = pvar("bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle announced = pvar("rendezvous_sends", MPI_T_PVAR_CLASS_COUNTER);
  MPI_T_pvar_handle unexpected = pvar("unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL);
  EXPECT(MPI_T_pvar_start(session, unexpected) == MPI_T_ERR_PVAR_NO_STARTSTOP);
  EXPECT(MPI_T_pvar_reset(session, unexpected) == MPI_T_ERR_PVAR_NO_WRITE);
  MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);
  if (rank == 0) {
    unsigned long long value = 0;
    MPI_Send(data, 8, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    MPI_Send(data, 4096, MPI_CHAR, 1, 1, MPI_COMM_WORLD);
    MPI_T_pvar_stop(session, sent);
    MPI_Send(data, 8, MPI_CHAR, 1, 2, MPI_COMM_WORLD);
    EXPECT(value_of(announced) == 1);
    EXPECT(MPI_T_pvar_readreset(session, sent, &value) == MPI_SUCCESS && value == 4104);
    EXPECT(value_of(sent) == 0);
  } else {
    MPI_Probe(0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT(value_of(unexpected) == 2);
    for (int tag = 0; tag < 3; ++tag) {
      MPI_Recv(data, 4096, MPI_CHAR, 0, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
  }
  MPI_T_pvar_handle stale = sent;
  MPI_T_pvar_handle_free(session, &sent);
  EXPECT(sent == MPI_T_PVAR_HANDLE_NULL);
  EXPECT(MPI_T_pvar_start(session, stale) == MPI_T_ERR_INVALID_HANDLE);
}

int main(void) {
  int number = 0;
  int rank = 0;
  double seconds = -1;
  EXPECT(MPI_T_cvar_get_num(&number) == MPI_T_ERR_NOT_INITIALIZED);
  EXPECT(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &number) == MPI_SUCCESS);
  EXPECT(number == MPI_THREAD_MULTIPLE);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  list_variables();
  write_settings();
  MPI_T_pvar_session_create(&session);
  MPI_T_pvar_handle arrived = pvar("bytes_arrived", MPI_T_PVAR_CLASS_AGGREGATE);
  MPI_T_pvar_handle waiting = pvar("time_waiting", MPI_T_PVAR_CLASS_TIMER);
  MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES);

  MPI_Init(NULL, NULL);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  EXPECT(MPI_T_cvar_write(cvar("group.version"), "second") == MPI_T_ERR_CVAR_SET_NEVER);
  count_messages(rank);
  MPI_Finalize();

  /* Rank 0 has had to wait for its long message to be received. */
  MPI_T_pvar_read(session, waiting, &seconds);
  EXPECT(rank == 0 ? seconds > 0 : value_of(arrived) >= 4112);
  EXPECT(MPI_T_finalize() == MPI_SUCCESS && MPI_T_pvar_stop(session, waiting) == MPI_SUCCESS);
  EXPECT(MPI_T_finalize() == MPI_SUCCESS && MPI_T_finalize() == MPI_T_ERR_NOT_INITIALIZED);
  MPI_T_init_thread(MPI_THREAD_SINGLE, &number);
  EXPECT(MPI_T_pvar_stop(session, waiting) == MPI_T_ERR_INVALID_SESSION);
  MPI_T_finalize();
  return 0;
}
