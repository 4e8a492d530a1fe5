// Stories of spawning, for test_spawning.py. The children run the same story as their parents.

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "checks.h"

static char** arguments;  // the program, the story, and what that takes
static MPI_Comm parent;

static int is_child(void) { return parent != MPI_COMM_NULL; }

static MPI_Comm spawn_with(int count, MPI_Info info, MPI_Comm from) {
  MPI_Comm children;
  MPI_Comm_spawn(arguments[0], arguments + 1, count, info, size_of(from) - 1, from, &children,
                 MPI_ERRCODES_IGNORE);
  return children;
}

// The children in a parent, and the parents in a child.
static MPI_Comm other_side(int children) {
  return is_child() ? parent : spawn_with(children, MPI_INFO_NULL, MPI_COMM_WORLD);
}

static int attribute(int key) {
  int* value;
  int found;
  MPI_Comm_get_attr(MPI_COMM_WORLD, key, &value, &found);
  return found ? *value : -1;
}

static void talk(void) {
  MPI_Comm other = other_side(3);
  exercise_and_disconnect(&other, is_child());
  MPI_Comm_get_parent(&parent);
  CHECK(parent == MPI_COMM_NULL);
}

static void moved(void) {
  CHECK(unsetenv("LD_PRELOAD") == 0 && chdir("/proc") == 0);
  MPI_Comm other = other_side(1);
  MPI_Comm_disconnect(&other);
}

static void universe(void) { printf("%d\n", attribute(MPI_UNIVERSE_SIZE)); }

// Two jobs that have only a parent in common come to talk.
static void siblings(void) {
  MPI_Comm first = MPI_COMM_NULL;
  MPI_Comm second = MPI_COMM_NULL;
  int is_second = 0;
  if (is_child()) {
    MPI_Bcast(&is_second, 1, MPI_INT, 0, parent);
    *(is_second ? &second : &first) = parent;
  } else {
    first = other_side(2);
    MPI_Bcast(&(int){0}, 1, MPI_INT, MPI_ROOT, first);
    second = other_side(2);
    MPI_Bcast(&(int){1}, 1, MPI_INT, MPI_ROOT, second);
  }
  MPI_Comm own = MPI_COMM_WORLD;
  if (!is_second) MPI_Intercomm_merge(first, is_child(), &own);
  MPI_Comm across;
  MPI_Intercomm_create(own, 0, second, 0, 1, &across);

  // The parent now reaches the second job in two ways, and must know its processes as the same.
  if (!is_child()) {
    MPI_Group groups[2];
    int result;
    MPI_Comm_remote_group(second, &groups[0]);
    MPI_Comm_remote_group(across, &groups[1]);
    MPI_Group_compare(groups[0], groups[1], &result);
    CHECK(result == MPI_IDENT);
    for (int i = 0; i < 2; ++i) MPI_Group_free(&groups[i]);
  }
  if (second != MPI_COMM_NULL) MPI_Comm_disconnect(&second);
  exercise_and_disconnect(&across, is_second);
  if (is_second) return;
  MPI_Comm_free(&own);
  MPI_Comm_disconnect(&first);
}

static void generations(void) {
  int depth = 0;
  if (is_child()) MPI_Recv(&depth, 1, MPI_INT, 0, 0, parent, MPI_STATUS_IGNORE);
  printf("generation %d\n", depth);
  if (is_child()) MPI_Comm_disconnect(&parent);
  if (++depth == 3) return;
  MPI_Comm child = spawn_with(1, MPI_INFO_NULL, MPI_COMM_WORLD);
  MPI_Send(&depth, 1, MPI_INT, 0, 0, child);
  MPI_Comm_disconnect(&child);
}

static void several_programs(void) {
  if (is_child()) {
    char folder[4096];
    const char* greeting = getenv("GREETING");
    printf("%d: program %d [%s] in %s, %s\n", rank_in(parent), attribute(MPI_APPNUM), arguments[2],
           getcwd(folder, sizeof folder), greeting != NULL ? greeting : "-");
    MPI_Comm_disconnect(&parent);
    return;
  }
  MPI_Info infos[2] = {MPI_INFO_NULL};
  MPI_Info_create(&infos[1]);
  MPI_Info_set(infos[1], "wdir", "/");
  MPI_Info_set(infos[1], "env", "OTHER=1\nGREETING=a=b c");
  char* commands[] = {arguments[0], arguments[0]};
  char** argvs[] = {(char*[]){arguments[1], ":", NULL}, (char*[]){arguments[1], "$x 'y'", NULL}};
  int codes[] = {-1, -1, -1};
  MPI_Comm children;
  MPI_Comm_spawn_multiple(2, commands, argvs, (int[]){1, 2}, infos, 0, MPI_COMM_WORLD, &children,
                          codes);
  for (int i = 0; i < 3; ++i) CHECK(codes[i] == MPI_SUCCESS);
  MPI_Comm_disconnect(&children);
  MPI_Info_free(&infos[1]);
}

