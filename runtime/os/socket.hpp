#pragma once

#include <chrono>
#include <optional>

#include "runtime/os/descriptor.hpp"
#include "runtime/payload.hpp"

// What Asio does not offer. Every socket here is closed on exec and on fork, and none raises
// SIGPIPE.
namespace minimpi::os {

// These raise the soft limit on descriptors as they need, and throw OutOfDescriptors at the hard
// one. On any other failure they return an empty descriptor, with errno set.
Descriptor open_socket(int family, int type, int protocol);
Descriptor open_stream_socket(int family);
Descriptor accept_connection(int listener);

// These never wait. They return the bytes moved, which may be 0, or nothing once the stream is
// over.
std::optional<std::size_t> send_some(int socket, ConstBytes first, ConstBytes second = {});
std::optional<std::size_t> receive_some(int socket, Bytes into);

// Ends the stream even if a forked child holds the descriptor too.
void hang_up(int socket);

// Sets a TCP connection up for latency, and for noticing a cut link within about `patience`.
void tune_connection(int socket, std::chrono::seconds patience);
// For a connection within one machine, which has no congestion to avoid. BBR's pacing costs it a
// third of its speed, or more.
void turn_pacing_off(int socket);
// Has closing the socket drop what it has not sent, and send no end of stream.
void discard_on_close(int socket);
// Whether the peer's kernel has everything that was sent.
bool all_acknowledged(int socket);

struct TcpStatistics {
  std::uint32_t segments_received = 0;  // of any kind, probes too; 0 if the kernel does not tell
  std::chrono::microseconds shortest_round_trip{};
  bool has_unread_bytes = false;
  bool was_asking_in_vain = false;  // retransmitting or probing, with no answer
};
TcpStatistics tcp_statistics(int socket);

// These take a Unix socket.
void send_descriptor(int socket, const Descriptor& descriptor);
// Does not wait. Empty if none has come.
Descriptor receive_descriptor(int socket);

}  // namespace minimpi::os
