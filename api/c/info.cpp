#include "api/c/info.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <memory>
#include <unordered_map>

#include "api/c/diagnosis/origins.hpp"
#include "api/c/entry.hpp"
#include "runtime/runtime.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// What an MPI_Info names. The index lets a program set and look up any number of keys.
class InfoObject {
 public:
  explicit InfoObject(const Info& entries) {
    for (const auto& [key, value] : entries) set(key, value);
  }

  const Info& entries() const { return entries_; }

  std::optional<std::string_view> find(std::string_view key) const {
    const auto place = places_.find(std::string(key));
    if (place == places_.end()) return std::nullopt;
    return entries_[place->second].second;
  }

  void set(std::string_view key, std::string_view value) {
    if (const auto place = places_.find(std::string(key)); place != places_.end()) {
      entries_[place->second].second = value;
      return;
    }
    entries_.emplace_back(key, value);
    try {
      places_.emplace(key, entries_.size() - 1);
    } catch (const std::bad_alloc&) {
      entries_.pop_back();
      throw;
    }
  }

  // The last entry fills the gap: MPI lets a deletion renumber the keys.
  void erase(std::string_view key) {
    const auto place = places_.find(std::string(key));
    if (place == places_.end()) reject(MPI_ERR_INFO_NOKEY, "there is no key '{}'", key);
    places_.at(entries_.back().first) = place->second;
    std::swap(entries_[place->second], entries_.back());
    entries_.pop_back();
    places_.erase(place);
  }

 private:
  Info entries_;
  std::unordered_map<std::string, std::size_t> places_;
};

constinit HandleTable<MPI_Info, std::unique_ptr<InfoObject>> infos;

template <class Entries>
auto entry_for(Entries& info, std::string_view key) {
  return std::ranges::find(info, key, &Info::value_type::first);
}

std::string_view to_info_key(const char* text) {
  if (text == nullptr || *text == '\0') reject(MPI_ERR_INFO_KEY, "the key is null or empty");
  const std::string_view key = text;
  if (key.size() >= MPI_MAX_INFO_KEY) {
    reject(MPI_ERR_INFO_KEY, "a key of {} characters is longer than {}", key.size(),
           MPI_MAX_INFO_KEY - 1);
  }
  return key;
}

std::string_view to_info_value(const char* text) {
  if (text == nullptr) reject(MPI_ERR_INFO_VALUE, "the value is null");
  const std::string_view value = text;
  if (value.size() > MPI_MAX_INFO_VAL) {
    reject(MPI_ERR_INFO_VALUE, "a value of {} characters is longer than {}", value.size(),
           MPI_MAX_INFO_VAL);
  }
  return value;
}

// Without arguments from the program, it takes those that the process started with.
Info describe_process(std::span<char* const> given) {
  std::vector<std::string> words;
  for (const char* word : given) words.emplace_back(to_text(word, "an argument"));
  if (words.empty()) {
    std::ifstream command_line("/proc/self/cmdline");
    for (std::string word; std::getline(command_line, word, '\0');) words.push_back(word);
  }
  std::string arguments;
  for (std::size_t i = 1; i < words.size(); ++i) arguments += (i > 1 ? " " : "") + words[i];
  utsname system{};
  uname(&system);
  std::error_code no_directory;

  Info info{{"command", words.empty() ? "" : words[0]},
            {"argv", arguments},
            {"host", system.nodename},
            {"arch", system.machine},
            {"wdir", std::filesystem::current_path(no_directory)}};
  std::erase_if(info, [](const auto& entry) {
    return entry.second.empty() || entry.second.size() > MPI_MAX_INFO_VAL;
  });
  return info;
}

const InfoObject& to_info_object(MPI_Info handle) {
  if (handle != MPI_INFO_ENV) return *infos.at(handle);
  InfoObject& environment = lasting([] { return InfoObject(describe_process({})); });
  if (process.runtime != nullptr) {
    environment.set("maxprocs", std::to_string(process.runtime->world().size()));
  }
  return environment;
}

InfoObject& to_writable_info(MPI_Info handle) {
  if (handle == MPI_INFO_ENV) reject(MPI_ERR_INFO, "MPI_INFO_ENV cannot be changed or freed");
  return *infos.at(handle);
}

