#include "runtime/settings/service_links.hpp"

#include <cctype>

namespace minimpi {

// For a service called NAME, they are:
//
//   NAME_SERVICE_HOST   NAME_SERVICE_PORT   NAME_SERVICE_PORT_HTTP
//   NAME_PORT=tcp://10.0.0.1:80   NAME_PORT_80_TCP   NAME_PORT_80_TCP_ADDR and the like
//   NAME_NAME=/web/name   NAME_ENV_ANY_VARIABLE_OF_THE_SERVICE
bool is_service_link_variable(std::string_view name, std::string_view value) {
  constexpr std::size_t kNowhere = std::string_view::npos;
  constexpr std::string_view kPort = "_PORT_";
  for (std::size_t at = name.find(kPort); at != kNowhere; at = name.find(kPort, at + 1)) {
    const std::string_view rest = name.substr(at + kPort.size());
    if (!rest.empty() && std::isdigit(static_cast<unsigned char>(rest.front())) != 0) return true;
  }
  return name.ends_with("_SERVICE_HOST") || name.find("_SERVICE_PORT") != kNowhere ||
         (name.ends_with("_PORT") && value.find("://") != kNowhere) ||
         (name.ends_with("_NAME") && value.starts_with('/')) || name.find("_ENV_") != kNowhere;
}

}  // namespace minimpi
