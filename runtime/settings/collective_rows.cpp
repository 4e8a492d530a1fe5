#include "runtime/settings/collective_rows.hpp"

namespace minimpi {

void add_collective_rows(std::vector<Setting>& rows) {
  rows.push_back({"coll.reproducible", Setting::Type::flag, "false",
                  "Makes floating-point reductions independent of how ranks are placed on hosts"});
}

}  // namespace minimpi
