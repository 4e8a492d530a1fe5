#pragma once

#include <string>

#include "runtime/bootstrap/control.hpp"
#include "runtime/observe/reports.hpp"

namespace minimpi::diagnosis {

// How a rank hears minirun's questions about what it waits for, and answers them. Any thread may
// use it.
class ReportChannel {
 public:
  // The latest one.
  virtual Question question() const = 0;
  virtual void report(control::Kind kind, const std::string& body) = 0;
  // A signal handler may call this.
  virtual void report_signal(const SignalReport& report) const = 0;

 protected:
  ~ReportChannel() = default;
};

}  // namespace minimpi::diagnosis
