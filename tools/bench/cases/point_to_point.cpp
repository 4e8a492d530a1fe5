// Three sets for two ranks. "p2p" is the classic list. "traffic" keeps tuning honest with the
// sizes, directions and memory accesses of real programs. "edges" sits on both sides of each size
// at which minimpi changes its method.

#include <utility>

#include "../bench.hpp"

namespace bench {
namespace {

constexpr int control_tag = 30000;

void send_bytes(const Batch& batch, const void* data, std::size_t bytes, int tag = 0) {
  MPI_Send(data, static_cast<int>(bytes), MPI_BYTE, 1 - batch.rank, tag, MPI_COMM_WORLD);
}

void receive_bytes(const Batch& batch, void* data, std::size_t bytes, int tag = 0) {
  MPI_Recv(data, static_cast<int>(bytes), MPI_BYTE, 1 - batch.rank, tag, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
}

// An empty message that tells the other rank to go on.
void signal_from(int sender, const Batch& batch) {
  if (batch.rank == sender) {
    send_bytes(batch, nullptr, 0, control_tag);
  } else {
    receive_bytes(batch, nullptr, 0, control_tag);
  }
}

// Rank 0 starts sending, or rank 1 receiving, a message for each request.
void start_all(const Batch& batch, unsigned char* data, std::size_t bytes,
               std::vector<MPI_Request>& requests, bool distinct_tags) {
  const int count = static_cast<int>(bytes);
  for (std::size_t i = 0; i < requests.size(); ++i, data += bytes) {
    const int tag = distinct_tags ? static_cast<int>(i) : 0;
    if (batch.rank == 0) {
      MPI_Isend(data, count, MPI_BYTE, 1, tag, MPI_COMM_WORLD, &requests[i]);
    } else {
      MPI_Irecv(data, count, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &requests[i]);
    }
  }
}

void wait_for_all(std::vector<MPI_Request>& requests) {
  MPI_Waitall(static_cast<int>(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
}

// Differs between the ranks until rank 0's has been delivered.
unsigned char* own_pattern(Batch& batch, std::size_t bytes, std::size_t misalignment = 0) {
  unsigned char* data = batch.buffer(bytes + misalignment) + misalignment;
  fill(data, bytes, batch.seed + batch.rank);
  return data;
}

// Each rank sends back the buffer that it has just received. The time is one way.
void ping_pong(Batch& batch, std::size_t bytes, std::size_t misalignment) {
  unsigned char* data = own_pattern(batch, bytes, misalignment);
  unsigned char returns = 0;  // rank 1 counts them in the last byte, so that both ways are checked
  batch.time(
      [&] {
        ++returns;
        if (batch.rank == 0) send_bytes(batch, data, bytes);
        receive_bytes(batch, data, bytes);
        if (batch.rank == 0) return;
        ++data[bytes - 1];
        send_bytes(batch, data, bytes);
      },
      2);
  data[bytes - 1] -= returns;
  batch.check(holds(data, bytes, batch.seed));
}

// 64 messages in flight one way, each with its own buffer, then an acknowledgement.
void window(Batch& batch, std::size_t bytes) {
  constexpr int width = 64;
  unsigned char* data = own_pattern(batch, width * bytes);
  std::vector<MPI_Request> requests(width);
  batch.time(
      [&] {
        start_all(batch, data, bytes, requests, false);
        wait_for_all(requests);
        signal_from(1, batch);
      },
      width);
  batch.check(holds(data, width * bytes, batch.seed));
}

// Rank `early` queues 2,000 receives or sends, and the other rank meets them last first.
void deep_matching(Batch& batch, int early) {
  constexpr int depth = 2000;
  constexpr std::size_t bytes = 8;
  unsigned char* data = own_pattern(batch, depth * bytes);
  std::vector<MPI_Request> requests(depth);
  batch.time(
      [&] {
        if (batch.rank == early) {
          start_all(batch, data, bytes, requests, true);
          signal_from(early, batch);
          wait_for_all(requests);
        } else {
          signal_from(early, batch);
          for (int tag = depth - 1; tag >= 0; --tag) {
            if (batch.rank == 0) send_bytes(batch, data + tag * bytes, bytes, tag);
            if (batch.rank == 1) receive_bytes(batch, data + tag * bytes, bytes, tag);
          }
        }
        signal_from(1, batch);
      },
      depth);
  batch.check(holds(data, depth * bytes, batch.seed));
}

// Both ranks send at once, and pass on what they received last.
void exchange(Batch& batch, std::size_t bytes) {
  unsigned char* out = own_pattern(batch, bytes);
  unsigned char* in = batch.buffer(bytes);
  const int count = static_cast<int>(bytes);
  const int peer = 1 - batch.rank;
  int author = batch.rank;
  batch.time([&] {
    MPI_Sendrecv(out, count, MPI_BYTE, peer, 0, in, count, MPI_BYTE, peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    std::swap(out, in);
    author = 1 - author;
  });
  batch.check(holds(out, bytes, batch.seed + author) && holds(in, bytes, batch.seed + 1 - author));
}

// Blocking sends of one unchanged buffer, with nothing coming back.
void stream(Batch& batch, std::size_t bytes) {
  unsigned char* data = own_pattern(batch, bytes);
  batch.time([&] {
    if (batch.rank == 0) send_bytes(batch, data, bytes);
    if (batch.rank == 1) receive_bytes(batch, data, bytes);
  });
  batch.check(holds(data, bytes, batch.seed));
}

// The sender writes every byte just before, and the receiver reads every byte just after.
void fresh(Batch& batch, std::size_t bytes, int directions, std::size_t misalignment = 0) {
  unsigned char* out = batch.buffer(bytes + misalignment) + misalignment;
  unsigned char* in = batch.buffer(bytes + 3 * misalignment) + 3 * misalignment;
  std::uint64_t seed = batch.seed;
  bool right = true;
  batch.time(
      [&] {
        for (int sender = 0; sender < directions; ++sender, ++seed) {
          if (batch.rank == sender) {
            fill(out, bytes, seed);
            send_bytes(batch, out, bytes);
          } else {
            receive_bytes(batch, in, bytes);
            right &= holds(in, bytes, seed);
          }
        }
      },
      directions);
  batch.check(right);
}

const Topic point_to_point{[](Cases& cases) {
  if (cases.ranks != 2) return;
  const auto family = [&](const std::string& name, const std::vector<std::size_t>& sizes,
                          void (*run)(Batch&, std::size_t)) {
    for (const std::size_t bytes : sizes) {
      cases.add(name + "/" + size_name(bytes), [=](Batch& batch) { run(batch, bytes); });
    }
  };
  family("p2p/pingpong",
         {8, 64, 512, 4 * KiB, 16 * KiB, 64 * KiB, 256 * KiB, MiB, 4 * MiB, 16 * MiB},
         [](Batch& batch, std::size_t bytes) { ping_pong(batch, bytes, 0); });
  family("p2p/window", {8, KiB, 64 * KiB}, window);
  cases.add("p2p/matching/posted", [](Batch& batch) { deep_matching(batch, 1); });
  cases.add("p2p/matching/unexpected", [](Batch& batch) { deep_matching(batch, 0); });

  family("traffic/odd", {1, 100, 3001, 50001, 777777},
         [](Batch& batch, std::size_t bytes) { ping_pong(batch, bytes, 3); });
  family("traffic/exchange", {8, 4 * KiB, 64 * KiB, MiB}, exchange);
  family("traffic/stream", {256, 16 * KiB, MiB}, stream);
  family("traffic/fresh-pingpong", {4 * KiB, 64 * KiB, MiB},
         [](Batch& batch, std::size_t bytes) { fresh(batch, bytes, 2); });
  family("traffic/fresh-stream", {2 * KiB, 128 * KiB, 4 * MiB},
         [](Batch& batch, std::size_t bytes) { fresh(batch, bytes, 1); });

  for (const std::size_t edge :
       {std::size_t{40}, 2 * KiB, 8 * KiB, 16 * KiB, 32 * KiB, 256 * KiB, MiB}) {
    family("edges/pingpong", {edge, edge + 1},
           [](Batch& batch, std::size_t bytes) { fresh(batch, bytes, 2, 8); });
    family("edges/stream", {edge, edge + 1},
           [](Batch& batch, std::size_t bytes) { fresh(batch, bytes, 1, 8); });
  }
}};

}  // namespace
}  // namespace bench
