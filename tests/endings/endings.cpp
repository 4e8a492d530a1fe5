// Legal programs that test how MPI ends. The first argument names one; it exits 0 if all went well.

#include <mpi.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

namespace {

constexpr int kLong = 4 << 20;  // more than any eager limit

int rank = 0;
int size = 0;

#define REQUIRE(condition) require(condition, __LINE__)
void require(bool holds, int line) {
  if (holds) return;
  std::fprintf(stderr, "rank %d failed at line %d\n", rank, line);
  _exit(9);
}

void init(int level = MPI_THREAD_SINGLE) {
  MPI_Init_thread(nullptr, nullptr, level, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
}

void check_sum(MPI_Comm comm) {
  int sum = 1;
  MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
  REQUIRE(sum == size);
}

struct Session {
  Session() {
    MPI_Group group;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &handle);
    MPI_Group_from_session_pset(handle, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&group);
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  void close() {
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&handle);
  }

  MPI_Session handle;
  MPI_Comm comm;
};

// Each rank sends to the next and receives from the one before, frees both requests, and calls
// `end`. After that both buffers must be its own again.
template <class End>
void free_requests_then(MPI_Comm comm, int bytes, End end) {
  std::vector<char> sent(bytes, 'A');
  std::vector<char> received(bytes, '-');
  MPI_Request requests[2];
  MPI_Irecv(received.data(), bytes, MPI_CHAR, (rank + size - 1) % size, 0, comm, &requests[0]);
  MPI_Isend(sent.data(), bytes, MPI_CHAR, (rank + 1) % size, 0, comm, &requests[1]);
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  end();
  std::ranges::fill(sent, 'X');
  REQUIRE(std::ranges::count(received, 'A') == bytes);
}

void disconnect(int bytes) {
  init();
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  free_requests_then(comm, bytes, [&] { MPI_Comm_disconnect(&comm); });
  MPI_Finalize();
}

void close_session(int bytes) {
  Session session;
  free_requests_then(session.comm, bytes, [&] { session.close(); });
}

void finalize(int bytes) {
  init();
  // This one is never matched, and is dropped.
  MPI_Request unmatched;
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &unmatched);
  MPI_Request_free(&unmatched);
  free_requests_then(MPI_COMM_WORLD, bytes, MPI_Finalize);
}

// Each rank writes its file only once it has been told to by the one before, so rank 0 is the first
// in MPI_Finalize.
void gather_files(const std::string& folder) {
  init();
  if (rank > 0) MPI_Recv(nullptr, 0, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  std::ofstream(folder + "/" + std::to_string(rank)) << rank;
  if (rank + 1 < size) MPI_Send(nullptr, 0, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);
  MPI_Finalize();
  REQUIRE(std::distance(std::filesystem::directory_iterator(folder), {}) == size);
}

// Rank 1 has a thread that listens to rank 0, and can cancel a send only with rank 0's answer.
void cancel_late() {
  init(MPI_THREAD_MULTIPLE);
  if (rank == 1) {
    MPI_Request receive;
    MPI_Request send;
    MPI_Status statuses[2];
    MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &receive);
    std::thread listener([copy = receive, &statuses]() mutable { MPI_Wait(&copy, &statuses[0]); });
    MPI_Issend(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &send);
    MPI_Cancel(&send);
    MPI_Wait(&send, &statuses[1]);
    MPI_Cancel(&receive);
    listener.join();
    for (const MPI_Status& status : statuses) {
      int cancelled = 0;
      MPI_Test_cancelled(&status, &cancelled);
      REQUIRE(cancelled != 0);
    }
  }
  MPI_Finalize();
}

void add(void* in, void* inout, int*, MPI_Datatype*) {
  *static_cast<int*>(inout) += *static_cast<int*>(in);
}

// Touches each kind of global that the library has.
void use_everything() {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  MPI_Info info;
  MPI_Info_dup(MPI_INFO_ENV, &info);
  MPI_Info_set(info, "coll.bcast.algorithm", "binomial");
  MPI_Comm_set_info(copy, info);
  MPI_Info_free(&info);
  int keyval = 0;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
  MPI_Comm_set_attr(copy, keyval, nullptr);
  MPI_Comm_free_keyval(&keyval);
  MPI_Add_error_class(&keyval);
  MPI_Type_set_name(MPI_INT, "int");

  int values[4] = {1, 1, 1, 1};
  MPI_Datatype type;
  MPI_Type_vector(2, 1, 2, MPI_INT, &type);
  MPI_Type_commit(&type);
  MPI_Request request;
  MPI_Ibcast(values, 1, type, 0, copy, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Type_free(&type);
  MPI_Bcast(values, 1, MPI_SHORT_INT, 0, copy);
  MPI_Op op;
  MPI_Op_create(add, 1, &op);
  MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_INT, op, copy);
  REQUIRE(values[0] == size);
  MPI_Op_free(&op);
  void* memory = nullptr;
  MPI_Win window;
  MPI_Win_allocate(64, 1, MPI_INFO_NULL, copy, &memory, &window);
  MPI_Win_free(&window);
  check_sum(copy);
  MPI_Comm_free(&copy);
}

