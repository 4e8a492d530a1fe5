#include "api/c/tools/tool_call.hpp"

#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

ToolState& tool_state_at_any_time() {
  return lasting([] { return ToolState(); });
}

// The calls take the library's lock, which any thread may do at every thread level.
void initialize_tools(int required, int& provided) {
  if (required != MPI_THREAD_SINGLE && required != MPI_THREAD_FUNNELED &&
      required != MPI_THREAD_SERIALIZED && required != MPI_THREAD_MULTIPLE) {
    refuse_tool(MPI_T_ERR_INVALID);
  }
  ToolState& state = tool_state_at_any_time();
  if (state.users++ == 0) state.began_before_mpi = process.runtime == nullptr;
  provided = required;
}

void finalize_tools() {
  if (--tool_state().users == 0) tool_state_at_any_time() = {};
}

}  // namespace

void refuse_tool(int code) { throw Rejection(code, "a call of the tool interface has failed"); }

int tool_error(const std::exception& error) {
  const int code = Rejection(error).code();
  if (code >= MPI_T_ERR_CANNOT_INIT) return code;
  return code == MPI_ERR_NO_MEM ? MPI_T_ERR_MEMORY : MPI_T_ERR_INVALID;
}

ToolState& tool_state() {
  ToolState& state = tool_state_at_any_time();
  if (state.users == 0) refuse_tool(MPI_T_ERR_NOT_INITIALIZED);
  return state;
}

void give_text(std::string_view text, char* buffer, int* length) {
  if (length == nullptr) return;
  const bool has_room = buffer != nullptr && *length > 0;
  *length = 1 + (has_room ? write_text(text, buffer, *length) : static_cast<int>(text.size()));
}

MINIMPI_ANY_TIME_TOOL_ENTRY(MPI_T_init_thread, (int required, int* provided),
                            initialize_tools(required, out(provided)))
MINIMPI_TOOL_ENTRY(MPI_T_finalize, (), finalize_tools())

}  // namespace minimpi::c
