#pragma once

// Has a rank tell minirun where it was when it crashed or was interrupted. The signal then ends it
// as it would have anyway. A signal that the program handles or ignores is left alone.
namespace minimpi::c {

// Call once the runtime has started, and as it stops.
void report_fatal_signals();
void stop_reporting_fatal_signals();

}  // namespace minimpi::c
