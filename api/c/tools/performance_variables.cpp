// Each of the runtime's Counters is a performance variable. They are 0 until it starts.

#include <cmath>

#include "api/c/tools/before_start.hpp"
#include "api/c/tools/tool_call.hpp"
#include "runtime/runtime.hpp"

namespace minimpi::c {
namespace {

struct PerformanceVariable {
  std::string_view name;
  int variable_class;
  std::uint64_t Counters::*counter;
  std::string_view meaning;

  // A level is always running, and cannot be changed. A timer is a double, in seconds.
  bool is_level() const { return variable_class == MPI_T_PVAR_CLASS_LEVEL; }
  bool is_timer() const { return variable_class == MPI_T_PVAR_CLASS_TIMER; }
  std::uint64_t now() const {
    return process.runtime != nullptr ? process.runtime->counters().*counter : 0;
  }
};

constexpr auto kPerformanceVariables = std::to_array<PerformanceVariable>({
    {"messages_sent", MPI_T_PVAR_CLASS_COUNTER, &Counters::messages_sent,
     "Messages that this rank has begun to send"},
    {"bytes_sent", MPI_T_PVAR_CLASS_AGGREGATE, &Counters::bytes_sent,
     "Bytes in the messages that this rank has begun to send"},
    {"messages_arrived", MPI_T_PVAR_CLASS_COUNTER, &Counters::messages_arrived,
     "Messages that have arrived or been announced, whether or not they have been received"},
    {"bytes_arrived", MPI_T_PVAR_CLASS_AGGREGATE, &Counters::bytes_arrived,
     "Bytes in the messages that have arrived or been announced"},
    {"messages_unexpected", MPI_T_PVAR_CLASS_COUNTER, &Counters::messages_unexpected,
     "Messages that arrived before their receives were posted"},
    {"rendezvous_sends", MPI_T_PVAR_CLASS_COUNTER, &Counters::rendezvous_sends,
     "Sends that had to be announced first, being long or out of credit"},
    {"posted_queue_length", MPI_T_PVAR_CLASS_LEVEL, &Counters::posted_length,
     "Receives that no message has matched"},
    {"unexpected_queue_length", MPI_T_PVAR_CLASS_LEVEL, &Counters::unexpected_length,
     "Messages that no receive has matched"},
    {"time_waiting", MPI_T_PVAR_CLASS_TIMER, &Counters::nanoseconds_waiting,
     "Seconds that calls have spent waiting, summed over threads"},
});

constexpr double kNanosecond = 1e-9;
constinit bool timer_was_started = false;

const PerformanceVariable& variable_of(const CounterReading& reading) {
  return to_row(kPerformanceVariables, reading.index);
}

// A session that is opened after MPI_Finalize has a new runtime, whose counters begin anew.
std::uint64_t current_value(const CounterReading& reading) {
  const std::uint64_t now = reading.started ? variable_of(reading).now() : 0;
  return reading.gained + now - std::min(now, reading.at_start);
}

void set_reading(CounterReading& reading, std::uint64_t value) {
  reading.gained = value;
  reading.at_start = variable_of(reading).now();
}

void set_started(CounterReading& reading, bool started) {
  set_reading(reading, current_value(reading));
  reading.started = started;
  if (!variable_of(reading).is_timer()) return;
  timer_was_started = true;
  if (process.runtime != nullptr) process.runtime->time_waits();
}

ToolState::PvarSession& to_pvar_session(MPI_T_pvar_session session) {
  return to_tool_object(tool_state().sessions, session, MPI_T_ERR_INVALID_SESSION);
}

CounterReading& to_reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
  return to_tool_object(to_pvar_session(session), handle);
}

// `error` is for a level, which cannot be changed.
CounterReading& to_changeable(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int error) {
  CounterReading& reading = to_reading(session, handle);
  if (variable_of(reading).is_level()) refuse_tool(error);
  return reading;
}

// Changes one handle's reading, or with MPI_T_PVAR_ALL_HANDLES, all that can be changed.
template <class Change>
void change_readings(MPI_T_pvar_session session, MPI_T_pvar_handle handle, int error,
                     Change change) {
  if (handle != MPI_T_PVAR_ALL_HANDLES) return change(to_changeable(session, handle, error));
  for (auto& [each, reading] : to_pvar_session(session)) {
    if (!variable_of(reading).is_level()) change(reading);
  }
}

void read_pvar(const CounterReading& reading, void* buffer) {
  if (variable_of(reading).is_timer()) {
    out(static_cast<double*>(buffer)) = static_cast<double>(current_value(reading)) * kNanosecond;
  } else {
    out(static_cast<unsigned long long*>(buffer)) = current_value(reading);
  }
}

void write_pvar(CounterReading& reading, const void* buffer) {
  if (!variable_of(reading).is_timer()) {
    return set_reading(reading, out(static_cast<const unsigned long long*>(buffer)));
  }
  const double nanoseconds = out(static_cast<const double*>(buffer)) / kNanosecond;
  if (!(nanoseconds >= 0 && nanoseconds < 0x1p63)) refuse_tool(MPI_T_ERR_INVALID);
  set_reading(reading, std::llround(nanoseconds));
}

void create_pvar_session(MPI_T_pvar_session& session) {
  session = ToolState::new_handle<MPI_T_pvar_session>();
  tool_state().sessions.try_emplace(session);
}

void free_pvar_session(MPI_T_pvar_session& session) {
  to_pvar_session(session);
  tool_state().sessions.erase(std::exchange(session, MPI_T_PVAR_SESSION_NULL));
}

void allocate_pvar(ToolState::PvarSession& session, int index, MPI_T_pvar_handle& handle,
                   int& count) {
  const bool started = to_row(kPerformanceVariables, index).is_level();
  handle = ToolState::new_handle<MPI_T_pvar_handle>();
  session[handle] = {index, started};
  count = 1;
}

void free_pvar(MPI_T_pvar_session session, MPI_T_pvar_handle& handle) {
  to_reading(session, handle);
  to_pvar_session(session).erase(std::exchange(handle, MPI_T_PVAR_HANDLE_NULL));
}

}  // namespace

