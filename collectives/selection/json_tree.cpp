#include "collectives/selection/json_tree.hpp"

#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "collectives/selection/rules.hpp"

namespace minimpi {
namespace {

std::string without_trailing_commas(std::string_view json) {
  std::string text(json);
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (quoted && text[i] == '\\') {
      ++i;
    } else if (text[i] == '"') {
      quoted = !quoted;
    } else if (!quoted && text[i] == ',') {
      const std::size_t next = text.find_first_not_of(" \t\n", i + 1);
      if (next != std::string::npos && (text[next] == '}' || text[next] == ']')) text[i] = ' ';
    }
  }
  return text;
}

// Receives the events of nlohmann's parser.
class JsonTreeBuilder {
 public:
  JsonTreeBuilder(std::string_view text, std::string_view name)
      : text_(text), name_(name), stream_(without_trailing_commas(text)) {}

  JsonNode build() {
    nlohmann::json::sax_parse(stream_, this);
    return std::move(open_.front().children.front());
  }

  bool null() { return scalar("null"); }
  bool boolean(bool value) { return scalar(value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return scalar(std::to_string(value)); }
  bool number_unsigned(std::uint64_t value) { return scalar(std::to_string(value)); }
  bool number_float(double, const std::string& written) { return scalar(written); }
  bool string(const std::string& value) { return scalar(value); }
  static bool binary(const nlohmann::json::binary_t&) { return false; }
  bool start_object(std::size_t) { return open(JsonNode::Type::object); }
  bool start_array(std::size_t) { return open(JsonNode::Type::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }
  bool key(const std::string& key) {
    key_ = key;
    return true;
  }
  bool parse_error(std::size_t, const std::string&, const std::exception& error) {
    const std::string_view message = error.what();  // "[id] parse error at <position>: <cause>"
    const std::size_t colon = message.find(": ");
    fail_at(name_, line(), message.substr(colon == std::string_view::npos ? 0 : colon + 2, 200));
  }

 private:
  static constexpr std::size_t kMaxDepth = 32;

  bool open(JsonNode::Type type) {
    if (open_.size() > kMaxDepth) fail_at(name_, line(), "values are nested too deeply");
    open_.push_back({type, line(), std::exchange(key_, ""), "", {}});
    return true;
  }
  bool close() {
    JsonNode node = std::move(open_.back());
    open_.pop_back();
    open_.back().children.push_back(std::move(node));
    return true;
  }
  bool scalar(std::string text) {
    open(JsonNode::Type::scalar);
    open_.back().text = std::move(text);
    return close();
  }

  // The parser may have read one character past its token.
  std::size_t line() {
    const std::streamoff read = stream_.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in);
    for (; counted_ + 1 < static_cast<std::size_t>(read); ++counted_) {
      if (text_[counted_] == '\n') ++line_;
    }
    return line_;
  }

  std::string_view text_;
  std::string_view name_;
  std::istringstream stream_;
  std::size_t counted_ = 0;
  std::size_t line_ = 1;
  std::string key_;
  std::vector<JsonNode> open_ = std::vector<JsonNode>(1);
};

}  // namespace

JsonNode parse_json_tree(std::string_view text, std::string_view name) {
  return JsonTreeBuilder(text, name).build();
}

}  // namespace minimpi
