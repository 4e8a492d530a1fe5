#include <algorithm>
#include <map>
#include <set>

#include "collectives/selection/selector.hpp"
#include "tools/command/support.hpp"
#include "tools/trace/render.hpp"

namespace minimpi::command {
namespace {

constexpr std::size_t kMostExplainedMessages = 200000;

struct Explanation {
  Scenario scenario;
  Choice choice;
  std::vector<std::vector<Delivery>> rounds = {};
  std::size_t messages = 0;
  std::size_t total_bytes = 0;
  std::size_t most_bytes_sent = 0;
};

Explanation explanation_of(const ExplainOptions& options) {
  const Scenario scenario = scenario_of(options, options.bytes);
  const Situation situation = scenario.situation();
  Choice choice = built_in_choice(scenario.kind, situation);
  if (scenario.kind == Collective::reduce && options.algorithm == "classic") {
    choice = classic_reduce_choice(situation);
  } else if (!options.algorithm.empty()) {
    choice = {&find_algorithm(scenario.kind, options.algorithm)};
  }
  Explanation it{scenario, adjusted(options, choice)};
  std::vector<std::size_t> sent(static_cast<std::size_t>(scenario.size));
  minimpi::simulate(scenario, it.choice, [&](const Delivery& message) {
    if (++it.messages > kMostExplainedMessages) {
      fail(Fault::invalid_argument, "that is over {} messages; `minimpi simulate` takes any number",
           kMostExplainedMessages);
    }
    const auto round = static_cast<std::size_t>(message.arrived);
    it.rounds.resize(std::max(it.rounds.size(), round));
    it.rounds[round - 1].push_back(message);
    it.total_bytes += message.bytes;
    sent[static_cast<std::size_t>(message.from)] += message.bytes;
  });
  it.most_bytes_sent = std::ranges::max(sent);
  for (auto& round : it.rounds) std::ranges::sort(round, {}, &Delivery::from);
  return it;
}

// Each rank's neighbours in order of first contact, if the messages use the edges of one tree.
using Neighbours = std::map<Rank, std::vector<Rank>>;
std::optional<Neighbours> tree_of(const Explanation& it) {
  std::set<std::pair<Rank, Rank>> edges;
  Neighbours neighbours;
  for (const auto& round : it.rounds) {
    for (const Delivery& message : round) {
      if (!edges.insert(std::minmax(message.from, message.to)).second) continue;
      neighbours[message.from].push_back(message.to);
      neighbours[message.to].push_back(message.from);
    }
  }
  const auto size = static_cast<std::size_t>(it.scenario.size);
  if (neighbours.size() != size || edges.size() + 1 != size) return std::nullopt;
  return neighbours;
}

// A run of only children goes on one line, so that a chain does not make a staircase.
void print_subtree(const Neighbours& tree, Rank rank, Rank parent, std::string indent) {
  std::vector<Rank> children;
  while (true) {
    children = tree.at(rank);
    std::erase(children, parent);
    fmt::print("{}{}", rank, children.size() == 1 ? " - " : "\n");
    if (children.size() != 1) break;
    indent.append(fmt::formatted_size("{} - ", rank), ' ');
    parent = std::exchange(rank, children.front());
  }
  for (const Rank child : children) {
    const bool last = child == children.back();
    fmt::print("{}{}", indent, last ? "`-- " : "|-- ");
    print_subtree(tree, child, rank, indent + (last ? "    " : "|   "));
  }
}

void print_round(std::size_t number, const std::vector<Delivery>& round) {
  constexpr std::size_t kLineWidth = 100;
  const bool alike = std::ranges::all_of(
      round, [&](const Delivery& message) { return message.bytes == round.front().bytes; });
  std::string line = fmt::format("  round {:<3}", number);
  const auto add = [&](const std::string& item) {
    if (line.size() + item.size() > kLineWidth)
      fmt::print("{}\n", std::exchange(line, std::string(11, ' ')));
    line += item;
  };
  for (const Delivery& message : round) {
    add(fmt::format("  {}->{}{}", message.from, message.to,
                    alike ? "" : fmt::format(" ({} bytes)", message.bytes)));
  }
  if (alike && !round.empty()) add(fmt::format("  ({} bytes)", round.front().bytes));
  fmt::print("{}\n", line);
}

void print_explanation(const Explanation& it, std::size_t bytes) {
  const Scenario& scenario = it.scenario;
  const Algorithm& algorithm = *it.choice.algorithm;
  const Rank root = is_rooted(scenario.kind) ? scenario.root : 0;
  fmt::print("{} by {}: {}, {} bytes{}\n\n", name_of(scenario.kind), algorithm.name,
             counted(static_cast<std::size_t>(scenario.size), "rank"), bytes,
             is_rooted(scenario.kind) ? fmt::format(", root {}", root) : "");
  fmt::print("Rounds, in each of which a rank may send one message and receive one\n");
  for (std::size_t round = 0; round < it.rounds.size(); ++round) {
    print_round(round + 1, it.rounds[round]);
  }
  if (const auto tree = tree_of(it)) {
    fmt::print("\nTree\n  ");
    print_subtree(*tree, root, root, "  ");
  }
  fmt::print("\nCost\n  {} in {}\n  {} bytes in all; the busiest rank sends {}\n  in general: {}\n",
             counted(it.messages, "message"), counted(it.rounds.size(), "round"), it.total_bytes,
             it.most_bytes_sent, algorithm.cost);
}

void print_explanation_json(const Explanation& it, std::size_t bytes) {
  fmt::print(R"({{"collective": "{}", "algorithm": "{}", "ranks": {}, "root": {}, "bytes": {},)"
             "\n"
             R"( "messages": {}, "rounds": {}, "total_bytes": {}, "most_bytes_sent": {},)"
             "\n"
             R"( "schedule": [)",
             name_of(it.scenario.kind), it.choice.algorithm->name, it.scenario.size,
             it.scenario.root, bytes, it.messages, it.rounds.size(), it.total_bytes,
             it.most_bytes_sent);
  const char* separator = "\n";
  for (std::size_t round = 0; round < it.rounds.size(); ++round) {
    for (const Delivery& message : it.rounds[round]) {
      fmt::print(R"({}  {{"round": {}, "from": {}, "to": {}, "bytes": {}}})",
                 std::exchange(separator, ",\n"), round + 1, message.from, message.to,
                 message.bytes);
    }
  }
  fmt::print("\n]}}\n");
}

trace::Timeline timeline_of(const Explanation& it) {
  constexpr std::int64_t kRound = 1000;
  const std::string collective(name_of(it.scenario.kind));
  const std::string algorithm(it.choice.algorithm->name);
  trace::Timeline timeline;
  timeline.title = fmt::format("{} by {}: each microsecond is a round", collective, algorithm);
  timeline.finding = fmt::format("It takes {} in {}.", counted(it.messages, "message"),
                                 counted(it.rounds.size(), "round"));
  timeline.names = {collective, algorithm};
  for (Rank rank = 0; rank < it.scenario.size; ++rank) {
    timeline.lanes.push_back({fmt::format("rank {}", rank), rank});
    timeline.calls.push_back({.lane = rank, .name = 0, .algorithm = 1, .collective = 0});
  }
  std::int64_t start = 0;
  for (const auto& round : it.rounds) {
    for (const Delivery& message : round) {
      timeline.arrows.push_back({.from = message.from,
                                 .to = message.to,
                                 .sent = start,
                                 .arrived = start + kRound,
                                 .bytes = message.bytes,
                                 .collective = 0,
                                 .round = static_cast<std::int32_t>(start / kRound) + 1,
                                 .call = message.from});
      for (const Rank end : {message.from, message.to}) {
        timeline.calls[end].end = timeline.lanes[end].in_calls = start + kRound;
      }
    }
    start += kRound;
  }
  return timeline;
}

}  // namespace

void explain(const ExplainOptions& options) {
  const Explanation it = explanation_of(options);
  if (!options.html.empty()) trace::save(timeline_of(it), options.html);
  const std::size_t bytes = it.scenario.buffer_size();
  options.json ? print_explanation_json(it, bytes) : print_explanation(it, bytes);
}

}  // namespace minimpi::command
