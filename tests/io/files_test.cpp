// Opening and closing, sizes, hints, views, error handlers, and what each call refuses.

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "support.hpp"

namespace {

int try_open(const char* name, int mode) {
  MPI_File file = nullptr;
  const int code = MPI_File_open(MPI_COMM_WORLD, name, mode, MPI_INFO_NULL, &file);
  CHECK_EQ(file == MPI_FILE_NULL, code != MPI_SUCCESS);
  if (code == MPI_SUCCESS) CHECK_OK(MPI_File_close(&file));
  return code;
}

std::string hint_of(MPI_File file, const char* key) {
  MPI_Info info;
  MPI_File_get_info(file, &info);
  char value[MPI_MAX_INFO_VAL] = "none";
  int length = sizeof value;
  int found = 0;
  MPI_Info_get_string(info, key, &length, value, &found);
  MPI_Info_free(&info);
  return value;
}

MPI_File handled_file;
int handled_code;
void note_file_error(MPI_File* file, int* code, ...) {
  handled_file = *file;
  handled_code = *code;
}

}  // namespace

MPI_CASE(a_pipe_is_refused_at_once) {
  const TestPath path;
  if (rank() == 0) CHECK_EQ(mkfifo(path.c_str(), 0600), 0);
  CHECK_EQ(try_open(path.c_str(), MPI_MODE_RDONLY), MPI_ERR_IO);
}

MPI_CASE(hints_that_were_not_given_show_their_defaults) {
  const TestPath path;
  const TestFile file(path);
  struct stat status {};
  CHECK_EQ(stat(path.c_str(), &status), 0);
  CHECK_EQ(hint_of(file, "striping_unit"), std::to_string(status.st_blksize));
  CHECK_EQ(hint_of(file, "cb_nodes"), std::to_string(size()));
}

