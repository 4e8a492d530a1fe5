// Messages in every send mode, received in every way.

#include <algorithm>
#include <deque>

#include "program.hpp"

namespace random_program {
namespace {

struct SendMode {
  decltype(&MPI_Send) blocking;
  decltype(&MPI_Isend) nonblocking;
  decltype(&MPI_Send_init) persistent;
};

const SendMode kStandard{MPI_Send, MPI_Isend, MPI_Send_init};
const SendMode kSynchronous{MPI_Ssend, MPI_Issend, MPI_Ssend_init};
const SendMode kBuffered{MPI_Bsend, MPI_Ibsend, MPI_Bsend_init};
const SendMode kReady{MPI_Rsend, MPI_Irsend, MPI_Rsend_init};

enum class Probe { none, blocking, polled, matched, matched_polled };

// Some messages of one size to one rank. With persistent requests they may be sent several times.
class Messages : public std::enable_shared_from_this<Messages> {
 public:
  explicit Messages(Program& program) : program_(program) {
    // Both wildcards at once would take other operations' messages, so they get a communicator.
    const bool isolated = program.one_in(25);
    comm_ = isolated ? program.new_communicator() : program.some_communicator();
    any_source_ = isolated || program.one_in(4);
    any_tag_ = isolated || (!any_source_ && program.one_in(3));
    tag_ = !any_source_ && program.one_in(2) ? kCommonTag : operation_;
    destination_ = program.below(comm_->size);
    const int count = program.one_of({1, 1, 1, 2, 5, 40});
    const bool one_sender = program.one_in(2);
    for (int index = 0; index < count; ++index) {
      sources_.push_back(one_sender && index > 0 ? sources_[0] : program.below(comm_->size));
    }
    const BlockLayout size = program.some_size(harness::kLongestContent / count);
    send_layout_ = program.some_layout(size);
    receive_layout_ = program.some_layout(size);
    spare_blocks_ = program.below(2);
    // With MPI_ANY_SOURCE, one sender's next round could take the place of another's message.
    if (program.one_in(5)) rounds_left_ = any_source_ && !one_sender ? 1 : 1 + program.below(3);
  }

  void plan_round() {
    const bool persistent = rounds_left_ > 0;
    const auto [send_at, receive_at] = choose_starts();
    // Two blocking calls meet only if their actions are neighbours, and on different ranks.
    const bool together = send_at == receive_at && std::ranges::count(sources_, destination_) == 0;
    if (mode_ == nullptr) {
      mode_ = program_.one_of({&kStandard, &kStandard, &kSynchronous, &kBuffered, &kReady});
      if (mode_ == &kReady && (receive_at >= send_at || rounds_left_ > 1)) mode_ = &kStandard;
    }
    const auto choose_form = [&](bool may_block) {
      if (persistent) return Form::persistent;
      return may_block && program_.one_in(2) ? Form::blocking : Form::nonblocking;
    };
    send_form_ = choose_form(together || receive_at < send_at || mode_ == &kBuffered);
    receive_form_ = choose_form(together || send_at < receive_at);
    // A probe waits for the message, and a blocking sender then needs the receive to go on.
    if (!persistent && (together || send_at < receive_at) && program_.one_in(2)) {
      using enum Probe;
      probe_ = program_.one_of({blocking, polled, matched, matched_polled});
    }
    const int both_started = std::max(send_at, receive_at);
    const int sent_at = program_.some_time_after(both_started);
    const int received_at = program_.some_time_after(both_started);
    plan(receive_at, &Messages::start_receives);
    plan(send_at, &Messages::start_sends);
    plan(sent_at, &Messages::finish_sends);
    plan(received_at, &Messages::finish_receives);
    if (persistent) plan(std::max(sent_at, received_at), &Messages::end_round);
  }

 private:
  static constexpr int kCommonTag = 0;

  void plan(int step, void (Messages::*action)()) {
    program_.at(step, std::bind_front(action, shared_from_this()));
  }

