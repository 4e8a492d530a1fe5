// Every way to pass a message, on any number of ranks. In a step each rank writes a message, passes
// it to the next rank, and checks every byte of the one that it gets.

#include <array>

#include "../bench.hpp"

namespace bench {
namespace {

class Ring {
 public:
  Ring(Batch& batch, std::size_t bytes)
      : batch_(batch),
        count_(static_cast<int>(bytes)),
        next_((batch.rank + 1) % batch.size),
        previous_((batch.rank + batch.size - 1) % batch.size),
        out_(batch.buffer(bytes + 16) + 16),
        in_(batch.buffer(bytes + 48) + 48) {}

  void sendrecv() {
    time([&] {
      MPI_Sendrecv(out_, count_, MPI_BYTE, next_, 0, in_, count_, MPI_BYTE, previous_, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
  }

  void nonblocking() {
    time([&] {
      start(MPI_Isend);
      wait();
    });
  }

  void synchronous() {
    time([&] {
      start(MPI_Issend);
      wait();
    });
  }

  void polled() {
    time([&] {
      start(MPI_Isend);
      for (int done = 0; done == 0;) MPI_Testall(2, requests_.data(), &done, MPI_STATUSES_IGNORE);
    });
  }

  void persistent() {
    MPI_Recv_init(in_, count_, MPI_BYTE, previous_, 0, MPI_COMM_WORLD, &requests_[0]);
    MPI_Send_init(out_, count_, MPI_BYTE, next_, 0, MPI_COMM_WORLD, &requests_[1]);
    time([&] {
      MPI_Startall(2, requests_.data());
      wait();
    });
    for (MPI_Request& request : requests_) MPI_Request_free(&request);
  }

  // A rank can be a whole lap ahead of the next one.
  void buffered() {
    int size = (batch_.size + 2) * (count_ + MPI_BSEND_OVERHEAD);
    void* attached = batch_.buffer(size);
    MPI_Buffer_attach(attached, size);
    time([&] {
      MPI_Bsend(out_, count_, MPI_BYTE, next_, 0, MPI_COMM_WORLD);
      MPI_Recv(in_, count_, MPI_BYTE, previous_, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
    MPI_Buffer_detach(&attached, &size);
  }

  // The receiver knows neither the sender nor the size.
  void probed() {
    time([&] {
      MPI_Isend(out_, count_, MPI_BYTE, next_, 0, MPI_COMM_WORLD, &requests_[1]);
      MPI_Message message = MPI_MESSAGE_NULL;
      MPI_Status status;
      int count = 0;
      MPI_Mprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &message, &status);
      MPI_Get_count(&status, MPI_BYTE, &count);
      MPI_Mrecv(in_, count, MPI_BYTE, &message, MPI_STATUS_IGNORE);
      MPI_Wait(&requests_[1], MPI_STATUS_IGNORE);
    });
  }

 private:
  template <class Send>
  void start(Send send) {
    MPI_Irecv(in_, count_, MPI_BYTE, previous_, 0, MPI_COMM_WORLD, &requests_[0]);
    send(out_, count_, MPI_BYTE, next_, 0, MPI_COMM_WORLD, &requests_[1]);
  }
  void wait() { MPI_Waitall(2, requests_.data(), MPI_STATUSES_IGNORE); }

  template <class Pass>
  void time(Pass pass) {
    std::uint64_t seed = batch_.seed;
    bool right = true;
    batch_.time([&] {
      fill(out_, count_, ++seed + batch_.rank);
      pass();
      right &= holds(in_, count_, seed + previous_);
    });
    batch_.check(right);
  }

  Batch& batch_;
  int count_;
  int next_;
  int previous_;
  unsigned char* out_;
  unsigned char* in_;
  std::array<MPI_Request, 2> requests_{};
};

const Topic rings{[](Cases& cases) {
  const std::pair<std::string, void (Ring::*)()> ways[] = {{"sendrecv", &Ring::sendrecv},
                                                           {"nonblocking", &Ring::nonblocking},
                                                           {"synchronous", &Ring::synchronous},
                                                           {"polled", &Ring::polled},
                                                           {"persistent", &Ring::persistent},
                                                           {"buffered", &Ring::buffered},
                                                           {"probed", &Ring::probed}};
  for (const auto& way : ways) {
    for (const std::size_t bytes : {24, 700, 9000, 100000, 1500000}) {
      cases.add("ring/" + way.first + "/" + size_name(bytes),
                [=](Batch& batch) { (Ring(batch, bytes).*way.second)(); });
    }
  }
}};

}  // namespace
}  // namespace bench