// Children name their host. They go to the host that is given, if one is.
static void placement(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  if (arguments[2] != NULL) MPI_Info_set(info, "host", arguments[2]);
  MPI_Comm other = is_child() ? parent : spawn_with(3, info, MPI_COMM_WORLD);
  MPI_Info_free(&info);
  char host[MPI_MAX_PROCESSOR_NAME];
  MPI_Get_processor_name(host, &(int){0});
  const char* pretended = getenv("HOSTNAME");
  if (is_child()) printf("child %d on %s\n", rank_in(other), pretended ? pretended : host);
  exercise_and_disconnect(&other, is_child());
}

static void cannot_start(void) {
  char* commands[] = {"./no-such-program", "true", "false"};
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < 3 && !is_child(); ++i) {
    int codes[2] = {0};
    MPI_Comm children = MPI_COMM_SELF;
    const int code = MPI_Comm_spawn(commands[i], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                                    &children, codes);
    CHECK(class_of(code) == MPI_ERR_SPAWN && children == MPI_COMM_NULL);
    CHECK(codes[0] == MPI_ERR_SPAWN && codes[1] == MPI_ERR_SPAWN);
    char text[MPI_MAX_ERROR_STRING];
    MPI_Error_string(code, text, &(int){0});
    puts(text);
  }
  if (!is_child()) {
    MPI_Comm none;
    const int counts[] = {0, 1 << 30};
    const int classes[] = {MPI_ERR_ARG, MPI_ERR_SPAWN};
    for (int i = 0; i < 2; ++i) {
      CHECK(class_of(MPI_Comm_spawn("true", MPI_ARGV_NULL, counts[i], MPI_INFO_NULL, 0,
                                    MPI_COMM_WORLD, &none, MPI_ERRCODES_IGNORE)) == classes[i]);
    }
  }
  MPI_Comm other = other_side(1);
  MPI_Barrier(other);
  MPI_Comm_disconnect(&other);
}

// One process fails in the way that is named, while all others wait for it.
static void failure(void) {
  MPI_Comm other = other_side(2);
  const char* how = arguments[2];
  printf("pid %d\n", getpid());
  MPI_Barrier(other);
  if (is_child() && rank_in(other) == 1) {
    if (strcmp(how, "killed") == 0) raise(SIGKILL);
    if (strcmp(how, "aborts") == 0) MPI_Abort(other, 7);
  }
  if (!is_child() && strcmp(how, "parent") == 0) raise(SIGKILL);
  MPI_Recv(NULL, 0, MPI_INT, is_child() ? 0 : 1, 0, other, MPI_STATUS_IGNORE);
}

// The children, or else the parents, leave without sending what the others wait for.
static void forgetful(void) {
  const int waits = is_child() == (strcmp(arguments[2], "parents") == 0);
  MPI_Comm other = other_side(3);
  if (waits) await_the_departed(other);
  MPI_Comm_disconnect(&other);
}

// For one parent.
static void forgetful_merged(void) {
  const int child = is_child();
  MPI_Comm other = other_side(3);
  MPI_Comm merged;
  MPI_Intercomm_merge(other, child, &merged);
  if (!child) await_the_departed(merged);
  MPI_Comm_disconnect(&merged);
  MPI_Comm_disconnect(&other);
}

static atomic_int has_received;

// It sends once the main thread sleeps in one receive, and ends once that sleeps in the next.
static void* send_to_self_and_linger(void* merged) {
  await_asleep(getpid());
  MPI_Send(NULL, 0, MPI_INT, 0, 0, *(MPI_Comm*)merged);
  while (!has_received) sched_yield();
  await_asleep(getpid());
  return NULL;
}

