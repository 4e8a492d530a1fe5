#pragma once

#include <minimpi/join.hpp>

#include "runtime/bootstrap/admission.hpp"
#include "runtime/observe/log.hpp"
#include "runtime/settings/settings.hpp"

namespace minimpi::embed {

// What lasts from a join() until its last group is gone. Each admission starts a new Member with a
// new runtime, and they all share this.
struct Enrolment {
  // This member's card, as of now.
  MemberCard card() const { return listener ? listener->greeting().member : MemberCard{name}; }
  Rank min_size() const { return static_cast<Rank>(settings.integer("group.min_size")); }
  bool allows_minority() const { return settings.flag("group.allow_minority"); }

  Settings settings;
  Log log;
  std::optional<Limit::Clock::duration> timeout;
  JoinRequest credentials;  // with no rank, size or limit
  std::string name;
  std::vector<std::string> contacts;
  decltype(Options::on_change) on_change;
  std::unique_ptr<AdmissionListener> listener = {};  // null unless the group can grow
  std::set<std::string> acquaintances = {};          // see GroupSearch
};

// Starts a runtime with the other members of the bootstrap's job, and returns the group of them
// all. Its epoch is above that of any group that they were in.
std::shared_ptr<GroupState> form_group(const std::shared_ptr<Enrolment>& enrolment,
                                       std::unique_ptr<Bootstrap> bootstrap, const Limit& limit);

// Gives the program `next` in place of `previous`, which is null after a join, and reports the
// change. Do not hold the lock.
Group replace_group(const std::shared_ptr<GroupState>& previous,
                    const std::shared_ptr<GroupState>& next);

}  // namespace minimpi::embed
