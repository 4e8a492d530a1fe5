#include "launcher/links/pbs_task_manager.hpp"

#include <dlfcn.h>

#include <array>

#include "runtime/error.hpp"

namespace minimpi::launcher {
namespace {

// `struct tm_roots`, which is the same in PBS and Torque. With it here, building needs neither.
struct TaskRoots {
  unsigned own_task;
  unsigned parent_task;
  int node_count;
  int task_count;
  int pool;
  unsigned* tasks;
};

void* load_task_library(const std::string& folder) {
  std::vector<std::string> places;
  if (!folder.empty()) places = {folder + "/lib/", folder + "/lib64/"};
  places.emplace_back();  // wherever the loader looks
  std::string problems;
  for (const std::string& place : places) {
    for (const char* name : {"libpbs.so.0", "libtorque.so.2"}) {
      if (void* library = ::dlopen((place + name).c_str(), RTLD_LAZY)) return library;
      problems += fmt::format("\n  {}", ::dlerror());
    }
  }
  fail(Fault::system,
       "cannot load PBS's library; add its folder to LD_LIBRARY_PATH, or use --launcher ssh{}",
       problems);
}

void check_task_call(int error, std::string_view what) {
  if (error == 0) return;
  fail(Fault::system, "PBS answers {} with error {}; --launcher ssh does without it", what, error);
}

}  // namespace

template <class... Arguments>
void PbsTaskManager::call(const char* function, Arguments... arguments) const {
  void* const address = ::dlsym(library_, function);
  if (address == nullptr) fail(Fault::system, "{}", ::dlerror());
  check_task_call(reinterpret_cast<int (*)(Arguments...)>(address)(arguments...), function);
}

PbsTaskManager::PbsTaskManager(const std::string& folder) : library_(load_task_library(folder)) {
  TaskRoots roots{};
  call("tm_init", static_cast<void*>(nullptr), &roots);
}

PbsTaskManager::~PbsTaskManager() {
  if (void* finalize = ::dlsym(library_, "tm_finalize")) reinterpret_cast<int (*)()>(finalize)();
}

int PbsTaskManager::run(int node, std::vector<std::string> arguments, std::string variable) const {
  int* nodes = nullptr;
  int node_count = 0;
  call("tm_nodeinfo", &nodes, &node_count);
  if (node < 0 || node >= node_count) {
    fail(Fault::system, "PBS_NODEFILE has more lines than the {} that PBS knows", node_count);
  }
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::array<char*, 2> variables = {variable.data(), nullptr};

  unsigned task = 0;
  int event = 0;
  call("tm_spawn", static_cast<int>(arguments.size()), words.data(), variables.data(), nodes[node],
       &task, &event);
  await(event);
  int status = 0;
  call("tm_obit", task, &status, &event);
  await(event);
  // Beyond these, each system has its own numbers for signals and for tasks that did not start.
  return status >= 0 && status <= UINT8_MAX ? status : UINT8_MAX;
}

// A request's results are filled in when its event comes. Polling may also return without one.
void PbsTaskManager::await(int event) const {
  for (int arrived = 0; arrived != event;) {
    int error = 0;
    call("tm_poll", /*any event*/ 0, &arrived, /*wait*/ 1, &error);
    check_task_call(error, "the request for a task");
  }
}

}  // namespace minimpi::launcher
