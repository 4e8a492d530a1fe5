#pragma once

#include <minimpi/collectives.hpp>

#include "collectives/call.hpp"
#include "collectives/ops/reducer.hpp"
#include "runtime/communicator.hpp"

namespace minimpi::embed {

class GroupState;

// Throws if two plain buffers share any byte, or if one view is given twice.
void check_apart(const Input& input, const Input& output);

// A collective's checked arguments, as a Call and all that it refers to. It stays in place.
class Description {
 public:
  // Throws if the arguments are wrong in a way that this member can see.
  Description(const detail::Arguments& arguments, GroupState& group);
  Description(const Description&) = delete;
  Description& operator=(const Description&) = delete;

  const Call& call() const { return call_; }

 private:
  // What few collectives need.
  struct Extras {
    std::vector<Payload> send_blocks;
    std::vector<Payload> recv_blocks;
    std::vector<std::size_t> bounds;
    std::vector<TypeRef> types;
    UserAlgorithm algorithm;
    std::optional<Reducer> reducer;
    Call unguarded;
    std::optional<std::string> thrown;  // by the function of the reduction
  };

  Extras& extras();
  Payload keep(const Input& buffer);
  std::span<const Payload> keep(const std::vector<Input>& blocks, std::size_t count,
                                std::vector<Payload>& storage);
  void describe_reduction(const detail::Arguments& arguments, GroupState& group);
  void describe_shares(const detail::Arguments& arguments, const Communicator& comm);
  void describe_other(const detail::Arguments& arguments, const GroupState& group);
  Op guard(const Op& op);

  static Task run_guarded(Context& ctx, const Call& call);
  static Task run_users(Context& ctx, const Call& call);

  Call call_;
  std::unique_ptr<Extras> extras_;
};

}  // namespace minimpi::embed
