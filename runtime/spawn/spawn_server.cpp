#include "runtime/spawn/spawn_server.hpp"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "runtime/bootstrap/fields.hpp"
#include "runtime/os/channels.hpp"

namespace minimpi::spawn {

Order read_order(int socket) {
  const auto read = [&](std::size_t size) {
    std::string bytes(size, '\0');
    for (std::size_t done = 0; done < size;) {
      const std::size_t count = os::read_some(socket, bytes.data() + done, size - done);
      if (count == 0) fail(Fault::protocol, "{} is for MPI_Comm_spawn alone", kServeSpawnOption);
      done += count;
    }
    return bytes;
  };
  const auto size = control::unpack<std::size_t>(read(sizeof(std::int64_t)));
  return control::unpack<Order>(read(std::min(size, control::kMaxBody)));
}

SpawnServer::SpawnServer(EventLoop& loop, std::string minirun, Order own, int size,
                         Handlers handlers)
    : loop_(loop),
      minirun_(std::move(minirun)),
      own_(std::move(own)),
      first_free_slot_(own_.first_slot + size),
      handlers_(std::move(handlers)),
      names_(loop, own_.family) {}

void SpawnServer::serve(const Request& request, const OnAnswer& answer) try {
  switch (request.action) {
    case Request::Action::start:
      return start(request, answer);
    case Request::Action::adopt:
      adopt(request.port);
      return answer({});
    case Request::Action::abandon:
      abandon(request.port);
      return answer({});
    case Request::Action::publish:
      return answer(names_.publish(request.service, request.port));
    case Request::Action::unpublish:
      return answer(names_.unpublish(request.service, request.port));
    case Request::Action::look_up:
      return names_.look_up(request.service, answer);
  }
} catch (const Error& error) {
  answer({error.what()});
}

void SpawnServer::start(const Request& request, const OnAnswer& answer) {
  Job job;
  job.number = ++started_;
  job.port = request.port;
  job.on_started = answer;
  for (const Program& program : request.programs) job.size += program.count;
  // It takes the first run of slots that no running job has.
  job.first_slot = first_free_slot_;
  auto next = jobs_.begin();
  for (; next != jobs_.end() && next->first_slot < job.first_slot + job.size; ++next) {
    job.first_slot = next->first_slot + next->size;
  }

  os::Ends link = os::make_socket_pair();
  job.watch = Watch(loop_, os::duplicate(link.near.get()));
  job.link.emplace(AuthenticatedSocket{std::move(link.near)});
  os::Command command{{minirun_, kServeSpawnOption}, os::Environment::inherited()};
  command.stdio[0] = link.far.get();
  command.group = ::getpgrp();  // so that the terminal stops and interrupts its ranks too
  const os::Spawned spawned = handlers_.start(job.number, command);
  if (spawned.pid == 0) fail(Fault::system, "{}", spawned.problem);
  link.far.reset();
  job.minirun = spawned.pid;
  Order order{own_.options, own_.family, job.first_slot, own_.settings, request};
  order.settings.insert(order.settings.end(), request.settings.begin(), request.settings.end());
  os::send_all(job.link->descriptor(), control::pack(control::pack(order)));
  listen_to(jobs_.insert(next, std::move(job)));
}

void SpawnServer::adopt(const std::string& port) {
  const auto job = std::ranges::find(jobs_, port, &Job::port);
  if (job == jobs_.end()) return;
  job->state = Job::State::adopted;
  if (!job->link) return conclude(job);
  std::exchange(job->on_started, {})({});
  report_if_failing(*job);
}

void SpawnServer::abandon(const std::string& port) {
  const auto job = std::ranges::find(jobs_, port, &Job::port);
  if (job == jobs_.end()) return;
  job->state = Job::State::abandoned;
  if (!job->link) return conclude(job);
  job->link->send({control::Kind::end, 0, control::pack(0)});
}

void SpawnServer::listen_to(Jobs::iterator job) {
  while (const std::optional<control::Message> message = job->link->try_receive()) {
    if (message->kind == control::Kind::done) {
      std::tie(job->verdict.exit_code, job->verdict.description) =
          control::unpack<int, std::string>(message->body);
      job->verdict.is_late = !job->is_failing;
    } else if (message->kind != control::Kind::abort) {
      handlers_.answered(job->number, *message);
    } else {
      job->is_failing = true;
      job->verdict.follows_a_death = control::unpack<bool>(message->body);
      report_if_failing(*job);
    }
  }
  if (!job->link->ended()) return job->watch.when_readable([this, job] { listen_to(job); });
  job->link.reset();
  job->watch.close();
  handlers_.ended(job->number, job->minirun);
  if (job->on_started) {
    const std::string& why = job->verdict.description;
    std::exchange(job->on_started, {})({why.empty() ? "it ended without calling MPI_Init" : why});
  }
  // Its parents may have met it just before, so their word is awaited.
  if (job->state != Job::State::starting) return conclude(job);
  handlers_.changed();
}

void SpawnServer::report_if_failing(const Job& job) const {
  if (job.state == Job::State::adopted && job.is_failing && !job.verdict.follows_a_death) {
    handlers_.failing(job.number);
  }
}

void SpawnServer::conclude(Jobs::iterator job) {
  const int number = job->number;
  const bool has_failed = job->state == Job::State::adopted && job->verdict.exit_code != 0;
  Failure failure = std::move(job->verdict);
  jobs_.erase(job);
  failure.description =
      fmt::format("spawned job {}{}{}", number, failure.description.empty() ? " has failed" : ": ",
                  failure.description);
  if (has_failed) handlers_.failed(number, failure);
  handlers_.changed();
}

void SpawnServer::send(int job, const control::Message& message) {
  const auto found = std::ranges::find(jobs_, job, &Job::number);
  if (found != jobs_.end() && found->link) found->link->send(message);
}

void SpawnServer::send_to_all(const control::Message& message) {
  for (Job& job : jobs_) {
    if (job.link) job.link->send(message);
  }
}

bool SpawnServer::has_running_jobs() const {
  return std::ranges::any_of(jobs_, [](const Job& job) { return job.link.has_value(); });
}

}  // namespace minimpi::spawn
