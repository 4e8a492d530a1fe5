#pragma once

#include <ucc/api/ucc.h>

#include <string_view>

namespace minimpi::ucc {

// UCC's functions. It stays loaded for good, since it leaves threads and exit handlers behind.
class Library {
 public:
  // Throws if it cannot be loaded.
  Library();

  // Throws if the status is an error.
  ucc_status_t check(ucc_status_t status, std::string_view action) const;

 private:
  void* find(const char* name) const;

  void* handle_;

 public:
#define MINIMPI_UCC_FUNCTION(name) \
  decltype(&ucc_##name) const name = reinterpret_cast<decltype(&ucc_##name)>(find("ucc_" #name))
  MINIMPI_UCC_FUNCTION(status_string);
  MINIMPI_UCC_FUNCTION(lib_config_read);
  MINIMPI_UCC_FUNCTION(lib_config_release);
  MINIMPI_UCC_FUNCTION(init_version);
  MINIMPI_UCC_FUNCTION(lib_get_attr);
  MINIMPI_UCC_FUNCTION(finalize);
  MINIMPI_UCC_FUNCTION(context_config_read);
  MINIMPI_UCC_FUNCTION(context_config_modify);
  MINIMPI_UCC_FUNCTION(context_config_release);
  MINIMPI_UCC_FUNCTION(context_create);
  MINIMPI_UCC_FUNCTION(context_progress);
  MINIMPI_UCC_FUNCTION(context_destroy);
  MINIMPI_UCC_FUNCTION(team_create_post);
  MINIMPI_UCC_FUNCTION(team_create_test);
  MINIMPI_UCC_FUNCTION(team_destroy);
  MINIMPI_UCC_FUNCTION(collective_init);
  MINIMPI_UCC_FUNCTION(collective_post);
  MINIMPI_UCC_FUNCTION(collective_finalize);
#undef MINIMPI_UCC_FUNCTION
};

}  // namespace minimpi::ucc
