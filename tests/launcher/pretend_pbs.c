// Stands in for the library of PBS or Torque, and for their daemons. As there:
// - a node is a line of the job's node file, and only the job's first host has that file;
// - a caller must be a task of the job, with the cookie and the node's number that it was given;
// - a task gets a session of its own, the home folder, no input, the job's output file, and the
//   variables of the job and of the request, but none of the caller's;
// - a program that cannot be run is a task that exits with 254;
// - results come only with tm_poll, which may return without any.
// The job is the folder $PBS_O_WORKDIR. A host whose name starts with "down" starts nothing.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSystemError = 17000, kNotFound = 17006, kBadEnvironment = 17005, kBadInit = 17007 };
enum { kMostNodes = 64, kLongestLine = 512 };

static char hosts[kMostNodes][kLongestLine];
static int nodes[kMostNodes];
static int node_count;
static int polls;
// The one request that may be open.
static struct {
  int event;
  int error;
  pid_t task;
  unsigned* task_result;
  int* status_result;
} request;

static const char* variable(const char* name) {
  const char* value = getenv(name);
  return value != NULL ? value : "";
}

static char* assignment(const char* name, const char* value) {
  char* text = NULL;
  return asprintf(&text, "%s=%s", name, value) < 0 ? NULL : text;
}

int tm_init(void* info, void* roots) {
  (void)info, (void)roots;
  char path[kLongestLine];
  snprintf(path, sizeof path, "%s/%s", variable("PBS_O_WORKDIR"), variable("PBS_JOBID"));
  FILE* file = fopen(path, "r");
  if (file == NULL) return kBadEnvironment;
  for (; node_count < kMostNodes && fscanf(file, "%511s", hosts[node_count]) == 1; ++node_count) {
    nodes[node_count] = node_count;
  }
  fclose(file);
  const long own_node = strtol(variable("PBS_NODENUM"), NULL, 10);
  const int is_task = strcmp(variable("PBS_JOBCOOKIE"), "C00C1E") == 0 &&
                      strcmp(hosts[own_node], variable("HOSTNAME")) == 0;
  return is_task ? 0 : kBadEnvironment;
}

int tm_nodeinfo(int** list, int* count) {
  *list = nodes;
  *count = node_count;
  return node_count != 0 ? 0 : kBadInit;
}

static _Noreturn void become_task(char** arguments, char** requested, int node) {
  char number[16];
  snprintf(number, sizeof number, "%d", node);
  char* variables[32] = {"PATH=/usr/bin:/bin", "STARTED_BY=tm_spawn",
                         assignment("HOSTNAME", hosts[node]), assignment("PBS_NODENUM", number)};
  int count = 4;
  const char* const kept[] = {"PBS_O_WORKDIR", "PBS_JOBID", "PBS_JOBCOOKIE", "SSH_CONNECTION",
                              "TEST_JOB"};
  for (size_t i = 0; i < sizeof kept / sizeof *kept; ++i) {
    variables[count++] = assignment(kept[i], variable(kept[i]));
  }
  while (*requested != NULL && count < 31) variables[count++] = *requested++;
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  setsid();
  if (chdir(variable("PBS_O_WORKDIR")) != 0) _exit(254);
  const int output = open("job_output", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), 0);
  dup2(output, 1);
  dup2(output, 2);
  if (strcmp(hosts[node], "bare") != 0 && chdir("/") == 0) {  // "bare" has nothing installed
    execve(arguments[0], arguments, variables);
  }
  _exit(254);
}

int tm_spawn(int count, char** arguments, char** variables, int node, unsigned* task, int* event) {
  if (node_count == 0) return kBadInit;
  if (count <= 0 || arguments[count] != NULL) return kNotFound;
  request.error = strncmp(hosts[node], "down", 4) == 0 ? kSystemError : 0;
  if (request.error == 0 && (request.task = fork()) == 0) become_task(arguments, variables, node);
  request.task_result = task;
  *event = ++request.event;
  return 0;
}

int tm_obit(unsigned task, int* status, int* event) {
  if (task == 0 || task != (unsigned)request.task) return kNotFound;
  request.status_result = status;
  *event = ++request.event;
  return 0;
}

int tm_poll(int wanted, int* event, int waits, int* error) {
  (void)wanted, (void)waits;
  *event = 0;
  if (++polls % 2 == 1) return 0;
  if (request.status_result != NULL) {
    int status = 0;
    waitpid(request.task, &status, 0);
    *request.status_result = WIFSIGNALED(status) ? 0x100 + WTERMSIG(status) : WEXITSTATUS(status);
  } else {
    *request.task_result = (unsigned)request.task;
  }
  *event = request.event;
  *error = request.error;
  return 0;
}

int tm_finalize(void) { return 0; }
