#pragma once

#include <condition_variable>
#include <minimpi/group.hpp>
#include <mutex>
#include <thread>

namespace minimpi::embed {

// Blocking work on a thread of its own, which is how ijoin() and iregroup() do not block. They wait
// for sockets and name servers, and for runtimes that do not exist yet, so no engine can drive
// them.
class BackgroundCall {
 public:
  using Work = std::function<std::shared_ptr<GroupState>(const std::stop_token&)>;

  // `previous` is the group that the result is to replace, if any.
  BackgroundCall(std::shared_ptr<GroupState> previous, Work work, const std::stop_token& stop);
  ~BackgroundCall();

  bool done() const;
  // Returns how it has failed, if it has.
  std::exception_ptr wait() const;
  std::exception_ptr wait_unless_interrupted();
  void cancel();
  void when_done(std::function<void()> callback);
  Group take_result();

 private:
  struct Stopper {
    std::stop_source source;
    void operator()() { source.request_stop(); }
  };

  void run(Work& work);

  std::stop_source stop_;
  std::stop_callback<Stopper> on_stop_;
  mutable std::mutex mutex_;
  mutable std::condition_variable ended_;
  bool done_ = false;
  std::shared_ptr<GroupState> previous_;
  std::shared_ptr<GroupState> result_;
  std::exception_ptr error_;
  std::function<void()> callback_;
  std::thread thread_;
};

// The request's result is the work's group, in place of `previous`.
Request<Group> start_in_background(std::shared_ptr<GroupState> previous, BackgroundCall::Work work,
                                   const std::stop_token& stop);

}  // namespace minimpi::embed
