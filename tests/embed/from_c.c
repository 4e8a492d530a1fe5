// The C interface, from C99, on 3 ranks. The Python package's tests cover the rest of it.
#include <minimpi/minimpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition)

static void check(int holds, const char* condition) {
  if (holds) return;
  fprintf(stderr, "failed: %s\n", condition);
  exit(1);
}

static int is_refusal(const minimpi_error* error, const char* words) {
  const int right = error && error->fault == MINIMPI_INVALID && strstr(error->message, words);
  minimpi_free_error(error);
  return right;
}

int main(void) {
  minimpi_group* group = NULL;
  minimpi_group* next = NULL;
  minimpi_request* request = NULL;
  CHECK(is_refusal(minimpi_join((const char*[]){"rank=one", NULL}, &group, -1, NULL), "'one'"));
  CHECK(is_refusal(minimpi_join((const char*[]){"rank", NULL}, &group, -1, NULL), "key=value"));
  CHECK(!minimpi_join((const char*[]){"timeout=100.5", NULL}, &group, -1, NULL));
  const int rank = minimpi_rank(group);
  CHECK(minimpi_size(group) == 3 && minimpi_epoch(group) == 1);
  CHECK(strcmp(minimpi_name_of(group, 2), "2") == 0 && !minimpi_name_of(group, 3));

  double mean[2] = {rank, 4};
  CHECK(!minimpi_run(group, MINIMPI_ALLREDUCE, mean, 2, mean, 2, MINIMPI_FLOAT64, MINIMPI_AVERAGE,
                     0, -1, NULL));
  CHECK(mean[0] > 0.999 && mean[0] < 1.001 && mean[1] > 3.999 && mean[1] < 4.001);

  int got = -1;
  minimpi_status status;
  CHECK(!minimpi_recv(group, &got, sizeof got, MINIMPI_ANY_SOURCE, 7, &status, -1, &request));
  CHECK(!minimpi_send(group, &rank, sizeof rank, (rank + 1) % 3, 7, -1, NULL));
  CHECK(!minimpi_wait(request));
  minimpi_free_request(request);
  CHECK(got == (rank + 2) % 3 && status.source == got && status.bytes == sizeof got);
  CHECK(minimpi_counters_of(group).bytes_received == sizeof got);
  CHECK(is_refusal(minimpi_send(group, NULL, 1, 0, 0, -1, NULL), "buffer is null"));
  CHECK(is_refusal(minimpi_revoke(NULL), "group is null"));

  uint32_t common = 0;
  CHECK(!minimpi_agree(group, 7U << rank, &common, -1, NULL) && common == 4);
  CHECK(is_refusal(minimpi_run(group, MINIMPI_SCAN, mean, SIZE_MAX, mean, 2, MINIMPI_FLOAT64,
                               MINIMPI_SUM, 0, -1, NULL),
                   "too large"));
  if (rank != 1) {
    CHECK(!minimpi_regroup(group, NULL, 0, &next, -1, NULL) && minimpi_size(next) == 2);
    CHECK(!minimpi_agree(next, 1, &common, -1, NULL));
    minimpi_free_group(next);
  }
  minimpi_free_group(group);
  return 0;
}
