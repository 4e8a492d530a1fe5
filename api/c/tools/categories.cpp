// The categories of variables: one for the counters, and one for each first word of a setting's
// key.

#include <algorithm>
#include <numeric>

#include "api/c/tools/tool_call.hpp"
#include "collectives/settings.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

struct Category {
  std::string name;
  std::string meaning;
  std::vector<int> cvars = {};
  std::vector<int> pvars = {};
};

const std::vector<Category>& categories() {
  return lasting([] {
    std::vector<Category> all{{"counters", "What this rank has sent, received and waited for"},
                              {"general", "Settings whose keys have no dot"}};
    all[0].pvars.resize(pvar_count());
    std::iota(all[0].pvars.begin(), all[0].pvars.end(), 0);
    for (int index = 0; index < std::ssize(settings_table()); ++index) {
      const std::string& key = to_row(settings_table(), index).key;
      const std::size_t dot = key.find('.');
      const std::string name = dot != std::string::npos ? key.substr(0, dot) : "general";
      auto category = std::ranges::find(all, name, &Category::name);
      if (category == all.end())
        category = all.insert(category, {name, "The settings " + name + ".*"});
      category->cvars.push_back(index);
    }
    return all;
  });
}

// Writes as many as fit.
void give_indices(std::span<const int> indices, int room, int* array) {
  const std::span wanted = to_span(array, room, "indices");
  std::copy_n(indices.begin(), std::min(indices.size(), wanted.size()), wanted.begin());
}

}  // namespace

MINIMPI_TOOL_ENTRY(MPI_T_category_get_num, (int* num_cat),
                   out(num_cat) = static_cast<int>(categories().size()))
MINIMPI_TOOL_ENTRY(MPI_T_category_changed, (int* update_number), out(update_number) = 0)
MINIMPI_TOOL_ENTRY(MPI_T_category_get_index, (const char* name, int* cat_index),
                   out(cat_index) = index_where(categories(), [&](const Category& each) {
                     return each.name == to_text(name, "the name");
                   }))
MINIMPI_TOOL_ENTRY(MPI_T_category_get_info,
                   (int cat_index, char* name, int* name_len, char* desc, int* desc_len,
                    int* num_cvars, int* num_pvars, int* num_categories),
                   const Category& category = to_row(categories(), cat_index);
                   give_text(category.name, name, name_len);
                   give_text(category.meaning, desc, desc_len);
                   give(num_cvars, static_cast<int>(category.cvars.size()));
                   give(num_pvars, static_cast<int>(category.pvars.size()));
                   give(num_categories, 0))
MINIMPI_TOOL_ENTRY(MPI_T_category_get_cvars, (int cat_index, int len, int indices[]),
                   give_indices(to_row(categories(), cat_index).cvars, len, indices))
MINIMPI_TOOL_ENTRY(MPI_T_category_get_pvars, (int cat_index, int len, int indices[]),
                   give_indices(to_row(categories(), cat_index).pvars, len, indices))

// No category holds another, or an event.
MINIMPI_TOOL_ENTRY(MPI_T_category_get_categories, (int cat_index, int, int*),
                   to_row(categories(), cat_index))
MINIMPI_TOOL_ENTRY(MPI_T_category_get_events, (int cat_index, int, int*),
                   to_row(categories(), cat_index))
MINIMPI_TOOL_ENTRY(MPI_T_category_get_num_events, (int cat_index, int* num_events),
                   to_row(categories(), cat_index), out(num_events) = 0)

}  // namespace minimpi::c
