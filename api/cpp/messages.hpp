#pragma once

#include <minimpi/group.hpp>

#include "api/cpp/pending.hpp"
#include "datatype/datatype.hpp"

namespace minimpi::embed {

// What a receive from kNobody gets.
inline constexpr Status kNoMessage{kNobody, kAnyTag, 0};

// A nonblocking send or receive. It keeps the datatype of a view alive.
class PendingMessage final : public Pending, private CompletionHandler {
 public:
  PendingMessage(GroupState& group, const Input& data);

  Operation& operation() { return operation_; }
  // Call once the operation is posted.
  void follow(const Limit& limit);
  Status status() const;

  bool has_arrived() const override { return operation_.stage == Operation::Stage::ready; }

 private:
  void on_done(Operation& operation) override;
  void withdraw() override;

  Operation operation_;
  TypeRef type_;
};

}  // namespace minimpi::embed
