#include "collectives/ops/reducer.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "runtime/error.hpp"

namespace minimpi {
namespace {

[[noreturn]] void refuse_operation(Builtin op, const Datatype& type) {
  if (type.is_predefined()) {
    const auto id = static_cast<Predefined>(&type - kPredefinedTypes.data());
    fail(Fault::invalid_op, "{} is not defined for {}", name_of(op), facts_of(id).name);
  }
  fail(Fault::invalid_op, "{} is not defined for {}", name_of(op),
       type.kind() ? "the elements of this datatype" : "a datatype of mixed elements");
}

// Instances laid out as a user's function expects them, and aligned for it.
class Instances {
 public:
  Instances(const Datatype& type, std::int64_t count) : buffer_(nullptr, count, type) {}

  // Uses the payload's own memory, if the instances already lie there as they should.
  bool borrow(const Payload& payload) {
    // One padded instance is a run too, but a function that assigns it writes the padding.
    if (!payload.contiguous() || !buffer_.type->contiguous()) return false;
    buffer_.address = displace(payload.data(), -buffer_.type->true_bounds().lower);
    const std::size_t strides = static_cast<std::size_t>(buffer_.type->extent()) | kAlignment;
    return reinterpret_cast<std::uintptr_t>(buffer_.address) % (strides & -strides) == 0;
  }

  void copy_from(const Payload& payload) {
    const Bounds footprint = buffer_.footprint();
    const std::int64_t lower = footprint.lower & -std::int64_t{kAlignment};
    scratch_ = std::make_unique_for_overwrite<std::byte[]>(
        static_cast<std::size_t>(footprint.upper - lower) + kAlignment);  // and trailing padding
    buffer_.address = displace(scratch_.get(), -lower);
    copy(payload, buffer_.payload());
  }

  const TypedBuffer& buffer() const { return buffer_; }

 private:
  static constexpr std::size_t kAlignment = alignof(std::max_align_t);

  TypedBuffer buffer_;
  std::unique_ptr<std::byte[]> scratch_;
};

}  // namespace

const KernelTable& best_kernels() {
  static const KernelTable table = [] {
    KernelTable kernels = element_kernels();
    if (const auto sets = vector_instruction_sets(); !sets.empty()) sets.front()(kernels);
    return kernels;
  }();
  return table;
}

std::string_view name_of(Builtin builtin) {
  static constexpr std::array<std::string_view, kBuiltinCount> kNames = {
      "MPI_SUM",  "MPI_PROD", "MPI_MIN", "MPI_MAX",  "MPI_BAND",   "MPI_BOR",
      "MPI_BXOR", "MPI_LAND", "MPI_LOR", "MPI_LXOR", "MPI_MINLOC", "MPI_MAXLOC"};
  return kNames[static_cast<std::size_t>(builtin)];
}

Reducer::Reducer(Op op, const Datatype& type)
    : op_(std::move(op)),
      type_(type),
      unit_(static_cast<std::size_t>(std::max<std::int64_t>(type.size(), 1))) {
  if (op_.is_builtin()) find_kernel();
}

Reducer::Reducer(Builtin op, const Datatype& type) : op_(op), type_(type) { find_kernel(); }

inline void Reducer::find_kernel() {
  const std::optional<Kind> kind = type_->kind();
  if (kind) kernel_ = &best_kernels().at(op_.builtin(), *kind);
  if (kernel_ == nullptr || kernel_->elements == nullptr) refuse_operation(op_.builtin(), *type_);
  unit_ = kernel_->element_size;
}

void Reducer::combine_through_staging(const Payload& out, const Payload& left,
                                      const Payload& right) const {
  // Both stay in the first-level cache between packing, combining and unpacking.
  constexpr std::size_t kStage = 8192;
  alignas(kPieceGranule) std::array<std::byte, kStage> left_stage;
  alignas(kPieceGranule) std::array<std::byte, kStage> right_stage;
  const std::size_t step = kStage - kStage % (unit_ * kPieceGranule);

  for (std::size_t offset = 0; offset < out.size(); offset += step) {
    const std::size_t size = std::min(step, out.size() - offset);
    const auto packed = [&](const Payload& operand, std::byte* stage) {
      if (operand.contiguous()) return operand.data() + offset;
      operand.read(offset, {stage, size});
      return stage;
    };
    std::byte* result = out.contiguous() ? out.data() + offset : left_stage.data();
    (*kernel_)(result, packed(left, left_stage.data()), packed(right, right_stage.data()), size);
    if (!out.contiguous()) out.write(offset, {result, size});
  }
}

void Reducer::combine_with_function(const Payload& out, const Payload& left,
                                    const Payload& right) const {
  // Bounds the scratch, however long the payloads are.
  constexpr std::size_t kSpan = 65536;
  const std::size_t stride = std::max(unit_, static_cast<std::size_t>(std::abs(type_->extent())));
  const std::size_t step = std::max<std::size_t>(kSpan / stride, 1) * unit_;
  const auto is_out = [&](const Payload& operand) {
    return operand.contiguous() && operand.data() == out.data();
  };

  for (std::size_t offset = 0; offset < out.size(); offset += step) {
    const std::size_t size = std::min(step, out.size() - offset);
    const auto count = static_cast<std::int64_t>(size / unit_);
    const Payload result = out.slice(offset, size);

    Instances in(*type_, count);
    if (!in.borrow(left.slice(offset, size))) in.copy_from(left.slice(offset, size));

    // The function overwrites its right operand, so that one starts where the result belongs.
    Instances inout(*type_, count);
    const bool in_place = !is_out(left) && inout.borrow(result);
    if (!in_place) {
      inout.copy_from(right.slice(offset, size));
    } else if (!is_out(right)) {
      copy(right.slice(offset, size), result);
    }
    call_function(in.buffer().address, inout.buffer().address, count);
    if (!in_place) copy(inout.buffer().payload(), result);
  }
}

void Reducer::call_function(const void* in, void* inout, std::int64_t count) const {
  in_user_function_ = true;
  try {
    op_.function()(in, inout, count);
  } catch (...) {
    in_user_function_ = false;
    throw;
  }
  in_user_function_ = false;
}

void Combining::pack(const std::byte* /*base*/, std::size_t offset, Bytes out) const {
  out_.read(offset, out);
}

void Combining::unpack(std::byte* /*base*/, std::size_t offset, ConstBytes in) const {
  const std::size_t unit = reducer_->unit();
  if (partial_size_ != 0) {
    const ConstBytes rest = in.first(std::min(unit - partial_size_, in.size()));
    std::ranges::copy(rest, partial_.begin() + partial_size_);
    partial_size_ += rest.size();
    if (partial_size_ < unit) return;
    offset += rest.size();
    in = in.subspan(rest.size());
    absorb(offset - unit, ConstBytes(partial_).first(unit));
  }
  partial_size_ = in.size() % unit;
  absorb(offset, in.first(in.size() - partial_size_));
  std::ranges::copy(in.last(partial_size_), partial_.begin());
}

void Combining::absorb(std::size_t offset, ConstBytes elements) const {
  const Payload incoming{elements.data(), elements.size()};
  const Payload out = out_.slice(offset, elements.size());
  const Payload held = held_.slice(offset, elements.size());
  if (side_ == Incoming::left) {
    reducer_->combine(out, incoming, held);
  } else {
    reducer_->combine(out, held, incoming);
  }
}

}  // namespace minimpi
