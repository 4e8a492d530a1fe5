#pragma once

#include <cstdint>
#include <string>
#include <tuple>

namespace minimpi {

// Who a member of an embedded group is, whatever its rank.
struct MemberCard {
  static auto fields(auto& self) {
    return std::tie(self.name, self.address, self.epoch, self.incarnation);
  }

  std::string name;
  std::string address = {};       // "host:port" of its AdmissionListener, if it has one
  std::uint64_t epoch = 0;        // of the last group that it was in
  std::uint64_t incarnation = 0;  // random, and new whenever it starts or leaves a group
};

}  // namespace minimpi
