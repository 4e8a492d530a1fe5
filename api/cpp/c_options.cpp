#include "api/cpp/c_options.hpp"

#include <charconv>
#include <map>

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::embed {
namespace {

template <class Number>
Number option_number(std::string_view key, std::string_view value) {
  Number number{};
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (error != std::errc() || end != value.end()) {
    fail(Fault::invalid_argument, "bad value '{}' for the option {}; expected a number", value,
         key);
  }
  return number;
}

Limit::Clock::duration option_duration(std::string_view key, std::string_view value) {
  constexpr double kCentury = 3.2e9;
  const auto seconds = option_number<double>(key, value);
  const std::chrono::duration<double> time(seconds > 0 ? std::min(seconds, kCentury) : 0);
  return std::chrono::ceil<Limit::Clock::duration>(time);
}

void set_option(Options& options, std::string_view key, std::string_view value) {
  const std::map<std::string_view, std::string*> texts{
      {"rendezvous", &options.rendezvous},   {"secret", &options.secret},
      {"secret_file", &options.secret_file}, {"version", &options.version},
      {"listen", &options.listen},           {"name", &options.name},
      {"advertise", &options.advertise}};
  const std::map<std::string_view, Rank*> numbers{
      {"rank", &options.rank}, {"size", &options.size}, {"min_size", &options.min_size}};
  if (texts.contains(key)) {
    *texts.at(key) = value;
  } else if (numbers.contains(key)) {
    *numbers.at(key) = option_number<Rank>(key, value);
  } else if (key == "contacts") {
    options.contacts.emplace_back(value);
  } else if (key == "timeout") {
    options.timeout = option_duration(key, value);
  } else {
    if (key == "allow_minority") key = "group.allow_minority";
    if (key == "progress_thread") key = "progress.thread";
    options.settings.emplace_back(key, value);
  }
}

}  // namespace

Options options_from_texts(const char* const* texts) {
  Options options;
  for (int index = 0; texts != nullptr && texts[index] != nullptr; ++index) {
    const std::string_view text = texts[index];
    // The text is not shown, since it may be the secret.
    if (text.find('=') == std::string_view::npos) {
      fail(Fault::invalid_argument, "option {} is not of the form key=value", index);
    }
    const auto [key, value] = cut(text, '=');
    set_option(options, key, value);
  }
  return options;
}

}  // namespace minimpi::embed
