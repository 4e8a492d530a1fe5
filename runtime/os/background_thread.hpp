#pragma once

#include <functional>
#include <thread>

namespace minimpi::os {

// A thread of the library's own. It takes no signals, and is joined when it is destroyed.
class BackgroundThread {
 public:
  BackgroundThread(const char* name, std::function<void()> body);

  // How many are running in this process. Any other thread is the program's.
  static std::size_t count();

 private:
  std::jthread thread_;
};

}  // namespace minimpi::os
