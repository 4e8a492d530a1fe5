#pragma once

#include <minimpi/collectives.hpp>

#include "collectives/call.hpp"
#include "collectives/ops/reducer.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::embed {

class GroupState;

// Throws if two plain buffers share any byte, or if one view is given twice.
void check_apart(const Input& input, const Input& output);

// A collective's checked arguments: the Call that the algorithms take, and the owner of all that
// the Call points to. So it must not move.
class CheckedCall {
 public:
  // Throws if the arguments are wrong in a way that this member can see.
  CheckedCall(const detail::Arguments& arguments, GroupState& group);
  CheckedCall(const CheckedCall&) = delete;
  CheckedCall& operator=(const CheckedCall&) = delete;

  const Call& call() const { return call_; }
  // A hash of the arguments that all members must give alike.
  std::uint64_t shared_arguments() const { return shared_arguments_; }
  void set_fingerprint(Tag tag) { call_.fingerprint = tag; }
  // Whether it cannot succeed before every member has made the same call.
  bool needs_all_members() const {
    return call_.kind == Collective::barrier ||
           (call_.kind == Collective::allreduce && call_.recv.size() != 0);
  }

 private:
  // What only some collectives need. It is allocated on first use, to keep the usual ones quick.
  struct Extras {
    std::vector<Payload> send_blocks;
    std::vector<Payload> recv_blocks;
    std::vector<std::size_t> bounds;
    std::vector<TypeRef> types;
    UserAlgorithm algorithm;
    std::optional<Reducer> reducer;
    Call inner;  // the reduction that run_guarded() or run_average() wraps
    Predefined averaged = Predefined::byte;
    std::optional<std::string> thrown;  // by the function of the reduction
  };

  void describe(const detail::Arguments& arguments, GroupState& group);
  std::uint64_t hash_shared(const detail::Arguments& arguments) const;
  Extras& extras();
  Payload keep(const Input& buffer);
  std::span<const Payload> keep(const std::vector<Input>& blocks, std::size_t count,
                                std::vector<Payload>& storage);
  void describe_reduction(const detail::Arguments& arguments, GroupState& group);
  void describe_shares(const detail::Arguments& arguments, const Communicator& comm);
  void describe_other(const detail::Arguments& arguments, const GroupState& group);
  Op guard(const Op& op);

  static Task run_guarded(Context& ctx, const Call& call);
  static Task run_average(Context& ctx, const Call& call);
  static Task run_users(Context& ctx, const Call& call);

  Call call_;
  std::uint64_t shared_arguments_ = 0;
  std::unique_ptr<Extras> extras_;
};

}  // namespace minimpi::embed
