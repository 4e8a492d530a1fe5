// ranks: 2

#include "communicators.hpp"

namespace harness {

MPI_CASE(info_keeps_its_order_and_copies_stand_alone) {
  MPI_Info info = info_with("b", "1");
  MPI_Info_set(info, "a", "");
  MPI_Info_set(info, "c", "3");
  MPI_Info_set(info, "b", "2");
  MPI_Info copy;
  MPI_Info_dup(info, &copy);
  MPI_Info_delete(copy, "a");
  int count = 0;
  char key[MPI_MAX_INFO_KEY];
  MPI_Info_get_nkeys(copy, &count);
  MPI_Info_get_nthkey(copy, 1, key);
  CHECK(count == 2 && key == std::string("c"));
  CHECK_EQ(info_value(copy, "b"), "2");
  CHECK_EQ(info_value(copy, "a"), "(none)");
  CHECK_EQ(info_value(info, "a"), "");
  MPI_Info_free(&copy);
  MPI_Info_free(&info);
  CHECK_EQ(info, MPI_INFO_NULL);
}

// With a search through the keys for each call, this takes minutes.
MPI_CASE(info_takes_any_number_of_keys) {
  constexpr int kKeys = 200000;
  MPI_Info info;
  MPI_Info_create(&info);
  for (int i = 0; i < kKeys; ++i) MPI_Info_set(info, std::to_string(i).c_str(), "v");
  char key[MPI_MAX_INFO_KEY];
  long long sum = 0;
  for (int i = 0; i < kKeys; ++i) {
    MPI_Info_get_nthkey(info, 0, key);
    sum += std::stoi(key);
    CHECK_EQ(info_value(info, key), "v");
    MPI_Info_delete(info, key);
  }
  CHECK_EQ(sum, kKeys * (kKeys - 1LL) / 2);
  MPI_Info_free(&info);
}

MPI_CASE(info_values_never_overrun) {
  MPI_Info info = info_with("key", "abcdef");
  std::string buffer = "######";
  int length = 0;
  int found = 0;
  MPI_Info_get_string(info, "key", &length, nullptr, &found);
  CHECK(found && length == 7);
  length = 3;
  MPI_Info_get_string(info, "key", &length, buffer.data(), &found);
  CHECK(length == 7 && buffer == std::string("ab\0###", 6));
  MPI_Info_get(info, "key", 3, buffer.data(), &found);
  CHECK_EQ(buffer, std::string("abc\0##", 6));
  MPI_Info_get_valuelen(info, "key", &length, &found);
  CHECK_EQ(length, 6);
  MPI_Info_get_valuelen(info, "other", &length, &found);
  CHECK(!found && length == 6);
  MPI_Info_free(&info);
}

MPI_CASE(bad_info_is_refused) {
  MPI_Info info = info_with(std::string(MPI_MAX_INFO_KEY - 1, 'k').c_str(), "v");
  char key[MPI_MAX_INFO_KEY];
  CHECK_ERROR(MPI_ERR_INFO_KEY,
              MPI_Info_set(info, std::string(MPI_MAX_INFO_KEY, 'k').c_str(), "v"));
  CHECK_ERROR(MPI_ERR_INFO_VALUE,
              MPI_Info_set(info, "k", std::string(MPI_MAX_INFO_VAL + 1, 'v').c_str()));
  CHECK_ERROR(MPI_ERR_INFO_NOKEY, MPI_Info_delete(info, "k"));
  CHECK_ERROR(MPI_ERR_ARG, MPI_Info_get_nthkey(info, 1, key));
  CHECK_ERROR(MPI_ERR_INFO, MPI_Info_set(MPI_INFO_NULL, "k", "v"));
  CHECK_ERROR(MPI_ERR_INFO, MPI_Info_set(MPI_INFO_ENV, "k", "v"));
  MPI_Info_free(&info);
}

MPI_CASE(info_describes_the_job) {
  CHECK_EQ(info_value(MPI_INFO_ENV, "maxprocs"), std::to_string(size()));
  CHECK(info_value(MPI_INFO_ENV, "argv").starts_with("info"));
  std::string words[] = {"app", "-x", "1"};
  char* arguments[] = {words[0].data(), words[1].data(), words[2].data()};
  MPI_Info info;
  MPI_Info_create_env(3, arguments, &info);
  CHECK(info_value(info, "command") == "app" && info_value(info, "argv") == "-x 1");
  MPI_Info_free(&info);
}

MPI_CASE(info_describes_the_abi) {
  MPI_Info info;
  MPI_Abi_get_info(&info);
  CHECK_EQ(info_value(info, "mpi_count_size"), "8");
  MPI_Info_free(&info);
  MPI_Abi_get_fortran_info(&info);
  CHECK_EQ(info, MPI_INFO_NULL);
  info = info_with("mpi_integer_size", "4");
  MPI_Abi_set_fortran_info(info);
  CHECK_ERROR(MPI_ERR_ABI, MPI_Abi_set_fortran_info(info));
  MPI_Info_free(&info);
  MPI_Abi_get_fortran_info(&info);
  CHECK_EQ(info_value(info, "mpi_integer_size"), "4");
  MPI_Info_free(&info);
}

}  // namespace harness