// For one parent. Once the children have left, its other thread is the only possible sender.
static void forgetful_thread(void) {
  const int child = is_child();
  MPI_Comm merged;
  MPI_Intercomm_merge(other_side(2), child, &merged);
  if (child) return;
  MPI_Comm_set_errhandler(merged, MPI_ERRORS_RETURN);
  for (int source = 1; source < size_of(merged); ++source) {
    CHECK(MPI_Recv(NULL, 0, MPI_INT, source, 0, merged, MPI_STATUS_IGNORE) == MPI_ERR_OTHER);
  }
  pthread_t thread;
  pthread_create(&thread, NULL, send_to_self_and_linger, &merged);
  CHECK(MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, merged, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  has_received = 1;
  await_the_departed(merged);
  pthread_join(thread, NULL);
}

// The last child sends once each parent has found that the others have left, and not died.
static void straggler(void) {
  enum { CHILDREN = 4 };
  const int child = is_child();
  MPI_Comm other = other_side(CHILDREN);
  if (child && rank_in(other) == CHILDREN - 1) {
    int parents;
    MPI_Comm_remote_size(other, &parents);
    await_file(arguments[2]);
    for (int to = 0; to < parents; ++to) MPI_Send(NULL, 0, MPI_INT, to, 0, other);
  } else if (!child) {
    MPI_Request request;
    MPI_Comm_set_errhandler(other, MPI_ERRORS_RETURN);
    MPI_Irecv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, other, &request);
    for (int from = 0; from < CHILDREN - 1; ++from) {
      CHECK(MPI_Recv(NULL, 0, MPI_INT, from, 1, other, MPI_STATUS_IGNORE) == MPI_ERR_OTHER);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    create_file(arguments[2]);
    CHECK(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
  }
  MPI_Comm_disconnect(&other);
}

// The parents cancel sends to children that have left, most of which they have never called.
static void cancelled_sends(void) {
  enum { CHILDREN = 4, LONG = 1 << 20 };
  static char data[LONG];
  char farewell[4096];
  MPI_Comm other = other_side(CHILDREN);
  if (is_child()) {
    snprintf(farewell, sizeof farewell, "%s.%d", arguments[2], rank_in(other));
    MPI_Finalize();
    create_file(farewell);
    exit(0);
  }
  for (int child = 0; child < CHILDREN; ++child) {
    snprintf(farewell, sizeof farewell, "%s.%d", arguments[2], child);
    await_file(farewell);
  }
  MPI_Request requests[CHILDREN];
  for (int to = 0; to < CHILDREN; ++to) {
    MPI_Issend(data, to < CHILDREN / 2 ? 1 : LONG, MPI_CHAR, to, 0, other, &requests[to]);
    MPI_Cancel(&requests[to]);
  }
  for (int to = 0; to < CHILDREN; ++to) {
    MPI_Status status;
    int cancelled;
    MPI_Wait(&requests[to], &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
  }
  await_the_departed(other);
  MPI_Comm_disconnect(&other);
}

// Each generation waits for its child, and the last for its parents. If an argument follows, the
// last only sleeps for longer than it takes to find a deadlock, and then all go on.
static void family_waits(void) {
  int depth = 0;
  if (is_child()) MPI_Bcast(&depth, 1, MPI_INT, 0, parent);
  if (++depth < 3) {
    MPI_Comm child = spawn_with(1, MPI_INFO_NULL, MPI_COMM_WORLD);
    MPI_Bcast(&depth, 1, MPI_INT, rank_in(child) == 0 ? MPI_ROOT : MPI_PROC_NULL, child);
    MPI_Recv(NULL, 0, MPI_INT, 0, depth, child, MPI_STATUS_IGNORE);
  } else if (arguments[2] == NULL) {
    MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, depth, parent, MPI_STATUS_IGNORE);
  } else {
    sleep(3);
  }
  if (is_child()) MPI_Send(NULL, 0, MPI_INT, 0, depth - 1, parent);
}

// The parents could still send to each other, so only minirun can tell that they never will.
static void deserted_parents(void) {
  const int child = is_child();
  MPI_Comm merged;
  MPI_Intercomm_merge(other_side(3), child, &merged);
  if (!child) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, merged, MPI_STATUS_IGNORE);
}

static MPI_T_cvar_handle eager_limit(void) {
  int index;
  MPI_T_cvar_handle handle;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &(int){0});
  MPI_T_cvar_get_index("shm.eager_limit", &index);
  MPI_T_cvar_handle_alloc(index, NULL, &handle, &(int){0});
  return handle;
}

// Only the first generation has written the variable, before MPI_Init.
static void inherited_setting(void) {
  unsigned long long limit = 0;
  MPI_T_cvar_read(eager_limit(), &limit);
  CHECK(limit == 1234);
  generations();
}

