#pragma once

// What stands in for ssh under PBS. An agent's link is its standard input and output, and a task of
// PBS has neither. So the task calls back over TCP, and the two ends tunnel the link:
//
//   minirun - shell - - - - - - - PBS - - - - - - > task
//             shell <== authenticated, with TLS == task - agent
//
// The call is proved by a secret that serves only once, and that the task finds in its environment.
// That is why the shell uses PBS's library: `pbs_tmrsh` and `pbsdsh` could pass it only in a
// command line, which every user of the host can read.

#include <span>
#include <string>
#include <vector>

#include "runtime/settings/settings.hpp"

namespace minimpi::launcher {

inline constexpr std::string_view kPbsShellOption = "--serve-as-pbs-shell";
inline constexpr std::string_view kPbsTaskOption = "--serve-as-pbs-task";

// The command that runs the words after it on a node of the job. For `node` and `pbs_folder`, see
// PbsTaskManager.
std::vector<std::string> pbs_shell_command(int node, const std::string& pbs_folder,
                                           const Settings& settings);

// These take the words after their option, and return the exit code of the program in them.
int serve_as_pbs_shell(std::span<const std::string> words);
int serve_as_pbs_task(std::span<const std::string> words);

}  // namespace minimpi::launcher