  // Between two ranks, sends start in the order in which they were planned. So does a receive that
  // could match an earlier message. MPI's order of matching then leaves only one outcome.
  std::pair<int, int> choose_starts() {
    int send = program_.some_time_after(program_.now());
    int receive = program_.some_time_after(program_.now());
    for (const int source : sources_) {
      const Communicator::LatestStarts& latest = comm_->latest[{source, destination_}];
      send = std::max(send, latest.send);
      if (any_tag_ || tag_ == kCommonTag) receive = std::max(receive, latest.receive);
    }
    for (const int source : sources_) {
      Communicator::LatestStarts& latest = comm_->latest[{source, destination_}];
      latest = {send, std::max(receive, latest.receive)};
    }
    return {send, receive};
  }

  // The index counts one sender's messages.
  std::string_view message(int source, int index) const {
    return content(operation_, source, 100 * rounds_left_ + index, send_layout_.bytes());
  }

  void start_sends() {
    const int count = static_cast<int>(std::ranges::count(sources_, comm_->rank));
    if (count == 0) return;
    if (mode_ == &kReady) {
      MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, operation_, program_.without_wildcards(),
               MPI_STATUS_IGNORE);
    }
    const bool first_round = sent_.empty();
    if (send_form_ != Form::blocking) sends_.resize(count);
    for (int index = 0; index < count; ++index) {
      CheckedBuffer& buffer = first_round ? sent_.emplace_back(send_layout_) : sent_[index];
      buffer.fill(0, message(comm_->rank, index));
      const auto send = [&](auto call, auto... request) {
        call(buffer.data(), buffer.count(), buffer.type(), destination_, tag_, comm_->handle,
             request...);
      };
      if (send_form_ == Form::blocking) {
        send(mode_->blocking);
        program_.require(buffer.check_and_clear(), operation_, "a send leaves its buffer alone");
      } else if (send_form_ == Form::nonblocking) {
        send(mode_->nonblocking, &sends_[index]);
      } else {
        if (first_round) send(mode_->persistent, &sends_[index]);
        MPI_Start(&sends_[index]);
      }
    }
  }

  void finish_sends() {
    program_.complete(sends_);
    for (CheckedBuffer& buffer : sent_) {
      program_.require(buffer.check_and_clear(), operation_, "a send leaves its buffer alone");
    }
  }

  void start_receives() {
    if (comm_->rank != destination_) return;
    for (std::size_t index = received_.size(); index < sources_.size(); ++index) {
      receive(any_source_ ? MPI_ANY_SOURCE : sources_[index], any_tag_ ? MPI_ANY_TAG : tag_);
      if (receive_form_ == Form::persistent) MPI_Start(&receives_.back());
    }
    if (restart_) MPI_Startall(static_cast<int>(receives_.size()), receives_.data());
    if (mode_ == &kReady) tell_senders();
  }

  void receive(int source, int tag) {
    const MPI_Comm comm = comm_->handle;
    MPI_Message matched = MPI_MESSAGE_NULL;
    MPI_Status probed;
    if (probe_ == Probe::blocking) MPI_Probe(source, tag, comm, &probed);
    if (probe_ == Probe::matched) MPI_Mprobe(source, tag, comm, &matched, &probed);
    for (int found = 0; probe_ == Probe::polled && !found;) {
      MPI_Iprobe(source, tag, comm, &found, &probed);
    }
    for (int found = 0; probe_ == Probe::matched_polled && !found;) {
      MPI_Improbe(source, tag, comm, &found, &matched, &probed);
    }
    if (probe_ != Probe::none) {
      check_envelope(probed);
      source = probed.MPI_SOURCE;
    }
    CheckedBuffer& buffer = received_.emplace_back(receive_layout_, 1 + spare_blocks_);
    const auto with_buffer = [&](auto call, auto... rest) {
      call(buffer.data(), (1 + spare_blocks_) * buffer.count(), buffer.type(), rest...);
    };
    if (receive_form_ == Form::persistent) {
      with_buffer(MPI_Recv_init, source, tag, comm, &receives_.emplace_back());
    } else if (receive_form_ == Form::blocking && matched != MPI_MESSAGE_NULL) {
      with_buffer(MPI_Mrecv, &matched, &statuses_.emplace_back());
    } else if (receive_form_ == Form::blocking) {
      with_buffer(MPI_Recv, source, tag, comm, &statuses_.emplace_back());
    } else if (matched != MPI_MESSAGE_NULL) {
      with_buffer(MPI_Imrecv, &matched, &receives_.emplace_back());
    } else {
      with_buffer(MPI_Irecv, source, tag, comm, &receives_.emplace_back());
    }
  }

