// An HTTP service whose replicas add up their statistics. Any of them may die, freeze, restart or
// be cut off, and more may come at any time. Usage: replicas PORT LISTEN [CONTACT]..., with
// MASTER_SECRET set if they are on several hosts. GET /stats answers for all the living replicas,
// and any other request counts as a hit.
// ranks: 0

#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/ip/tcp.hpp>
#include <asio/read_until.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/write.hpp>
#include <cstdio>
#include <ctime>
#include <minimpi/asio.hpp>

namespace {

using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;

// One thread runs the whole service, so nothing here needs a lock.
struct Statistics {
  long own_hits = 0;
  long all_hits = 0;
  int replicas = 0;
  std::time_t since = std::time(nullptr);  // when the service began; newcomers are handed it
};

awaitable<void> answer(tcp::socket socket, Statistics& statistics) {
  constexpr std::size_t kLongestRequest = 8192;
  std::string request;
  co_await asio::async_read_until(socket, asio::dynamic_buffer(request, kLongestRequest),
                                  "\r\n\r\n", use_awaitable);
  std::string response = "HTTP/1.0 200 OK\r\n\r\n";
  if (request.starts_with("GET /stats ")) {
    response += "{\"replicas\": " + std::to_string(statistics.replicas) +
                ", \"hits\": " + std::to_string(statistics.all_hits) +
                ", \"since\": " + std::to_string(statistics.since) + "}\n";
  } else {
    ++statistics.own_hits;
    response += "hello\n";
  }
  co_await asio::async_write(socket, asio::buffer(response), use_awaitable);
}

awaitable<void> serve(tcp::acceptor& acceptor, Statistics& statistics) {
  while (true) {
    tcp::socket socket = co_await acceptor.async_accept(use_awaitable);
    asio::co_spawn(acceptor.get_executor(), answer(std::move(socket), statistics), asio::detached);
  }
}

// Each round drops the dead and admits newcomers, while the loop goes on serving requests.
awaitable<void> aggregate(minimpi::Options options, Statistics& statistics) {
  asio::steady_timer pause(co_await asio::this_coro::executor);
  auto group = co_await minimpi::async(minimpi::ijoin(options), use_awaitable);
  while (true) {
    group.take_state(statistics.since);
    try {
      statistics.all_hits = co_await minimpi::async(
          group.iallreduce_value(statistics.own_hits, minimpi::sum), use_awaitable);
      statistics.replicas = group.size();
    } catch (const std::system_error& error) {
      std::printf("%s\n", error.what());
    }
    pause.expires_after(std::chrono::milliseconds(100));
    co_await pause.async_wait(use_awaitable);
    try {
      group = co_await minimpi::async(group.iregroup(statistics.since, {}), use_awaitable);
    } catch (const std::system_error&) {  // It has looked for the others for a minute.
      if (options.listen.empty()) throw;
    }
  }
}

void end_on_failure(const std::exception_ptr& error) {
  if (error) std::rethrow_exception(error);
}

}  // namespace

int main(int argc, char** argv) try {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  const auto port = static_cast<std::uint16_t>(argc > 1 ? std::stoi(argv[1]) : 0);
  Statistics statistics;
  asio::io_context loop;
  tcp::acceptor acceptor(loop, {asio::ip::address_v4::loopback(), port});
  // A replica that is frozen for this long is left behind by a majority, and comes back later.
  minimpi::Options options{.timeout = std::chrono::seconds(10)};
  if (const char* secret = std::getenv("MASTER_SECRET")) options.secret = secret;
  if (argc > 2) options.listen = argv[2];
  if (argc > 3) options.contacts.assign(argv + 3, argv + argc);
  std::printf("serving http://127.0.0.1:%d/\n", acceptor.local_endpoint().port());

  asio::co_spawn(loop, serve(acceptor, statistics), end_on_failure);
  asio::co_spawn(loop, aggregate(options, statistics), end_on_failure);
  loop.run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "replicas: %s\n", error.what());
  return 1;
}
