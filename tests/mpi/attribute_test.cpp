// ranks: 1

#include <climits>
#include <cstdlib>
#include <numeric>

#include "communicators.hpp"

namespace harness {
namespace {

// A key whose values are ints. It lists those deleted, and copies a value as the next one.
struct WatchedKey {
  WatchedKey() { MPI_Comm_create_keyval(on_copy, on_delete, &keyval, this); }
  ~WatchedKey() { MPI_Comm_free_keyval(&keyval); }

  static int on_copy(MPI_Comm, int, void* state, void* in, void* out, int* flag) {
    *static_cast<int**>(out) = static_cast<int*>(in) + 1;
    *flag = 1;
    return static_cast<WatchedKey*>(state)->copy_code;
  }
  static int on_delete(MPI_Comm comm, int, void* value, void* state) {
    const auto& self = *static_cast<WatchedKey*>(state);
    if (self.also_delete != MPI_KEYVAL_INVALID) MPI_Comm_delete_attr(comm, self.also_delete);
    deleted.push_back(*static_cast<int*>(value));
    return self.delete_code;
  }

  static inline Ints deleted;
  int keyval = MPI_KEYVAL_INVALID;
  int copy_code = MPI_SUCCESS;
  int delete_code = MPI_SUCCESS;
  int also_delete = MPI_KEYVAL_INVALID;
};

int attribute_values[] = {0, 1, 2, 3, 4, 5};

int attribute_or_minus_one(MPI_Comm comm, int keyval) {
  int* value = nullptr;
  int found = 0;
  MPI_Comm_get_attr(comm, keyval, &value, &found);
  return found ? *value : -1;
}

MPI_Comm comm_with_attributes(const Ints& keyvals) {
  WatchedKey::deleted.clear();
  MPI_Comm comm;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  int* value = attribute_values;
  for (const int keyval : keyvals) MPI_Comm_set_attr(comm, keyval, value++);
  return comm;
}

}  // namespace

MPI_CASE(attributes_are_copied_as_their_keys_say) {
  const WatchedKey next;
  int same;
  int dropped;
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &same, nullptr);
  MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, &dropped, nullptr);
  MPI_Comm comm = comm_with_attributes({dropped, same, next.keyval});
  MPI_Comm copy;
  MPI_Comm_dup(comm, &copy);
  CHECK_EQ(attribute_or_minus_one(copy, dropped), -1);
  CHECK_EQ(attribute_or_minus_one(copy, same), 1);
  CHECK_EQ(attribute_or_minus_one(copy, next.keyval), 3);
  MPI_Comm_free(&copy);
  MPI_Comm_free(&comm);
  CHECK_EQ(WatchedKey::deleted, Ints{3, 2});
  MPI_Comm_free_keyval(&same);
  MPI_Keyval_free(&dropped);
}

MPI_CASE(attributes_are_deleted_newest_first_and_callbacks_may_delete_others) {
  WatchedKey keys[4];
  keys[2].also_delete = keys[0].keyval;
  MPI_Comm comm =
      comm_with_attributes({keys[0].keyval, keys[1].keyval, keys[2].keyval, keys[3].keyval});
  MPI_Comm_set_attr(comm, keys[3].keyval, &attribute_values[5]);
  MPI_Comm_free(&comm);
  CHECK_EQ(WatchedKey::deleted, Ints{3, 5, 0, 2, 1});
}

MPI_CASE(a_hundred_thousand_attributes_keep_the_order_in_which_they_were_set) {
  const std::vector<WatchedKey> keys(100'000);
  Ints values(keys.size());
  std::iota(values.begin(), values.end(), 0);
  MPI_Comm comm = comm_with_attributes({});
  for (std::size_t i = keys.size(); i-- > 0;) MPI_Comm_set_attr(comm, keys[i].keyval, &values[i]);
  CHECK_EQ(attribute_or_minus_one(comm, keys[777].keyval), 777);
  MPI_Comm_free(&comm);
  CHECK(WatchedKey::deleted == values);
}

MPI_CASE(a_failed_callback_fails_the_call) {
  WatchedKey keys[2];
  MPI_Comm comm = comm_with_attributes({keys[0].keyval, keys[1].keyval});
  MPI_Comm copy = comm;
  keys[1].copy_code = MPI_ERR_IO;
  CHECK_ERROR(MPI_ERR_IO, MPI_Comm_dup(comm, &copy));
  CHECK(copy == MPI_COMM_NULL && WatchedKey::deleted == Ints{1});
  keys[0].delete_code = MPI_ERR_NAME;
  CHECK_ERROR(MPI_ERR_NAME, MPI_Comm_free(&comm));
  CHECK_EQ(attribute_or_minus_one(comm, keys[0].keyval), 0);
  keys[0].delete_code = MPI_SUCCESS;
  CHECK_EQ(MPI_Comm_free(&comm), MPI_SUCCESS);
}

MPI_CASE(a_freed_key_lives_while_it_is_used) {
  int keyval;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr);
  const int saved = keyval;
  MPI_Comm comm = comm_with_attributes({keyval});
  MPI_Comm_free_keyval(&keyval);
  CHECK(keyval == MPI_KEYVAL_INVALID && attribute_or_minus_one(comm, saved) == 0);
  MPI_Comm_free(&comm);
  CHECK_ERROR(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, saved, nullptr));
}

MPI_CASE(keys_serve_one_kind_of_object) {
  int keyval;
  MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, nullptr);
  CHECK_ERROR(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, nullptr));
  CHECK_ERROR(MPI_ERR_KEYVAL, MPI_Comm_free_keyval(&keyval));
  MPI_Type_free_keyval(&keyval);
}

MPI_CASE(predefined_attributes_are_read_only) {
  CHECK_EQ(attribute_or_minus_one(MPI_COMM_WORLD, MPI_TAG_UB), INT_MAX);
  CHECK(attribute_or_minus_one(MPI_COMM_SELF, MPI_UNIVERSE_SIZE) >= size());
  CHECK_EQ(attribute_or_minus_one(MPI_COMM_WORLD, MPI_APPNUM), 0);
  CHECK_EQ(attribute_or_minus_one(MPI_COMM_WORLD, MPI_HOST), MPI_PROC_NULL);
  CHECK_ERROR(MPI_ERR_KEYVAL, MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_TAG_UB, nullptr));
  CHECK_ERROR(MPI_ERR_KEYVAL, MPI_Comm_delete_attr(MPI_COMM_WORLD, MPI_TAG_UB));
}

MPI_CASE(finalize_deletes_the_attributes_of_self_and_then_of_the_world) {
  static WatchedKey& key = *new WatchedKey;
  WatchedKey::deleted.clear();
  MPI_Comm_set_attr(MPI_COMM_SELF, key.keyval, &attribute_values[1]);
  MPI_Comm_set_attr(MPI_COMM_WORLD, key.keyval, &attribute_values[2]);
  std::atexit([] { CHECK_EQ(WatchedKey::deleted, Ints{1, 2}); });
}

}  // namespace harness