  // A ready send may start only once its receive has.
  void tell_senders() const {
    MPI_Group members = MPI_GROUP_NULL;
    MPI_Group world = MPI_GROUP_NULL;
    MPI_Comm_group(comm_->handle, &members);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int source = 0; source < comm_->size; ++source) {
      if (std::ranges::count(sources_, source) == 0) continue;
      int in_world = 0;
      MPI_Group_translate_ranks(members, 1, &source, world, &in_world);
      MPI_Bsend(nullptr, 0, MPI_BYTE, in_world, operation_, program_.without_wildcards());
    }
    MPI_Group_free(&members);
    MPI_Group_free(&world);
  }

  void check_envelope(const MPI_Status& status) const {
    int bytes = -1;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    program_.require(status.MPI_TAG == tag_, operation_, "a status has the message's tag");
    program_.require(bytes == send_layout_.bytes(), operation_, "a status has the message's size");
  }

  void finish_receives() {
    if (comm_->rank != destination_) return;
    if (receive_form_ != Form::blocking) statuses_ = program_.complete(receives_);
    std::vector<int> senders;
    for (const MPI_Status& status : statuses_) {
      check_envelope(status);
      CheckedBuffer& buffer = received_[senders.size()];
      const int index = static_cast<int>(std::ranges::count(senders, status.MPI_SOURCE));
      buffer.expect(0, message(status.MPI_SOURCE, index));
      program_.require(buffer.check_and_clear(), operation_, "a message arrives whole, in order");
      senders.push_back(status.MPI_SOURCE);
    }
    program_.require(
        any_source_ ? std::ranges::is_permutation(senders, sources_) : senders == sources_,
        operation_, "a status has the message's source");
  }

  void end_round() {
    restart_ = true;
    if (--rounds_left_ > 0) return plan_round();
    for (MPI_Request& request : sends_) MPI_Request_free(&request);
    for (MPI_Request& request : receives_) MPI_Request_free(&request);
  }

  // The plan, which is the same on every rank.
  Program& program_;
  const int operation_ = program_.new_operation();
  std::shared_ptr<Communicator> comm_;
  std::vector<int> sources_;  // one for each message
  int destination_;
  int tag_;
  bool any_source_;
  bool any_tag_;
  BlockLayout send_layout_{};
  BlockLayout receive_layout_{};
  int spare_blocks_;     // a receive may have more room than its message needs
  int rounds_left_ = 0;  // of persistent requests; 0 with others
  bool restart_ = false;
  const SendMode* mode_ = nullptr;
  Form send_form_{};
  Form receive_form_{};
  Probe probe_ = Probe::none;

  // This rank's part.
  std::deque<CheckedBuffer> sent_;
  std::deque<CheckedBuffer> received_;
  std::vector<MPI_Request> sends_;
  std::vector<MPI_Request> receives_;
  std::vector<MPI_Status> statuses_;
};

}  // namespace

void plan_messages(Program& program) { std::make_shared<Messages>(program)->plan_round(); }

// Every rank sends to the one that is some places ahead of it.
void plan_shift(Program& program) {
  const int operation = program.new_operation();
  const int distance = program.below(harness::size());
  const BlockLayout layout = program.some_layout(program.some_size(2 << 20));
  const bool replace = program.one_in(2);
  program.at(program.now(), [=, &program] {
    const int to = (harness::rank() + distance) % harness::size();
    const int from = (harness::rank() + harness::size() - distance) % harness::size();
    const MPI_Comm comm = program.without_wildcards();
    CheckedBuffer sent(layout);
    CheckedBuffer received(layout);
    (replace ? received : sent).fill(0, content(operation, harness::rank(), 0, layout.bytes()));
    if (replace) {
      MPI_Sendrecv_replace(received.data(), received.count(), received.type(), to, operation, from,
                           operation, comm, MPI_STATUS_IGNORE);
    } else {
      MPI_Sendrecv(sent.data(), sent.count(), sent.type(), to, operation, received.data(),
                   received.count(), received.type(), from, operation, comm, MPI_STATUS_IGNORE);
    }
    received.expect(0, content(operation, from, 0, layout.bytes()));
    program.require(received.check_and_clear(), operation, "a shifted message arrives whole");
  });
}

}  // namespace random_program
