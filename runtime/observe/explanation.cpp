#include "runtime/observe/explanation.hpp"

#include <algorithm>
#include <set>

#include "runtime/partitioned.hpp"

namespace minimpi::diagnosis {
namespace {

constexpr std::size_t kMostListed = 4;

bool is_receive(const Operation& operation) {
  return operation.stage == Operation::Stage::posted ||
         operation.stage == Operation::Stage::receiving;
}

std::string on_communicator(ContextId context, const Vocabulary& vocabulary) {
  if (context == 0) return {};
  return ", on " + vocabulary.communicator(context).value_or("a freed communicator");
}

}  // namespace

std::string describe(const Arrival& message, const Vocabulary& vocabulary) {
  return fmt::format("source {}, tag {}, {} bytes{}", message.envelope.source, message.envelope.tag,
                     message.size, on_communicator(message.envelope.context, vocabulary));
}

Explanation::Explanation(const Protocol& protocol, const Vocabulary& vocabulary)
    : protocol_(protocol), vocabulary_(vocabulary), pending_(protocol.unmatched_operations()) {
  for (const Operation* operation : pending_) {
    if (is_receive(*operation)) receives_.push_back(operation);
  }
}

// Peers are named by their rank in the job, which is what the other lines of the report use.
std::string Explanation::arguments_of(const Operation& operation) const {
  const std::string communicator = on_communicator(operation.envelope.context, vocabulary_);
  if (!is_receive(operation)) {
    return fmt::format("destination {}, tag {}, {} bytes{}", vocabulary_.peer(operation.peer),
                       operation.envelope.tag, operation.payload.size(), communicator);
  }
  return fmt::format(
      "source {}, tag {}{}",
      operation.peer == kAnySource ? "any" : vocabulary_.peer(operation.peer),
      operation.envelope.tag == kAnyTag ? "any" : std::to_string(operation.envelope.tag),
      communicator);
}

void Explanation::add_call(std::string_view verb, const os::CallSite& site,
                           const Operation* awaited) {
  std::string call = site.function();
  if (call.starts_with("PMPI_")) call.erase(0, 1);
  if (call.empty() && awaited == nullptr) return;  // the progress thread, which no program called
  if (call.empty()) call = "a call";
  if (awaited != nullptr) {
    call += fmt::format("({})", arguments_of(*awaited));
    if (std::erase(pending_, awaited) == 0 && is_receive(*awaited)) receives_.push_back(awaited);
  }
  lines_.push_back(fmt::format("{} in {} at {}", verb, call, site.place()));
  const std::string collective = vocabulary_.last_collective();
  if (awaited == nullptr && !collective.empty()) lines_.push_back("last began " + collective);
}

std::vector<std::string> Explanation::finish() {
  for (std::string& line : vocabulary_.open_epochs()) lines_.push_back(std::move(line));
  add_pending();
  add_unmatched();
  return std::move(lines_);
}

void Explanation::add_pending() {
  std::set<Rank> collective_peers;
  std::set<Rank> partitioned_peers;
  std::size_t count = 0;
  for (const Operation* operation : pending_) {
    if (dynamic_cast<const PartitionedMessage*>(operation->handler) != nullptr) {
      partitioned_peers.insert(operation->peer);
    } else if (!vocabulary_.communicator(operation->envelope.context)) {
      collective_peers.insert(operation->peer);
    } else if (++count <= kMostListed) {
      lines_.push_back(fmt::format("has a pending {} ({})",
                                   is_receive(*operation) ? "receive" : "send",
                                   arguments_of(*operation)));
    }
  }
  if (count > kMostListed)
    lines_.push_back(fmt::format("has {} more pending", count - kMostListed));
  const auto add_need = [&](const std::set<Rank>& peers, std::string_view purpose) {
    if (peers.empty()) return;
    const std::size_t others = peers.size() - 1;
    lines_.push_back(fmt::format("needs rank {}{} for {}", vocabulary_.peer(*peers.begin()),
                                 others == 0 ? "" : fmt::format(" and {} more", others), purpose));
  };
  add_need(collective_peers, "a collective");
  add_need(partitioned_peers, "a partitioned message");
}

// The one thing that keeps a message from some receive; empty if there is no such receive.
std::string Explanation::near_miss(const Envelope& message) const {
  constexpr std::size_t kMostCompared = 64;
  for (std::size_t i = 0; i < std::min(receives_.size(), kMostCompared); ++i) {
    const Envelope& wanted = receives_[i]->envelope;
    if (matches({wanted.context, wanted.source, kAnyTag}, message)) return "tag";
    if (matches({wanted.context, kAnySource, wanted.tag}, message)) return "source";
    if (matches({message.context, wanted.source, wanted.tag}, message)) return "communicator";
  }
  return {};
}

void Explanation::add_unmatched() {
  constexpr std::size_t kMostExamined = 1000;
  std::vector<std::string> near;
  std::vector<std::string> far;
  std::size_t examined = 0;
  const List<Message>& unexpected = protocol_.unexpected();
  for (const Message* each = unexpected.first(); each != nullptr && examined++ < kMostExamined;
       each = unexpected.after(*each)) {
    if (!vocabulary_.communicator(each->envelope.context)) continue;
    const std::string line =
        fmt::format("holds an unmatched message ({})", describe(*each, vocabulary_));
    const std::string miss = near_miss(each->envelope);
    miss.empty() ? far.push_back(line) : near.push_back(line + ", which fits but for its " + miss);
  }
  near.insert(near.end(), far.begin(), far.end());
  near.resize(std::min(near.size(), kMostListed));
  lines_.insert(lines_.end(), near.begin(), near.end());
}

}  // namespace minimpi::diagnosis
