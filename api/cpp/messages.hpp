#pragma once

#include <minimpi/group.hpp>

#include "api/cpp/pending.hpp"
#include "datatype/datatype.hpp"

namespace minimpi::embed {

// What a receive from kNobody gets.
inline constexpr Status kNoMessage{kNobody, kAnyTag, 0};

// A nonblocking send or receive. It keeps the datatype of a view alive.
class PendingMessage : public Pending, private CompletionHandler {
 public:
  PendingMessage(GroupState& group, const Input& data);

  Operation& operation() { return operation_; }
  // Call once the operation is posted.
  void follow(const Limit& limit);
  Status status() const override;
  void count_as_receive() { is_receive_ = true; }

  bool has_arrived() const override { return operation_.stage == Operation::Stage::ready; }

 protected:
  // Ends it if the operation has ended, and else has that happen when it does.
  bool end_with_operation();
  void withdraw() override;

 private:
  void on_done(Operation& operation) override;

  Operation operation_;
  TypeRef type_;
  bool is_receive_ = false;
};

}  // namespace minimpi::embed
