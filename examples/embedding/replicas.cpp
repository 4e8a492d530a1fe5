// An HTTP service whose replicas add up their statistics, and ride out the loss of any of them.
// Usage: replicas [PORT], with MASTER_ADDR, MASTER_PORT, RANK and WORLD_SIZE set.
// GET /stats answers for all the living replicas, and any other request counts as a hit.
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
};

awaitable<void> answer(tcp::socket socket, Statistics& statistics) {
  constexpr std::size_t kLongestRequest = 8192;
  std::string request;
  co_await asio::async_read_until(socket, asio::dynamic_buffer(request, kLongestRequest),
                                  "\r\n\r\n", use_awaitable);
  std::string response = "HTTP/1.0 200 OK\r\n\r\n";
  if (request.starts_with("GET /stats ")) {
    response += "{\"replicas\": " + std::to_string(statistics.replicas) +
                ", \"hits\": " + std::to_string(statistics.all_hits) + "}\n";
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

awaitable<void> aggregate(minimpi::Group& group, Statistics& statistics) {
  asio::steady_timer pause(co_await asio::this_coro::executor);
  const int replicas_at_first = group.size();
  for (int failures = 0;;) {
    try {
      long hits = statistics.own_hits;
      co_await minimpi::async(group.iallreduce(hits, minimpi::sum), use_awaitable);
      statistics.all_hits = hits;
      statistics.replicas = group.size();
      failures = 0;
      pause.expires_after(std::chrono::milliseconds(100));
      co_await pause.async_wait(use_awaitable);
      continue;
    } catch (const std::system_error& error) {
      // Each loss of a replica may fail a try or two. More in a row is an error that will last.
      if (++failures > 3 * replicas_at_first) throw;
      std::printf("%s\n", error.what());
    }
    group = co_await minimpi::async(group.ishrink(), use_awaitable);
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
  // A replica that is frozen for this long is left behind by a majority. The group is declared
  // after the loop, so that it cancels its requests while the loop is still there.
  minimpi::Group group = minimpi::join({.timeout = std::chrono::seconds(10)});
  std::printf("serving http://127.0.0.1:%d/\n", acceptor.local_endpoint().port());

  asio::co_spawn(loop, serve(acceptor, statistics), end_on_failure);
  asio::co_spawn(loop, aggregate(group, statistics), end_on_failure);
  loop.run();
} catch (const std::exception& error) {
  std::fprintf(stderr, "replicas: %s\n", error.what());
  return 1;
}
