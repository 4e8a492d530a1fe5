#pragma once

#include "api/cpp/enrolment.hpp"

namespace minimpi::embed {

// For join(): waits until this member is in a group of the minimum size. `first` is the group that
// it has formed with others, or null if it is to call its contacts.
std::shared_ptr<GroupState> await_full_group(const std::shared_ptr<Enrolment>& enrolment,
                                             const std::shared_ptr<GroupState>& first,
                                             const Limit& limit);

}  // namespace minimpi::embed
