#pragma once

// Marks what libminimpi.so exports: the C++ API, and what its installed headers call.
#define MINIMPI_PUBLIC __attribute__((visibility("default")))
