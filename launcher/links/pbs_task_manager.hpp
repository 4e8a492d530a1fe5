#pragma once

#include <string>
#include <vector>

namespace minimpi::launcher {

// The task manager (TM) of PBS and Torque, through the site's own library. It has the daemon on a
// node of the job start a process there, which PBS then accounts for and cleans up.
// Failures throw Fault::system.
class PbsTaskManager {
 public:
  // `folder` is where PBS is installed; empty if that is not known.
  explicit PbsTaskManager(const std::string& folder);
  PbsTaskManager(const PbsTaskManager&) = delete;
  PbsTaskManager& operator=(const PbsTaskManager&) = delete;
  ~PbsTaskManager();

  // Runs a task to its end, and returns its exit code. `node` counts the lines of PBS_NODEFILE from
  // 0. The task gets the variables that the job was submitted with, and `variable`, a NAME=value.
  // It has no input, and its output goes to the job's files.
  int run(int node, std::vector<std::string> arguments, std::string variable) const;

 private:
  template <class... Arguments>
  void call(const char* function, Arguments... arguments) const;
  void await(int event) const;

  void* library_;
};

}  // namespace minimpi::launcher
