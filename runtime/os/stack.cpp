#include "runtime/os/stack.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>

namespace minimpi::os {
namespace {

// Returns false for an address in no file, as after a call through a bad pointer.
bool locate(std::uintptr_t address, Stack::Frame& frame) {
  Dl_info where{};
  link_map* object = nullptr;
  if (::dladdr1(reinterpret_cast<const void*>(address), &where, reinterpret_cast<void**>(&object),
                RTLD_DL_LINKMAP) == 0) {
    return false;
  }
  frame.offset = address - object->l_addr;
  frame.symbol.assign(where.dli_sname != nullptr ? where.dli_sname : "");
  frame.object.assign(object->l_name);
  if (auto& [size, letters] = frame.object; size == 0) {
    size = std::max<ssize_t>(::readlink("/proc/self/exe", letters.data(), letters.size()), 0);
  }
  return true;
}

}  // namespace

void Stack::read_interrupted() {
  struct Walk {
    Stack& stack;
    bool past_handler;
  };
  const auto visit = [](_Unwind_Context* context, void* state) {
    auto& [stack, past_handler] = *static_cast<Walk*>(state);
    // The interrupted frame has the address of an instruction, and the others return addresses.
    int interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
    past_handler |= interrupted != 0;
    if (past_handler &&
        locate(interrupted != 0 ? address : address - 1, stack.frames[stack.depth])) {
      ++stack.depth;
    }
    return stack.depth == stack.frames.size() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  depth = 0;
  Walk walk{*this, false};
  _Unwind_Backtrace(visit, &walk);
}

}  // namespace minimpi::os
