#pragma once

#include <map>

#include "runtime/net/authenticated_listener.hpp"
#include "runtime/spawn/request.hpp"

namespace minimpi::spawn {

// Publishes the names of ports on this host, for processes of the same user.
//
// A published name is a Unix socket with no file, which tells each caller the port. So there is no
// server to start, and a name cannot outlive its job. Each name has two sockets: one for the family
// of jobs that published it, and one for all jobs, unless another family has taken that. So two
// runs of one program keep out of each other's way.
class NameService {
 public:
  NameService(EventLoop& loop, std::string family) : loop_(loop), family_(std::move(family)) {}

  Answer publish(const std::string& service, const std::string& port);
  Answer unpublish(const std::string& service, const std::string& port);
  void look_up(const std::string& service, const OnAnswer& answer);

 private:
  struct Publication {
    std::string port;
    std::unique_ptr<AuthenticatedListener> for_family;
    std::unique_ptr<AuthenticatedListener> for_all;
  };

  EventLoop& loop_;
  std::string family_;
  std::map<std::string, Publication> published_;
};

}  // namespace minimpi::spawn
