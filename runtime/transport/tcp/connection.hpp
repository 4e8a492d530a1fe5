#pragma once

#include "runtime/transport/tcp/frame_reader.hpp"
#include "runtime/transport/tcp/frame_writer.hpp"
#include "runtime/transport/tcp/help_calls.hpp"
#include "runtime/transport/transport.hpp"

namespace minimpi::tcp {

class Transport;

// The lists that a Connection can be in.
struct WithUnsentBytes;
struct WithMoreToCome;

// The link to one rank on another host, from before it is connected until after it is closed.
class Connection final : public Link, public Hook<WithUnsentBytes>, public Hook<WithMoreToCome> {
 public:
  Connection(Transport& transport, Rank peer, bool batches_sends)
      : rank(peer), writer(batches_sends), transport_(transport) {}

  bool try_write(const Frame& frame, const Payload& body, bool urgent) override;
  bool write(const Frame& frame, const Payload& body, std::size_t& cursor) override;
  void cut() override;

  void open(std::unique_ptr<ByteStream> opened, std::unique_ptr<HelpCalls::Route> help_route,
            std::chrono::seconds timeout);
  void close();

  // Calls the peer's helper, if the peer may be holding up this stalled wait.
  void call_helper(const Peer& peer, const Stall& stall, bool for_collective);
  // Whether the peer's host has sent nothing at all for too long. Call it now and then.
  bool host_is_lost(std::chrono::seconds timeout);

  const Rank rank;
  std::unique_ptr<ByteStream> stream;  // null unless it is open
  FrameWriter writer;
  FrameReader reader;
  bool awaits_readable = false;
  bool awaits_writable = false;
  bool has_taken_message = false;  // one whose sender waits for no answer

 private:
  void note_written(const Frame& frame);

  Transport& transport_;
  bool closed_ = false;

  std::unique_ptr<HelpCalls::Route> help_route_;
  Clock::duration round_trip_{};
  Clock::time_point last_help_call_;
  bool has_sent_request_ = false;

  std::uint32_t segments_seen_ = 0;
  Clock::time_point last_heard_;
};

}  // namespace minimpi::tcp
