#pragma once

#include <minimpi/request.hpp>
#include <mutex>

#include "api/cpp/pending.hpp"

namespace minimpi::embed {

// What is behind the request of a Pending. Once the Group has been destroyed, it keeps only the
// outcome, so that a request that is never freed does not keep its member from leaving.
class RequestState : public Hook<RequestState> {
 public:
  // Make it under the member's lock. If this throws, the operation has been cancelled.
  static std::unique_ptr<RequestState> make(std::shared_ptr<GroupState> group,
                                            std::unique_ptr<Pending> pending);
  ~RequestState();

  // Runs `action` under the member's lock. Returns false instead if only the outcome is left.
  bool use(const std::function<void(GroupState&, Pending&)>& action);
  std::exception_ptr error();
  Status status();

  // For the Group, under the lock, once it has ended its operations and taken this off its list.
  void release_group();

 private:
  std::shared_ptr<GroupState> shared_group();

  std::mutex mutex_;  // for `group_`, without which there is no member's lock to take
  std::shared_ptr<GroupState> group_;
  std::unique_ptr<Pending> pending_;
  int users_ = 0;  // threads in use(), which may have let go of the lock
  std::exception_ptr error_;
  Status status_;
};

}  // namespace minimpi::embed
