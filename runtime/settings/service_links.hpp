#pragma once

#include <string_view>

namespace minimpi {

// Whether Kubernetes or a Docker link would set this variable, to say where a service is. For a
// service called minimpi or minimpi-anything, such names look like misspelt settings.
bool is_service_link_variable(std::string_view name, std::string_view value);

}  // namespace minimpi