static void deadlock(void) {
  const int child = is_child();
  MPI_Comm other = other_side(2);
  MPI_Comm_disconnect(&other);
  if (child) MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

// The child works on once its parent has finalized, and then exits with 5.
static void outliving(void) {
  const int child = is_child();
  MPI_Comm other = other_side(1);
  MPI_Comm_disconnect(&other);
  MPI_Finalize();
  child ? await_file(arguments[2]) : create_file(arguments[2]);
  if (child) puts("the child is still here");
  exit(child ? 5 : 0);
}

// A parent that computes is helped, as within a job.
static void busy_parent(void) {
  static char data[1 << 21];
  MPI_Comm other = other_side(1);
  if (is_child()) {
    MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, other, MPI_STATUS_IGNORE);
    data[sizeof data - 1] = 42;
    MPI_Ssend(data, sizeof data, MPI_CHAR, 0, 0, other);
    create_file(arguments[2]);
  } else {
    MPI_Request request;
    MPI_Irecv(data, sizeof data, MPI_CHAR, 0, 0, other, &request);
    MPI_Send(NULL, 0, MPI_CHAR, 0, 0, other);
    await_file(arguments[2]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(data[sizeof data - 1] == 42);
  }
  MPI_Comm_disconnect(&other);
}

static void* spawn_from_thread(void* comm) {
  MPI_Comm child = spawn_with(1, MPI_INFO_NULL, *(MPI_Comm*)comm);
  exercise_intercomm(child);
  MPI_Comm_disconnect(&child);
  return NULL;
}

static void threads(void) {
  enum { THREADS = 4 };
  if (is_child()) {
    exercise_intercomm(parent);
    MPI_Comm_disconnect(&parent);
    return;
  }
  MPI_Comm comms[THREADS];
  pthread_t spawners[THREADS];
  for (int i = 0; i < THREADS; ++i) {
    MPI_Comm_dup(MPI_COMM_SELF, &comms[i]);
    pthread_create(&spawners[i], NULL, spawn_from_thread, &comms[i]);
  }
  for (int i = 0; i < THREADS; ++i) {
    pthread_join(spawners[i], NULL);
    MPI_Comm_free(&comms[i]);
  }
}

static int entries_in(const char* path) {
  DIR* folder = opendir(path);
  int count = 0;
  while (readdir(folder) != NULL) ++count;
  closedir(folder);
  return count;
}

static int shared_mappings(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  int count = 0;
  for (char line[4096]; fgets(line, sizeof line, maps) != NULL;) count += !!strstr(line, "memfd:");
  fclose(maps);
  return count;
}

static int resources(void) {
  return entries_in("/proc/self/fd") + entries_in("/proc/self/task") + shared_mappings();
}

// Connections close in the background, so a leak shows as a wait without end.
static void rounds(void) {
  // The helper thread starts with the first unfinished request, and then stays.
  MPI_Request request;
  MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
  MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  int after_first = 0;
  for (int round = 0; round < (is_child() ? 1 : atoi(arguments[2])); ++round) {
    MPI_Comm other = other_side(1);
    MPI_Comm merged;
    MPI_Intercomm_merge(other, is_child(), &merged);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, other);  // never received
    MPI_Barrier(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&other);
    if (round == 0) after_first = resources();
  }
  while (!is_child() && resources() > after_first) {
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &(int){0}, MPI_STATUS_IGNORE);
  }
}

int main(int argc, char** argv) {
  static const Story stories[] = {{"talk", talk},
                                  {"moved", moved},
                                  {"universe", universe},
                                  {"siblings", siblings},
                                  {"generations", generations},
                                  {"several_programs", several_programs},
                                  {"placement", placement},
                                  {"cannot_start", cannot_start},
                                  {"failure", failure},
                                  {"forgetful", forgetful},
                                  {"forgetful_merged", forgetful_merged},
                                  {"forgetful_thread", forgetful_thread},
                                  {"straggler", straggler},
                                  {"cancelled_sends", cancelled_sends},
                                  {"family_waits", family_waits},
                                  {"deserted_parents", deserted_parents},
                                  {"inherited_setting", inherited_setting},
                                  {"deadlock", deadlock},
                                  {"outliving", outliving},
                                  {"busy_parent", busy_parent},
                                  {"threads", threads},
                                  {"rounds", rounds},
                                  {NULL, NULL}};
  setvbuf(stdout, NULL, _IOLBF, 0);
  const int with_threads = strcmp(argv[1], "threads") == 0 || strstr(argv[1], "forgetful") != NULL;
  const int level = with_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  if (strcmp(argv[1], "inherited_setting") == 0 && argc > 2) {
    MPI_T_cvar_write(eager_limit(), &(unsigned long long){strtoull(argv[2], NULL, 10)});
    argv[2] = NULL;
  }
  MPI_Init_thread(&argc, &argv, level, &(int){0});
  arguments = argv;
  MPI_Comm_get_parent(&parent);
  run_story(stories, argv[1]);
  MPI_Finalize();
}
