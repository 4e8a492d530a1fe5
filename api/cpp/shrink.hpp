#pragma once

#include <memory>
#include <minimpi/limit.hpp>
#include <vector>

#include "membership/agreement.hpp"
#include "runtime/fault.hpp"

// The steps of shrink() that regroup() takes too. Call them without the lock.
namespace minimpi::embed {

class GroupState;

// What the members of a group have agreed on.
struct Decision {
  std::shared_ptr<GroupState> successor;
  membership::Agreement::Flags flags = 0;        // the bitwise AND of its members'
  std::shared_ptr<GroupState> predecessor = {};  // of the successor
  std::vector<Rank> left_out = {};               // of an agree()
};

// As shrink(), except that it does not revoke the group, nor mind how few remain.
Decision decide_on_successor(const std::shared_ptr<GroupState>& group,
                             membership::Agreement::Flags flags, const Limit& limit);
// Lets the other members shrink the group without waiting for this one.
void withdraw_from(GroupState& group);

Error too_few_members(Rank size, Rank min_size);

}  // namespace minimpi::embed
