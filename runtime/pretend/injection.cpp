#include "runtime/pretend/injection.hpp"

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"
#include "runtime/pretend/model.hpp"

namespace minimpi::pretend {
namespace {

Rank parse_rank(std::string_view text, std::string_view fault, Rank size) {
  const Rank rank = parse_integer(text).value_or(-1);
  if (rank >= 0 && rank < size) return rank;
  fail(Fault::invalid_setting, "cannot inject '{}': the ranks are 0 to {}", fault, size - 1);
}

Injections::Slowdown parse_slowdown(std::string_view ranks, std::string_view factor,
                                    std::string_view fault, Rank size) {
  const auto [one, other] = cut(ranks, '-');
  return {parse_rank(one, fault, size), parse_rank(one == ranks ? one : other, fault, size),
          parse_number(factor, fmt::format("the factor of '{}'", fault), 1, 1e6)};
}

}  // namespace

Injections Injections::parse(std::string_view list, Rank size) {
  Injections all;
  for (const std::string_view fault : split(list, ",")) {
    const std::vector<std::string_view> words = split(fault, ":");
    const int count = words.size() == 4 ? parse_integer(words[3]).value_or(0) : words.size() == 3;
    if (words.size() == 3 && words[0] == "slow") {
      all.slowdowns.push_back(parse_slowdown(words[1], words[2], fault, size));
    } else if (count > 0 && words[0] == "kill" && words[2].starts_with("MPI")) {
      all.kills.push_back({parse_rank(words[1], fault, size), std::string(words[2]), count});
    } else {
      fail(Fault::invalid_setting,
           "cannot inject '{}'; the forms are slow:RANK:FACTOR, slow:RANK-RANK:FACTOR and "
           "kill:RANK:MPI_Name[:COUNT]",
           fault);
    }
  }
  return all;
}

double Injections::slowness(Rank one, Rank other) const {
  double factor = 1;
  for (const Slowdown& each : slowdowns) {
    if (std::minmax(one, other) == std::minmax(each.one, each.other)) factor *= each.factor;
  }
  return factor;
}

}  // namespace minimpi::pretend