int pvar_count() { return kPerformanceVariables.size(); }

bool tool_times_waits() { return timer_was_started; }

MINIMPI_TOOL_ENTRY(MPI_T_pvar_get_num, (int* num_pvar), out(num_pvar) = pvar_count())
MINIMPI_TOOL_ENTRY(MPI_T_pvar_get_index, (const char* name, int var_class, int* pvar_index),
                   out(pvar_index) = index_where(kPerformanceVariables, [&](const auto& each) {
                     return each.name == to_text(name, "the name") &&
                            each.variable_class == var_class;
                   }))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_get_info,
                   (int pvar_index, char* name, int* name_len, int* verbosity, int* var_class,
                    MPI_Datatype* type, MPI_T_enum* enumtype, char* desc, int* desc_len, int* bind,
                    int* readonly, int* continuous, int* atomic),
                   const PerformanceVariable& row = to_row(kPerformanceVariables, pvar_index);
                   give_text(row.name, name, name_len); give(verbosity, MPI_T_VERBOSITY_USER_BASIC);
                   give(var_class, row.variable_class);
                   give(type, row.is_timer() ? MPI_DOUBLE : MPI_UNSIGNED_LONG_LONG);
                   give(enumtype, MPI_T_ENUM_NULL); give_text(row.meaning, desc, desc_len);
                   give(bind, MPI_T_BIND_NO_OBJECT); give(readonly, row.is_level());
                   give(continuous, row.is_level()); give(atomic, !row.is_level()))

MINIMPI_TOOL_ENTRY(MPI_T_pvar_session_create, (MPI_T_pvar_session * session),
                   create_pvar_session(out(session)))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_session_free, (MPI_T_pvar_session * session),
                   free_pvar_session(out(session)))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_handle_alloc,
                   (MPI_T_pvar_session session, int pvar_index, void*, MPI_T_pvar_handle* handle,
                    int* count),
                   allocate_pvar(to_pvar_session(session), pvar_index, out(handle), out(count)))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_handle_free, (MPI_T_pvar_session session, MPI_T_pvar_handle* handle),
                   free_pvar(session, out(handle)))

MINIMPI_TOOL_ENTRY(MPI_T_pvar_start, (MPI_T_pvar_session session, MPI_T_pvar_handle handle),
                   change_readings(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                                   [](CounterReading& each) { set_started(each, true); }))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_stop, (MPI_T_pvar_session session, MPI_T_pvar_handle handle),
                   change_readings(session, handle, MPI_T_ERR_PVAR_NO_STARTSTOP,
                                   [](CounterReading& each) { set_started(each, false); }))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_reset, (MPI_T_pvar_session session, MPI_T_pvar_handle handle),
                   change_readings(session, handle, MPI_T_ERR_PVAR_NO_WRITE,
                                   [](CounterReading& each) { set_reading(each, 0); }))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_read,
                   (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf),
                   read_pvar(to_reading(session, handle), buf))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_write,
                   (MPI_T_pvar_session session, MPI_T_pvar_handle handle, const void* buf),
                   write_pvar(to_changeable(session, handle, MPI_T_ERR_PVAR_NO_WRITE), buf))
MINIMPI_TOOL_ENTRY(MPI_T_pvar_readreset,
                   (MPI_T_pvar_session session, MPI_T_pvar_handle handle, void* buf),
                   CounterReading& reading = to_changeable(session, handle,
                                                           MPI_T_ERR_PVAR_NO_WRITE);
                   read_pvar(reading, buf); set_reading(reading, 0))

}  // namespace minimpi::c
