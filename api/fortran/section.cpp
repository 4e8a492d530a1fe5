#include "api/fortran/section.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "api/c/binding_support.hpp"
#include "api/fortran/datatype_cache.hpp"
#include "api/fortran/strides.hpp"

namespace minimpi::fortran {

// The first `size` bytes of a section, joined.
class SectionCopy final : public c::RequestObserver {
 public:
  SectionCopy(const Strides& strides, MPI_Aint size, Access access)
      : strides_(strides),
        size_((size + strides.run() - 1) / strides.run() * strides.run()),
        written_(access.written),
        keeps_original_(access.written && access.use == Use::request),
        bytes_(new std::byte[keeps_original_ ? 2 * size_ : size_]) {
    copy_in();
  }

  void* data() { return bytes_.get(); }

  void starting() override { copy_in(); }

  // While a request runs, the program or another request may change elements that this one does
  // not touch. So only those that it has changed go back.
  void completed() override {
    if (keeps_original_) {
      strides_.scatter_changes(bytes_.get(), bytes_.get() + size_, size_);
    } else if (written_) {
      strides_.scatter(bytes_.get(), size_);
    }
  }

 private:
  // Even a buffer for results is read, since the call may leave parts of it alone.
  void copy_in() {
    strides_.gather(bytes_.get(), size_);
    if (keeps_original_) std::memcpy(bytes_.get() + size_, bytes_.get(), size_);
  }

  Strides strides_;
  MPI_Aint size_;
  bool written_;
  bool keeps_original_;
  std::unique_ptr<std::byte[]> bytes_;
};

namespace {

// The bytes that `count` items of a datatype span, relative to the buffer.
struct Span {
  MPI_Aint extent = 0;
  MPI_Aint lower = 0;
  MPI_Aint item_end = 0;
  MPI_Aint end = 0;
};

// Empty if the arguments are wrong, which is for the C call to say.
Span span_of(MPI_Count count, MPI_Datatype type) {
  Span span;
  MPI_Aint size = 0;
  if (count <= 0 || type == MPI_DATATYPE_NULL ||
      PMPI_Type_get_extent(type, &span.lower, &span.extent) != MPI_SUCCESS) {
    return {};
  }
  PMPI_Type_get_true_extent(type, &span.lower, &size);
  MPI_Aint last = 0;
  if (size == 0 || __builtin_mul_overflow(count - 1, span.extent, &last)) return {};
  span.item_end = span.lower + size;
  span.lower += std::min<MPI_Aint>(last, 0);
  if (__builtin_add_overflow(span.item_end, std::max<MPI_Aint>(last, 0), &span.end)) return {};
  return span;
}

}  // namespace

template <class Descriptor>
void Section::inspect(const Descriptor& section, Access access) {
  const Strides strides(section);
  if (!strides.contiguous()) {
    if (access.use != Use::address) adapt(strides, access);
  } else if (access.use == Use::request && may_be_temporary(section)) {
    copy_temporary(strides.size(), access);
  }
}

template void Section::inspect(const CFI_cdesc_t&, Access);
#ifdef CFI_type_kind_shift
template void Section::inspect(const OwnDescriptor&, Access);
#endif

// The compiler frees its copy when the call returns, so the request needs one of its own.
void Section::copy_temporary(MPI_Aint size, Access access) {
  const Span span = span_of(count_, type_);
  if (span.lower < 0 || span.end == 0 || span.end > size) return;
  use_copy(new SectionCopy(Strides(address_, span.end), span.end, access));
}

void Section::adapt(const Strides& strides, Access access) {
  if (access.use == Use::kept) {
    address_ = nullptr;  // which the call refuses
    return;
  }
  const bool may_cache = access.may_retype && is_predefined(type_);
  DatatypeCache* cache = may_cache ? DatatypeCache::of_this_thread() : nullptr;
  if (MPI_Datatype known = cache != nullptr ? cache->find(strides, count_, type_) : nullptr) {
    return retype(known);
  }
  const Span span = count_ == kAll ? Span{.end = strides.size()} : span_of(count_, type_);
  if (span.lower < 0 || span.end > strides.size()) {
    address_ = c::to_pointer(c::BadBuffer::section_too_small);
    return;
  }
  if (span.end <= strides.run()) return;

  const bool items_fit_runs =
      span.extent > 0 && span.item_end <= span.extent && strides.run() % span.extent == 0;
  if (access.may_retype && items_fit_runs) {
    MPI_Datatype whole = strides.make_datatype(count_, type_, span.extent);
    if (cache != nullptr) cache->add(strides, count_, type_, whole);
    needs_finish_ = cache == nullptr;
    retype(whole);
  } else if (access.use == Use::epoch) {  // nothing would tell when a copy may go
    address_ = c::to_pointer(c::BadBuffer::section_splits_items);
  } else {
    use_copy(new SectionCopy(strides, span.end, access));
  }
}

void Section::retype(MPI_Datatype whole) {
  type_ = whole;
  count_ = 1;
}

void Section::use_copy(SectionCopy* copy) {
  copy_ = copy;
  address_ = copy->data();
  needs_finish_ = true;
}

void Section::release(int error, const int* request) {
  if (copy_ == nullptr) {
    PMPI_Type_free(&type_);
  } else if (request != nullptr && error == MPI_SUCCESS) {
    minimpi_observe_request(to_handle<MPI_Request>(*request), copy_);
  } else {
    copy_->completed();
    delete copy_;
  }
}

}  // namespace minimpi::fortran