void use_and_finalize() {
  use_everything();
  MPI_Finalize();
}

// Does the steps that the letters name, in order.
void follow(std::string_view steps) {
  static std::vector<Session>& sessions = *new std::vector<Session>;
  for (const char step : steps) {
    if (step == 'I') init();
    if (step == 'U') use_everything();
    if (step == 'F') MPI_Finalize();
    if (step == 'S') check_sum(sessions.emplace_back().comm);
    if (step == 'C') {
      check_sum(sessions.back().comm);
      sessions.back().close();
      sessions.pop_back();
    }
    // A session that only rank 0 has: A opens it, and Z closes it.
    static MPI_Session own;
    if (step == 'A' && rank == 0) MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
    if (step == 'Z' && rank == 0) MPI_Session_finalize(&own);
    if (step == '_') _exit(0);
  }
}

// Has steps of its own done before main() and after it.
const struct Global {
  Global() { follow_variable("BEFORE_MAIN"); }
  ~Global() { follow_variable("AFTER_MAIN"); }
  static void follow_variable(const char* name) {
    if (const char* steps = std::getenv(name)) follow(steps);
  }
} global;

// Other threads make calls that are always allowed, while MPI starts, stops and starts again. One
// opens a session as soon as it can after MPI_Finalize.
void call_throughout() {
  std::atomic<bool> done = false;
  const auto use_infos = [&] {
    while (!done) {
      MPI_Info info;
      int keys = 0;
      MPI_Info_create(&info);
      MPI_Info_set(info, "key", "value");
      MPI_Info_get_nkeys(info, &keys);
      REQUIRE(keys == 1);
      MPI_Info_free(&info);
      std::this_thread::yield();
    }
  };
  const std::jthread first(use_infos);
  const std::jthread second(use_infos);
  const std::jthread successor([&] {
    for (int finalized = 0; finalized == 0; std::this_thread::yield()) MPI_Finalized(&finalized);
    follow("SC");
    done = true;
  });
  init(MPI_THREAD_MULTIPLE);
  MPI_Finalize();
}

bool handler_ran = false;

void wait_for_a_call(MPI_Session*, int*, ...) {
  int flag = 0;
  std::thread(MPI_Initialized, &flag).join();
  handler_ran = true;
}

// While no runtime runs, too, a callback may wait for another thread's call.
void wait_in_an_error_handler() {
  MPI_Errhandler handler;
  MPI_Session_create_errhandler(wait_for_a_call, &handler);
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "thread_level", "none");
  MPI_Session session;
  REQUIRE(MPI_Session_init(info, handler, &session) != MPI_SUCCESS);
  REQUIRE(std::exchange(handler_ran, false));
  MPI_Info_free(&info);
  MPI_Errhandler_free(&handler);
}

std::ptrdiff_t threads() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

// The kernel lists a thread for a moment after it has been joined.
void leave_nothing() {
  init();
  use_and_finalize();
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (threads() > 1) {
    REQUIRE(std::chrono::steady_clock::now() < deadline);
    std::this_thread::yield();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string name = argc > 1 ? argv[1] : "";
  const std::string argument = argc > 2 ? argv[2] : "";
  const int bytes = argument == "long" ? kLong : 8;
  if (name == "disconnect") {
    disconnect(bytes);
  } else if (name == "close-session") {
    close_session(bytes);
  } else if (name == "finalize") {
    finalize(bytes);
  } else if (name == "gather-files") {
    gather_files(argument);
  } else if (name == "cancel-late") {
    cancel_late();
  } else if (name == "exit-handler") {
    std::atexit(use_and_finalize);
    follow("IU");
  } else if (name == "call-throughout") {
    call_throughout();
  } else if (name == "waiting-handler") {
    wait_in_an_error_handler();
    follow("IF");
    wait_in_an_error_handler();
  } else if (name == "leave-nothing") {
    leave_nothing();
  } else {
    REQUIRE(name == "steps");
    follow(argument);
  }
}
