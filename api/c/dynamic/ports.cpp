// Ports and their published names, and connecting groups through them.

#include <map>

#include "api/c/dynamic/dynamic.hpp"
#include "api/c/entry.hpp"
#include "dynamic/port.hpp"
#include "runtime/os/text.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

using Action = spawn::Request::Action;

// A call that waits at a port shares it, in case another thread closes it.
auto& open_ports() {
  return lasting(
      [] { return std::map<std::string, std::shared_ptr<dynamic::Port>, std::less<>>(); });
}

auto find_port(const char* name) {
  const auto found = open_ports().find(to_text(name, "the port's name"));
  if (found == open_ports().end()) reject(MPI_ERR_PORT, "this process has no such port open");
  return found;
}

void open_port(char* name) {
  out(name, "the port's name");
  const auto port = std::make_shared<dynamic::Port>(
      running_runtime(), dynamic::Port::Reach::any_host, dynamic::Port::Shortage::delays_callers);
  open_ports().emplace(port->name(), port);
  write_text(port->name(), name, MPI_MAX_PORT_NAME);
}

void close_port(const char* name) {
  const auto port = find_port(name);
  port->second->interrupter()("the port was closed");
  open_ports().erase(port);
}

Clock::time_point connect_deadline(const Info& hints) {
  std::uint64_t seconds = process.runtime->settings().integer("connect.timeout");
  if (const auto text = value_of(hints, "timeout")) {
    const int given = parse_integer(*text).value_or(-1);
    if (given < 0) reject(MPI_ERR_INFO_VALUE, "the timeout '{}' is no number of seconds", *text);
    seconds = given;
  }
  return seconds == 0 || seconds > INT_MAX ? kNever : Clock::now() + std::chrono::seconds(seconds);
}

Ref<Comm> accept_group(const char* name, MPI_Info info, int root, MPI_Comm comm) {
  Comm& local = to_intracomm(comm);
  return meet_failing_as(MPI_ERR_PORT, local, to_root(root, local), [&] {
    to_hints(info);
    const std::shared_ptr<dynamic::Port> port = find_port(name)->second;
    return port->accept(local.peers);
  });
}

Ref<Comm> connect_group(const char* name, MPI_Info info, int root, MPI_Comm comm) {
  Comm& local = to_intracomm(comm);
  return meet_failing_as(MPI_ERR_PORT, local, to_root(root, local), [&] {
    return dynamic::call_port(*process.runtime, local.peers, to_text(name, "the port's name"),
                              connect_deadline(to_hints(info)));
  });
}

Ref<Comm> join_process(int socket) {
  Runtime& runtime = running_runtime();
  Comm self(runtime.world().view(std::array{runtime.world().rank()}, fresh_context()));
  if (process.self != nullptr) self.errhandler = process.self->errhandler;
  return meet_group(self, 0,
                    [&] { return dynamic::call_through_socket(runtime, self.peers, socket); });
}

std::string ask_name_service(Action action, const char* service, MPI_Info info, const char* port) {
  to_hints(info);
  const spawn::Request request{action, std::string(to_text(port, "the port's name")),
                               std::string(to_text(service, "the service's name"))};
  if (action == Action::publish &&
      (request.port.empty() || request.port.size() >= MPI_MAX_PORT_NAME)) {
    reject(MPI_ERR_PORT, "a port's name has 1 to {} characters", MPI_MAX_PORT_NAME - 1);
  }
  spawn::Answer answer = ask_launcher(request);
  if (!answer.problem.empty()) {
    throw Rejection(action == Action::look_up ? MPI_ERR_NAME : MPI_ERR_SERVICE, answer.problem);
  }
  return std::move(answer.port);
}

}  // namespace

void close_all_ports() { open_ports().clear(); }

MINIMPI_ENTRY(MPI_Open_port, (MPI_Info info, char* port_name), kNoComm, to_hints(info),
              open_port(port_name))
MINIMPI_ENTRY(MPI_Close_port, (const char* port_name), kNoComm, close_port(port_name))
MINIMPI_ENTRY(MPI_Comm_accept,
              (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm),
              comm, produce(newcomm, [&] { return accept_group(port_name, info, root, comm); }))
MINIMPI_ENTRY(MPI_Comm_connect,
              (const char* port_name, MPI_Info info, int root, MPI_Comm comm, MPI_Comm* newcomm),
              comm, produce(newcomm, [&] { return connect_group(port_name, info, root, comm); }))
MINIMPI_ENTRY(MPI_Comm_join, (int fd, MPI_Comm* intercomm), kNoComm,
              produce(intercomm, [&] { return join_process(fd); }))

MINIMPI_ENTRY(MPI_Publish_name, (const char* service_name, MPI_Info info, const char* port_name),
              kNoComm, ask_name_service(Action::publish, service_name, info, port_name))
MINIMPI_ENTRY(MPI_Unpublish_name, (const char* service_name, MPI_Info info, const char* port_name),
              kNoComm, ask_name_service(Action::unpublish, service_name, info, port_name))
MINIMPI_ENTRY(MPI_Lookup_name, (const char* service_name, MPI_Info info, char* port_name), kNoComm,
              write_text(ask_name_service(Action::look_up, service_name, info, ""), port_name,
                         MPI_MAX_PORT_NAME))

}  // namespace minimpi::c
