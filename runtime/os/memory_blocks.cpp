#include "runtime/os/memory_blocks.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <fstream>

#include "runtime/os/process.hpp"

namespace minimpi::os {
namespace {

// Empty if the file is too short.
template <class Record>
std::vector<Record> read_records(std::ifstream& file, std::uint64_t offset, std::uint64_t bytes) {
  constexpr std::uint64_t kMostBytes = 256 << 20;
  std::vector<Record> records(bytes <= kMostBytes ? bytes / sizeof(Record) : 0);
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(records.data()), std::ssize(records) * sizeof(Record));
  return file ? records : std::vector<Record>();
}

// From the file's symbol table, which is there unless the file was stripped.
std::vector<MemoryBlock> variables_in(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  const auto header = read_records<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return {};
  const auto sections =
      read_records<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  std::vector<MemoryBlock> variables;
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const Elf64_Shdr& strings = sections[table.sh_link];
    std::vector<char> names = read_records<char>(file, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : read_records<Elf64_Sym>(file, table.sh_offset, table.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_name >= names.size()) continue;
      variables.push_back({symbol.st_value, symbol.st_value + symbol.st_size,
                           std::string("the variable ") + &names[symbol.st_name]});
    }
  }
  return variables;
}

// glibc's malloc puts two words before each block. The second is the distance to the next such
// pair, with flags in its low bits. A block may also use the first word of the next pair.
constexpr std::uintptr_t kChunkHeader = 16;
constexpr std::uintptr_t kChunkFlags = 7;

__attribute__((no_sanitize("address", "thread"))) std::uintptr_t word_at(std::uintptr_t address) {
  return *reinterpret_cast<const volatile std::uintptr_t*>(address);
}

std::uintptr_t start_of_heap() {
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with("[heap]")) return std::stoull(line, nullptr, 16);
  }
  return 0;
}

// It trusts the walk only if that ends exactly where the heap does.
std::optional<MemoryBlock> heap_block_around(std::uintptr_t address) {
  constexpr int kMostChunks = 100'000;
  const auto top = reinterpret_cast<std::uintptr_t>(::sbrk(0));
  std::uintptr_t chunk = address < top ? start_of_heap() : 0;
  if (chunk == 0 || address < chunk) return std::nullopt;
  std::optional<MemoryBlock> found;
  for (int count = 0; count < kMostChunks && chunk + kChunkHeader <= top; ++count) {
    const std::uintptr_t size = word_at(chunk + 8) & ~kChunkFlags;
    if (size < kChunkHeader || size % kChunkHeader != 0 || size > top - chunk) return std::nullopt;
    if (address >= chunk + kChunkHeader && address < chunk + size + 8) {
      found = {chunk + kChunkHeader, chunk + size + 8, "its block from malloc"};
    }
    chunk += size;
  }
  return chunk == top ? found : std::nullopt;
}

// A large block has whole pages of its own, and a flag that says so.
std::optional<MemoryBlock> mapped_block_at(std::uintptr_t address) {
  constexpr std::uintptr_t kMapped = 2;
  const auto page = static_cast<std::uintptr_t>(::getpagesize());
  const std::uintptr_t chunk = address - kChunkHeader;
  if (chunk % page != 0 || word_at(chunk) != 0) return std::nullopt;
  const std::uintptr_t size = word_at(chunk + 8) - kMapped;
  constexpr std::uintptr_t kLeastMapped = 128 << 10;
  if (size % page != 0 || size < kLeastMapped || size > ~chunk) return std::nullopt;
  return MemoryBlock{address, chunk + size, "its block from malloc"};
}

std::optional<MemoryBlock> stack_frame_around(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    std::uintptr_t below;
    std::optional<MemoryBlock> found;
  };
  const auto visit = [](_Unwind_Context* context, void* state) {
    auto& [wanted, below, found] = *static_cast<Search*>(state);
    const std::uintptr_t above = _Unwind_GetCFA(context);
    if (below <= wanted && wanted < above) found = {below, above, "its function's stack frame"};
    below = above;
    return found ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  Search search{address, UINTPTR_MAX, std::nullopt};
  _Unwind_Backtrace(visit, &search);
  return search.found;
}

}  // namespace

std::optional<MemoryBlock> MemoryBlocks::around(const void* address) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  std::optional<MemoryBlock> block = variable_around(address);
  if (!block) block = heap_block_around(number);
  if (!block) block = stack_frame_around(number);
  return block ? block : mapped_block_at(number);
}

std::optional<MemoryBlock> MemoryBlocks::variable_around(const void* address) {
  Dl_info where{};
  link_map* object = nullptr;
  if (::dladdr1(address, &where, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) == 0) {
    return std::nullopt;
  }
  const auto [entry, fresh] = variables_.try_emplace(object->l_name);
  if (fresh) entry->second = variables_in(entry->first.empty() ? executable_path() : entry->first);
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  std::optional<MemoryBlock> found;  // the longest, if several names share the memory
  for (const MemoryBlock& variable : entry->second) {
    const std::uintptr_t begin = object->l_addr + variable.begin;
    const std::uintptr_t end = object->l_addr + variable.end;
    if (begin <= number && number < end && (!found || end > found->end)) {
      found = {begin, end, variable.description};
    }
  }
  return found;
}

}  // namespace minimpi::os