std::string_view nth_key(const Info& info, int n) {
  if (n < 0 || n >= std::ssize(info)) {
    reject(MPI_ERR_ARG, "there is no key number {} among {}", n, info.size());
  }
  return info[n].first;
}

// Sets the flag, and if there is a value, writes what fits of it and returns its whole length.
std::optional<int> read_value(MPI_Info info, const char* key, char* buffer, MPI_Count capacity,
                              int* flag) {
  const auto value = to_info_object(info).find(to_info_key(key));
  const std::size_t room = to_size(capacity, MPI_ERR_ARG);
  out(flag, "the flag") = value.has_value();
  if (!value) return std::nullopt;
  if (room != 0) write_text(*value, buffer, room);
  return static_cast<int>(value->size());
}

}  // namespace

std::optional<std::string_view> value_of(const Info& info, std::string_view key) {
  const auto entry = entry_for(info, key);
  if (entry == info.end()) return std::nullopt;
  return entry->second;
}

void assign(Info& info, std::string_view key, std::string_view value) {
  if (const auto entry = entry_for(info, key); entry != info.end()) {
    entry->second = value;
  } else {
    info.emplace_back(key, value);
  }
}

const Info& to_info(MPI_Info handle) { return to_info_object(handle).entries(); }

const Info& to_hints(MPI_Info handle) {
  return handle == MPI_INFO_NULL ? lasting([] { return Info(); }) : to_info(handle);
}

void set_info(MPI_Info handle, std::string_view key, std::string_view value) {
  to_writable_info(handle).set(key, value);
}

MPI_Info publish(const Info& info) { return hand_out(infos, std::make_unique<InfoObject>(info)); }

MINIMPI_ENTRY(MPI_Info_create, (MPI_Info * info), kNoComm, out(info) = publish(Info{}))
MINIMPI_ENTRY(MPI_Info_create_env, (int argc, char* argv[], MPI_Info* info), kNoComm,
              out(info) = publish(describe_process(to_span(argv, argc, "arguments"))))
MINIMPI_ENTRY(MPI_Info_dup, (MPI_Info info, MPI_Info* newinfo), kNoComm,
              out(newinfo) = publish(to_info(info)))
MINIMPI_ENTRY(MPI_Info_free, (MPI_Info * info), kNoComm, {
  to_writable_info(out(info));
  infos.erase(std::exchange(*info, MPI_INFO_NULL));
})

MINIMPI_ENTRY(MPI_Info_set, (MPI_Info info, const char* key, const char* value), kNoComm,
              set_info(info, to_info_key(key), to_info_value(value)))
MINIMPI_ENTRY(MPI_Info_delete, (MPI_Info info, const char* key), kNoComm,
              to_writable_info(info).erase(to_info_key(key)))
MINIMPI_ENTRY(MPI_Info_get_nkeys, (MPI_Info info, int* nkeys), kNoComm,
              out(nkeys) = static_cast<int>(to_info(info).size()))
MINIMPI_ENTRY(MPI_Info_get_nthkey, (MPI_Info info, int n, char* key), kNoComm,
              write_text(nth_key(to_info(info), n), key, MPI_MAX_INFO_KEY))
MINIMPI_ENTRY(MPI_Info_get_string,
              (MPI_Info info, const char* key, int* buflen, char* value, int* flag), kNoComm, {
                const auto length = read_value(info, key, value, out(buflen), flag);
                if (length) *buflen = *length + 1;
              })
MINIMPI_ENTRY(MPI_Info_get, (MPI_Info info, const char* key, int valuelen, char* value, int* flag),
              kNoComm, read_value(info, key, value, to_size(valuelen, MPI_ERR_ARG) + 1, flag))
MINIMPI_ENTRY(MPI_Info_get_valuelen, (MPI_Info info, const char* key, int* valuelen, int* flag),
              kNoComm,
              out(valuelen) = read_value(info, key, nullptr, 0, flag).value_or(out(valuelen)))
MINIMPI_HANDLE_ENTRIES(MPI_Info, MPI_Info, infos)

}  // namespace minimpi::c
