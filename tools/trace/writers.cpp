// A timeline as a page, and as a Chrome trace. Both can hold millions of events, so they are
// printed as they go, and the JSON library only quotes the text in them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "tools/trace/page_text.hpp"
#include "tools/trace/timeline.hpp"

namespace minimpi::trace {
namespace {

using Call = Timeline::Call;
using Arrow = Timeline::Arrow;
using Transfer = Timeline::Transfer;

constexpr int kChromeFormatVersion = 1;

// By FrameKind.
constexpr std::array<std::string_view, 12> kFrameLabels = {
    "",        "eager",   "synchronous eager", "rendezvous RTS", "rendezvous data",
    "retract", "abandon", "rendezvous CTS",    "close",          "credit",
    "goodbye", "request"};

// With "<" escaped too, no text can end the page's script element.
std::string json_text(const nlohmann::json& value) {
  std::string text;
  for (const char letter : value.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {
    text += letter == '<' ? std::string_view("\\u003c") : std::string_view(&letter, 1);
  }
  return text;
}

template <class Row, class Field>
void print_column(std::FILE* file, std::string_view name, const std::vector<Row>& rows,
                  Field Row::*field) {
  std::vector<std::int64_t> column;
  column.reserve(rows.size());
  for (const Row& row : rows) column.push_back(static_cast<std::int64_t>(row.*field));
  fmt::print(file, "\"{}\":[{}],\n", name, fmt::join(column, ","));
}

void print_page_data(const Timeline& timeline, std::FILE* file) {
  const std::vector<Call>& calls = timeline.calls;
  fmt::print(file, "{{");
  print_column(file, "callLane", calls, &Call::lane);
  print_column(file, "callStart", calls, &Call::start);
  print_column(file, "callEnd", calls, &Call::end);
  print_column(file, "callName", calls, &Call::name);
  print_column(file, "callAlgorithm", calls, &Call::algorithm);
  print_column(file, "callCollective", calls, &Call::collective);
  print_column(file, "callWindow", calls, &Call::window);
  print_column(file, "callPlace", calls, &Call::place);
  print_column(file, "callLate", calls, &Call::late);
  print_column(file, "callLatePeer", calls, &Call::late_peer);
  print_column(file, "callLateOrigin", calls, &Call::late_origin);
  print_column(file, "callUnfinished", calls, &Call::unfinished);
  const std::vector<Transfer>& transfers = timeline.transfers;
  print_column(file, "transferCall", transfers, &Transfer::call);
  print_column(file, "transferRole", transfers, &Transfer::role);
  print_column(file, "transferPeer", transfers, &Transfer::peer);
  print_column(file, "transferTag", transfers, &Transfer::tag);
  print_column(file, "transferBytes", transfers, &Transfer::bytes);
  const std::vector<Arrow>& arrows = timeline.arrows;
  print_column(file, "from", arrows, &Arrow::from);
  print_column(file, "to", arrows, &Arrow::to);
  print_column(file, "sent", arrows, &Arrow::sent);
  print_column(file, "arrived", arrows, &Arrow::arrived);
  print_column(file, "kind", arrows, &Arrow::kind);
  print_column(file, "bytes", arrows, &Arrow::bytes);
  print_column(file, "tag", arrows, &Arrow::tag);
  print_column(file, "communicator", arrows, &Arrow::communicator);
  print_column(file, "collective", arrows, &Arrow::collective);
  print_column(file, "phase", arrows, &Arrow::phase);
  print_column(file, "round", arrows, &Arrow::round);
  print_column(file, "call", arrows, &Arrow::call);
  print_column(file, "eagerLimit", arrows, &Arrow::eager_limit);
  nlohmann::json lanes = nlohmann::json::array();
  for (const Timeline::Lane& lane : timeline.lanes) {
    lanes.push_back({{"name", lane.name},
                     {"rank", lane.rank},
                     {"inCalls", lane.in_calls},
                     {"late", lane.late},
                     {"caused", lane.caused},
                     {"died", lane.died},
                     {"dropped", lane.dropped},
                     {"gapStart", lane.gap_start},
                     {"gapEnd", lane.gap_end}});
  }
  fmt::print(file, R"("title":{},"finding":{},"ending":{},"names":{},"kinds":{},"lanes":{}}})",
             json_text(timeline.title), json_text(timeline.finding), json_text(timeline.ending),
             json_text(timeline.names), json_text(kFrameLabels), json_text(lanes));
}

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1000; }

// `transfer` is the call's first, or null.
void print_chrome_call(const Call& call, const Transfer* transfer,
                       const std::vector<std::string>& names, std::FILE* file) {
  std::string more;
  if (transfer != nullptr) {
    const bool collective = transfer->role == Transfer::Role::operand;
    more += fmt::format(R"(,"bytes":{})", transfer->bytes);
    if (transfer->peer >= 0)
      more += fmt::format(R"(,"{}":{})", collective ? "root" : "peer", transfer->peer);
    if (!collective && transfer->tag >= 0) more += fmt::format(R"(,"tag":{})", transfer->tag);
  }
  if (call.algorithm != Timeline::kNone) more += R"(,"algorithm":)" + names[call.algorithm];
  if (call.window != Timeline::kNone) more += R"(,"window":)" + names[call.window];
  if (call.place != Timeline::kNone) more += R"(,"place":)" + names[call.place];
  if (call.collective != Timeline::kNone)
    more += fmt::format(R"(,"collective":{})", call.collective);
  if (call.late != 0) {
    more += fmt::format(R"(,"late_us":{:.3f},"late_peer":{},"late_origin":{})",
                        microseconds(call.late), call.late_peer, call.late_origin);
  }
  fmt::print(file,
             ",\n"
             R"({{"ph":"X","cat":"call","name":{},"pid":0,"tid":{},"ts":{:.3f},"dur":{:.3f},)"
             R"("args":{{"finished":{}{}}}}})",
             names[call.name], call.lane, microseconds(call.start),
             microseconds(call.end - call.start), !call.unfinished, more);
}

void print_chrome_arrow(const Arrow& arrow, std::size_t id, const std::vector<std::string>& names,
                        std::FILE* file) {
  const std::string common = fmt::format(R"("cat":"frame","name":"{}","id":{},"pid":0)",
                                         kFrameLabels[static_cast<std::size_t>(arrow.kind)], id);
  std::string more;
  if (arrow.collective != Timeline::kNone) {
    more = fmt::format(R"(,"collective":{},"round":{})", arrow.collective, arrow.round);
  } else if (arrow.kind <= FrameKind::rts) {
    more = fmt::format(R"(,"tag":{})", arrow.tag);
  }
  if (arrow.communicator != Timeline::kNone)
    more += R"(,"communicator":)" + names[arrow.communicator];
  fmt::print(file,
             ",\n"
             R"({{"ph":"s",{},"tid":{},"ts":{:.3f},"args":{{"to":{},"bytes":{}{}}}}})",
             common, arrow.from, microseconds(arrow.sent), arrow.to, arrow.bytes, more);
  if (arrow.arrived == Timeline::kNone) return;
  fmt::print(file,
             ",\n"
             R"({{"ph":"f","bp":"e",{},"tid":{},"ts":{:.3f}}})",
             common, arrow.to, microseconds(arrow.arrived));
}

}  // namespace

void write_page(const Timeline& timeline, std::FILE* file) {
  fmt::print(file, "{}<script type=\"application/json\" id=\"data\">", kPageMarkup);
  print_page_data(timeline, file);
  fmt::print(file, "</script>\n<script>\n{}</script>\n", kPageScript);
}

void write_chrome_trace(const Timeline& timeline, std::FILE* file) {
  nlohmann::json about = {{"minimpi_trace_version", kChromeFormatVersion},
                          {"ending", timeline.ending},
                          {"finding", timeline.finding}};
  for (std::int32_t lane = 0; lane < std::ssize(timeline.lanes); ++lane) {
    if (timeline.lanes[lane].rank == lane)
      about["dropped_events"].push_back(timeline.lanes[lane].dropped);
  }
  fmt::print(file,
             R"({{"displayTimeUnit":"ns","otherData":{},"traceEvents":[)"
             "\n"
             R"({{"ph":"M","name":"process_name","pid":0,"args":{{"name":{}}}}})",
             json_text(about), json_text(timeline.title));
  for (std::size_t lane = 0; lane < timeline.lanes.size(); ++lane) {
    fmt::print(file,
               ",\n"
               R"({{"ph":"M","name":"thread_name","pid":0,"tid":{},"args":{{"name":{}}}}})",
               lane, json_text(timeline.lanes[lane].name));
  }
  std::vector<std::string> names;
  names.reserve(timeline.names.size());
  for (const std::string& name : timeline.names) names.push_back(json_text(name));
  for (std::int64_t call = 0; call < std::ssize(timeline.calls); ++call) {
    const auto first = std::ranges::lower_bound(timeline.transfers, call, {}, &Transfer::call);
    const bool has_one = first != timeline.transfers.end() && first->call == call;
    print_chrome_call(timeline.calls[call], has_one ? &*first : nullptr, names, file);
  }
  for (std::size_t id = 0; id < timeline.arrows.size(); ++id) {
    print_chrome_arrow(timeline.arrows[id], id, names, file);
  }
  fmt::print(file, "\n]}}\n");
}

}  // namespace minimpi::trace
