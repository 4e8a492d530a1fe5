// Data representations: MPI's own, and those that the program registers.

#include <climits>
#include <list>
#include <map>

#include "api/c/callback.hpp"
#include "api/c/datatype.hpp"
#include "api/c/entry.hpp"
#include "api/c/files/file.hpp"
#include "datatype/signature.hpp"
#include "runtime/support/lasting.hpp"

namespace minimpi::c {
namespace {

// A handle to show a callback. The program may have freed its own since the access began.
class LentType {
 public:
  explicit LentType(const Datatype& type)
      : handle(type.is_predefined() ? publish(TypeRef(type))
                                    : datatypes.insert({TypeRef(type), nullptr})) {}
  LentType(const LentType&) = delete;
  LentType& operator=(const LentType&) = delete;
  ~LentType() {
    if (datatypes.find(handle) != nullptr) datatypes.erase(handle);
  }

  MPI_Datatype handle;
};

template <class Count>
class RegisteredRepresentation final : public io::Representation {
 public:
  using Conversion = int(void*, MPI_Datatype, Count, void*, MPI_Offset, void*);

  RegisteredRepresentation(Conversion* on_read, Conversion* on_write,
                           MPI_Datarep_extent_function* on_extent, void* state)
      : on_read_(on_read), on_write_(on_write), on_extent_(on_extent), state_(state) {
    if (on_extent == nullptr) reject(MPI_ERR_ARG, "the extent function is null");
  }

  std::int64_t size_of(Predefined element) const override {
    MPI_Aint extent = 0;
    call("extent", on_extent_, LentType(predefined(element)).handle, &extent, state_);
    if (extent <= 0) {
      reject(MPI_ERR_CONVERSION, "the program's extent callback gave {} for {}", extent,
             facts_of(element).name);
    }
    return extent;
  }

  void encode(const TypedBuffer& from, std::int64_t elements, std::byte* to) const override {
    if (on_write_ != nullptr) return convert("write", on_write_, from, elements, to);
    from.payload().read(0, {to, unconverted_size(from, elements)});
  }

  void decode(std::byte* from, std::int64_t elements, const TypedBuffer& to) const override {
    if (on_read_ != nullptr) return convert("read", on_read_, to, elements, from);
    to.payload().write(0, {from, unconverted_size(to, elements)});
  }

 private:
  template <class Function, class... Args>
  static void call(const char* name, Function* function, Args... args) {
    try {
      run_callback(name, function, args...);
    } catch (const Rejection& error) {
      throw Rejection(MPI_ERR_CONVERSION, error.what());
    }
  }

  // Each call takes as many whole instances as its count can express.
  void convert(const char* name, Conversion* function, const TypedBuffer& buffer,
               std::int64_t elements, std::byte* stored) const {
    const std::int64_t each = buffer.type->measures().elements;
    const std::int64_t instances = std::numeric_limits<Count>::max() / each;
    if (instances == 0) {
      reject(MPI_ERR_VALUE_TOO_LARGE, "a datatype of {} elements needs MPI_Register_datarep_c",
             each);
    }
    const LentType type(*buffer.type);
    for (std::int64_t done = 0; done < elements;) {
      const std::int64_t count = std::min(instances * each, elements - done);
      call(name, function, static_cast<void*>(buffer.address), type.handle,
           static_cast<Count>(count), stored + stored_size(buffer.slice(0, done / each)), done,
           state_);
      done += count;
    }
  }

  std::size_t unconverted_size(const TypedBuffer& buffer, std::int64_t elements) const {
    if (stored_size(buffer) != buffer.size()) {
      reject(MPI_ERR_CONVERSION, "MPI_CONVERSION_FN_NULL needs the extents that are native");
    }
    return bytes_of_elements(*buffer.type, elements);
  }

  Conversion* on_read_;
  Conversion* on_write_;
  MPI_Datarep_extent_function* on_extent_;
  void* state_;
};

// None can be taken back, so they last as long as the process.
std::map<std::string, const io::Representation*, std::less<>>& known_representations() {
  return lasting([] {
    return std::map<std::string, const io::Representation*, std::less<>>{
        {"native", nullptr},
        {"internal", nullptr},
        {"external32", &io::external32()},
        // ROMIO takes these too, so programs use them.
        {"NATIVE", nullptr},
        {"INTERNAL", nullptr},
        {"EXTERNAL32", &io::external32()}};
  });
}

template <class Count, class... Args>
void register_representation(std::string_view name, Args... args) {
  if (name.empty() || name.size() >= MPI_MAX_DATAREP_STRING) {
    reject(MPI_ERR_ARG, "a representation's name must have 1 to {} characters",
           MPI_MAX_DATAREP_STRING - 1);
  }
  if (known_representations().contains(name)) {
    reject(MPI_ERR_DUP_DATAREP, "there already is a representation named {}", name);
  }
  auto& registered = lasting([] { return std::list<RegisteredRepresentation<Count>>(); });
  known_representations().emplace(name, &registered.emplace_back(args...));
}

}  // namespace

const io::Representation* to_representation(std::string_view name) {
  const auto found = known_representations().find(name);
  if (found == known_representations().end()) {
    reject(MPI_ERR_UNSUPPORTED_DATAREP, "no representation is named {}", name);
  }
  return found->second;
}

MINIMPI_SIZED_ENTRY(MPI_Register_datarep,
                    (const char* name, RegisteredRepresentation<Count>::Conversion* on_read,
                     RegisteredRepresentation<Count>::Conversion* on_write,
                     MPI_Datarep_extent_function* on_extent, void* state),
                    MPI_FILE_NULL,
                    register_representation<Count>(to_text(name, "the name"), on_read, on_write,
                                                   on_extent, state))

}  // namespace minimpi::c