MPI_CASE(opening_names_what_is_wrong) {
  const TestPath path;
  CHECK_EQ(try_open(path.c_str(), MPI_MODE_RDWR), MPI_ERR_NO_SUCH_FILE);
  CHECK_EQ(try_open(".", MPI_MODE_RDONLY), MPI_ERR_BAD_FILE);
  CHECK_EQ(try_open(std::string(5000, 'x').c_str(), kCreate), MPI_ERR_BAD_FILE);
  for (const int mode : {0, MPI_MODE_RDWR | MPI_MODE_WRONLY, MPI_MODE_RDONLY | MPI_MODE_CREATE,
                         MPI_MODE_RDWR | MPI_MODE_SEQUENTIAL, MPI_MODE_RDWR | 1 << 20}) {
    CHECK_EQ(try_open(path.c_str(), mode), MPI_ERR_AMODE);
  }
  CHECK_OK(try_open(path.c_str(), kCreate | MPI_MODE_EXCL));
  CHECK_EQ(try_open(path.c_str(), kCreate | MPI_MODE_EXCL), MPI_ERR_FILE_EXISTS);
  CHECK_OK(try_open((std::string("ufs:") + path.c_str()).c_str(), MPI_MODE_RDONLY));
  CHECK_EQ(try_open((std::string("my:") + path.c_str()).c_str(), MPI_MODE_RDONLY),
           MPI_ERR_NO_SUCH_FILE);
  CHECK_OK(try_open(path.c_str(), MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE));
  CHECK(!path.exists());
  CHECK_EQ(MPI_File_delete(path.c_str(), MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

MPI_CASE(ranks_that_each_delete_the_file_first_still_open_the_same_one) {
  const TestPath path;
  for (int turn = 0; turn < 30; ++turn) {
    unlink(path.c_str());
    const TestFile file(path);
    const char letter = own_letter();
    MPI_File_write_at(file, rank(), &letter, 1, MPI_CHAR, MPI_STATUS_IGNORE);
    CHECK_EQ(path.contents(), interleaved_letters(1, 1));
  }
}

MPI_CASE(one_ranks_mistake_strands_no_other) {
  if (size() == 1) return;
  const TestPath path;
  path.fill("");
  const bool wrong = rank() == 1;
  CHECK_EQ(try_open(wrong ? "absent/file" : path.c_str(), kCreate), MPI_ERR_NO_SUCH_FILE);
  CHECK_EQ(try_open(path.c_str(), wrong ? 0 : kCreate), wrong ? MPI_ERR_AMODE : MPI_ERR_ARG);
  CHECK_EQ(try_open(path.c_str(), wrong ? MPI_MODE_RDONLY : kCreate), MPI_ERR_NOT_SAME);

  const TestFile file(path);
  file.returning();
  CHECK_EQ(MPI_File_set_size(file, rank()), MPI_ERR_NOT_SAME);
  CHECK_EQ(MPI_File_set_atomicity(file, wrong), MPI_ERR_NOT_SAME);
  CHECK_EQ(
      MPI_File_set_view(file, 0, MPI_INT, wrong ? MPI_SHORT : MPI_INT, "native", MPI_INFO_NULL),
      wrong ? MPI_ERR_TYPE : MPI_ERR_ARG);
  const char letters[] = {own_letter(), own_letter()};
  CHECK_EQ(MPI_File_write_ordered(file, letters, wrong ? -1 : 1, MPI_CHAR, MPI_STATUS_IGNORE),
           wrong ? MPI_ERR_COUNT : MPI_SUCCESS);
  CHECK_EQ(path.contents(), interleaved_letters(1, 1).erase(1, 1));
  file.interleave(1);
  CHECK_EQ(MPI_File_write_at_all(file, wrong ? -1 : 0, letters, 2, MPI_CHAR, MPI_STATUS_IGNORE),
           wrong ? MPI_ERR_ARG : MPI_SUCCESS);
  CHECK_EQ(path.contents().substr(size(), 2), std::string("a\0", 2));
}

MPI_CASE(accesses_are_checked) {
  const TestPath path;
  int number = 0;
  {
    const TestFile file(path, MPI_MODE_CREATE | MPI_MODE_WRONLY);
    file.returning();
    CHECK_EQ(MPI_File_read(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ACCESS);
    CHECK_EQ(MPI_File_write(file, nullptr, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_BUFFER);
    CHECK_EQ(MPI_File_write_at(file, INT64_MAX - 1, &number, 1, MPI_INT, MPI_STATUS_IGNORE),
             MPI_ERR_ARG);
    CHECK_EQ(MPI_File_set_view(file, -2, MPI_INT, MPI_INT, "native", MPI_INFO_NULL), MPI_ERR_ARG);
    CHECK_EQ(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "runic", MPI_INFO_NULL),
             MPI_ERR_UNSUPPORTED_DATAREP);
    CHECK_OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL));
    CHECK_EQ(MPI_File_write(file, &number, 1, MPI_SHORT, MPI_STATUS_IGNORE), MPI_ERR_TYPE);
    CHECK_EQ(MPI_File_write_at(file, INT64_MAX / 2, &number, 1, MPI_INT, MPI_STATUS_IGNORE),
             MPI_ERR_ARG);
    CHECK_EQ(MPI_File_write_all_end(file, &number, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_OK(MPI_File_write_all_begin(file, &number, 0, MPI_INT));
    CHECK_EQ(MPI_File_write_all_begin(file, &number, 0, MPI_INT), MPI_ERR_IO);
    CHECK_EQ(MPI_File_write_ordered_end(file, &number, MPI_STATUS_IGNORE), MPI_ERR_IO);
    CHECK_OK(MPI_File_write_all_end(file, &number, MPI_STATUS_IGNORE));

    // Negative, decreasing, and overlapping.
    for (const std::array<int, 2> firsts : {std::array{-2, 2}, {3, 0}, {0, 1}}) {
      MPI_Datatype type;
      MPI_Type_create_indexed_block(2, 2, firsts.data(), MPI_INT, &type);
      MPI_Type_commit(&type);
      CHECK_EQ(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL), MPI_ERR_IO);
      MPI_Type_free(&type);
    }
    MPI_Datatype backwards;
    MPI_Type_create_resized(MPI_INT, 0, -4, &backwards);
    file.set_view(0, MPI_INT, backwards);
    CHECK_EQ(MPI_File_write_at(file, 1, &number, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_ARG);
  }
  const TestFile file(path, MPI_MODE_RDONLY);
  file.returning();
  CHECK_EQ(MPI_File_write(file, &number, 1, MPI_INT, MPI_STATUS_IGNORE), MPI_ERR_READ_ONLY);
  CHECK_EQ(MPI_File_set_size(file, 1), MPI_ERR_READ_ONLY);
  CHECK_EQ(path.contents(), "");
  CHECK_EQ(MPI_File_sync(MPI_FILE_NULL), MPI_ERR_FILE);
}

MPI_CASE(sizes_change_for_all_ranks) {
  const TestPath path;
  path.fill("abcdef");
  const TestFile file(path);
  MPI_File_set_size(file, 3);
  CHECK_EQ(ask(MPI_File_get_size, file), 3);
  MPI_File_preallocate(file, 2);
  MPI_File_preallocate(file, 5);
  CHECK_EQ(path.contents(), std::string("abc\0\0", 5));
}

MPI_CASE(a_file_tells_how_it_was_opened) {
  const TestPath path;
  const TestFile file(
      path, kCreate,
      {{"cb_buffer_size", std::to_string(1000 + rank())}, {"cb_nodes", "some"}, {"mine", "1"}});
  CHECK_EQ(hint_of(file, "cb_buffer_size"), std::to_string(999 + size()));
  CHECK_EQ(hint_of(file, "cb_nodes"), std::to_string(size()));
  CHECK_EQ(hint_of(file, "mine"), "none");
  CHECK_EQ(hint_of(file, "filename"), path.c_str());
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "collective_buffering", "false");
  MPI_File_set_info(file, info);
  MPI_Info_free(&info);
  CHECK_EQ(hint_of(file, "romio_cb_write"), "disable");

  int number = 0;
  MPI_File_get_amode(file, &number);
  CHECK_EQ(number, kCreate);
  MPI_Group group;
  MPI_File_get_group(file, &group);
  MPI_Group_size(group, &number);
  MPI_Group_free(&group);
  CHECK_EQ(number, size());
  CHECK(MPI_File_fromint(MPI_File_toint(file)) == file);

  MPI_Datatype filetype;
  MPI_Type_vector(2, 1, 3, MPI_INT, &filetype);
  file.set_view(7, MPI_INT, filetype, "external32");
  MPI_Offset displacement = 0;
  MPI_Datatype etype;
  char representation[MPI_MAX_DATAREP_STRING];
  MPI_File_get_view(file, &displacement, &etype, &filetype, representation);
  MPI_Type_size(filetype, &number);
  MPI_Type_free(&filetype);
  CHECK(displacement == 7 && etype == MPI_INT && number == 8);
  CHECK_EQ(std::string(representation), "external32");
}

MPI_CASE(errors_go_to_the_files_handler) {
  const TestPath path;
  MPI_Errhandler handler;
  MPI_File_get_errhandler(MPI_FILE_NULL, &handler);
  CHECK(handler == MPI_ERRORS_RETURN);
  MPI_File_create_errhandler(note_file_error, &handler);
  CHECK_ERROR(MPI_ERR_ARG, MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler));
  MPI_File_set_errhandler(MPI_FILE_NULL, handler);
  MPI_Errhandler_free(&handler);
  try_open(path.c_str(), MPI_MODE_RDONLY);
  CHECK(handled_file == MPI_FILE_NULL && handled_code == MPI_ERR_NO_SUCH_FILE);

  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, path.c_str(), kCreate, MPI_INFO_NULL, &file);
  MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_RETURN);
  MPI_File_call_errhandler(file, MPI_ERR_QUOTA);
  CHECK(handled_file == file && handled_code == MPI_ERR_QUOTA);

  faulty_disk::controls.error = EIO;
  MPI_Request requests[2];
  MPI_File_iwrite(file, "x", 1, MPI_CHAR, &requests[0]);
  CHECK_EQ(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_IO);
  CHECK(handled_file == file && handled_code == MPI_ERR_IO);
  for (MPI_Request& request : requests) MPI_File_iwrite(file, "x", 1, MPI_CHAR, &request);
  MPI_Status statuses[2];
  MPI_Waitall(2, requests, statuses);
  CHECK_EQ(handled_code, MPI_ERR_IN_STATUS);
  CHECK(statuses[0].MPI_ERROR == MPI_ERR_IO && statuses[1].MPI_ERROR == MPI_ERR_IO);
  faulty_disk::reset();
  MPI_File_close(&file);
}

