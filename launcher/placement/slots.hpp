#pragma once

#include <vector>

#include "launcher/options/options.hpp"

namespace minimpi::launcher {

// One round of the hosts' slots, in the order in which ranks take them.
class Slots {
 public:
  // With no hosts, the slots are this host's CPUs. With a rank file, they are its lines.
  Slots(const Hosts& hosts, const Options& options);

  std::size_t size() const { return order_.size(); }
  // The hosts of the next `count` ranks, from slot `next` on, which it advances. More ranks than
  // slots wrap around, where that is allowed.
  std::vector<const Host*> take(std::size_t& next, std::size_t count) const;

 private:
  void follow_rank_file(const Hosts& hosts);
  void count_slots(const Options& options);

  const Placement& placement_;
  Hosts hosts_;
  std::vector<std::size_t> order_;  // places in hosts_
};

}  // namespace minimpi::launcher
