#pragma once

#include <string>

// What the C interface contributes to minirun's diagnoses: names for what the runtime knows by
// number, and the epilogue, a last report that lets minirun compare the ranks' collectives.
namespace minimpi::c {

struct Comm;

// Its name, or "an unnamed communicator of 4 ranks".
std::string display_name(const Comm& comm);

// Has reports of deadlock name communicators and collectives as the program knows them.
void set_report_vocabulary();
// Call when a communicator can have no more collectives.
void note_end_of(const Comm& comm);
// Call as the runtime stops.
void report_epilogue();

}  // namespace minimpi::c