MPI_CASE(long_runs_overwrite_what_is_there) {
  const TestPath path;
  for (const int run : {300, 300'001}) {
    const int runs = 600'002 / run;
    path.fill(std::string(1 + run * runs * size() + 1, '.'));
    const TestFile file(path);
    file.interleave(run, 1);
    const std::string data(run * runs, own_letter());
    MPI_File_write_all(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
    CHECK(path.contents() == "." + interleaved_letters(run, runs) + ".");
  }
}

MPI_CASE(closing_waits_for_a_freed_request) {
  const TestPath path;
  const std::string data(64 * 100, own_letter());
  {
    const TestFile file(path);
    file.interleave(64);
    MPI_Request request;
    MPI_File_iwrite(file, data.data(), data.size(), MPI_BYTE, &request);
    MPI_Request_free(&request);
  }
  CHECK(path.contents() == interleaved_letters(64, 100));
}

MPI_CASE(many_collectives_run_at_once) {
  const TestPath path;
  const TestFile file(path);
  file.interleave(8);
  const std::string data(8 * 10, own_letter());
  std::vector<MPI_Request> requests(20);
  for (MPI_Request& request : requests) {
    MPI_File_iwrite_all(file, data.data(), data.size(), MPI_BYTE, &request);
  }
  MPI_File_write_all(file, data.data(), data.size(), MPI_BYTE, MPI_STATUS_IGNORE);
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  CHECK(path.contents() == interleaved_letters(8, 210));
}

MPI_CASE(a_collective_read_sees_the_collective_write_before_it) {
  const TestPath path;
  const TestFile file(path);
  for (int turn = 0; turn < 50; ++turn) {
    int found = -1;
    MPI_File_write_at_all(file, 4 * rank(), &turn, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_read_at_all(file, 4 * ((rank() + 1) % size()), &found, 1, MPI_INT, MPI_STATUS_IGNORE);
    CHECK_EQ(found, turn);
  }
}

MPI_CASE(writing_on_nfs_bypasses_the_clients_cache) {
  const TestPath path;
  for (const int mode : {kCreate, MPI_MODE_RDONLY}) {
    faulty_disk::controls.file_system = faulty_disk::kNfs;
    const TestFile file(path, mode);
    CHECK_EQ((fcntl(faulty_disk::controls.last_opened, F_GETFL) & O_DIRECT) != 0, mode == kCreate);
    CHECK_EQ(ask(MPI_File_get_size, file), 0);
    MPI_File_sync(file);
  }
}
