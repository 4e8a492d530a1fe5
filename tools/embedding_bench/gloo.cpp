#include <gloo/allgather.h>
#include <gloo/allgather_ring.h>
#include <gloo/allreduce.h>
#include <gloo/allreduce_halving_doubling.h>
#include <gloo/allreduce_ring.h>
#include <gloo/broadcast.h>
#include <gloo/broadcast_one_to_all.h>
#include <gloo/math.h>
#include <gloo/rendezvous/context.h>
#include <gloo/transport/tcp/device.h>

#include <thread>

#include "contender.hpp"

namespace bench {
namespace {

using GlooContext = std::shared_ptr<gloo::Context>;

// Each rank sets one key, named after itself, before it gets any.
class GroupStore final : public gloo::rendezvous::Store {
 public:
  explicit GroupStore(minimpi::Group& group) : group_(group) {}

  void set(const std::string& key, const std::vector<char>& value) override {
    if (key == std::to_string(group_.rank())) values_ = group_.allgather(value);
  }
  std::vector<char> get(const std::string& key) override {
    return std::isdigit(key.front()) != 0 ? values_.at(std::stoul(key)) : std::vector<char>();
  }
  void wait(const std::vector<std::string>&) override {}

 private:
  minimpi::Group& group_;
  std::vector<std::vector<char>> values_;
};

GlooContext connect(minimpi::Group& group) {
  auto device = gloo::transport::tcp::CreateDevice("127.0.0.1");
  auto context = std::make_shared<gloo::rendezvous::Context>(group.rank(), group.size());
  GroupStore store(group);
  context->connectFullMesh(store, device);
  return context;
}

// The interface that PyTorch uses. Its options are made once, outside the timing.
Repeat by_functions(const GlooContext& context, const Case& subject,
                    gloo::AllreduceOptions::Algorithm algorithm) {
  const std::span<float> data = subject.data;
  if (subject.kind == Kind::allreduce) {
    const auto options = std::make_shared<gloo::AllreduceOptions>(context);
    options->setOutput(data.data(), data.size());
    options->setAlgorithm(algorithm);
    options->setReduceFunction(
        static_cast<void (*)(void*, const void*, const void*, std::size_t)>(&gloo::sum<float>));
    return repeating([options](int) { gloo::allreduce(*options); });
  }
  if (algorithm != gloo::AllreduceOptions::Algorithm::RING) return {};
  if (subject.kind == Kind::broadcast) {
    const auto options = std::make_shared<gloo::BroadcastOptions>(context);
    options->setOutput(data.data(), data.size());
    return repeating([options, size = context->size](int step) {
      options->setRoot(step % size);
      gloo::broadcast(*options);
    });
  }
  if (subject.kind != Kind::allgather) return {};
  const auto options = std::make_shared<gloo::AllgatherOptions>(context);
  options->setInput(data.data(), data.size());
  options->setOutput(subject.all.data(), subject.all.size());
  return repeating([options](int) { gloo::allgather(*options); });
}

// The older interface, whose objects can poll their sockets from the calling thread. Its writes
// then block, so two ranks that send each other more than the sockets hold would deadlock.
template <class Allreduce>
Repeat by_objects(const GlooContext& context, const Case& subject) {
  constexpr bool kIsSecond = std::same_as<Allreduce, gloo::AllreduceRing<float>>;
  if (subject.data.size_bytes() > 256 << 10 || (kIsSecond && subject.kind != Kind::allreduce)) {
    return {};
  }
  const std::vector<float*> data{subject.data.data()};
  const auto count = static_cast<int>(subject.data.size());
  std::vector<std::shared_ptr<gloo::Algorithm>> turns;
  if (subject.kind == Kind::allreduce) {
    turns.push_back(std::make_shared<Allreduce>(context, data, count));
  } else if (subject.kind == Kind::allgather) {
    turns.push_back(std::make_shared<gloo::AllgatherRing<float>>(
        context, std::vector<const float*>{data[0]}, subject.all.data(), count));
  } else if (subject.kind == Kind::broadcast) {
    for (int root = 0; root < context->size; ++root) {
      turns.push_back(std::make_shared<gloo::BroadcastOneToAll<float>>(context, data, count, root));
    }
  } else {
    return {};
  }
  return repeating([turns](int step) { turns[step % turns.size()]->run(); });
}

}  // namespace

std::vector<Contender> gloo_contenders(minimpi::Group& group) {
  using Algorithm = gloo::AllreduceOptions::Algorithm;
  const GlooContext usual = connect(group);
  const GlooContext polling = connect(group);
  const bool spin = std::cmp_less_equal(group.size(), std::thread::hardware_concurrency());
  for (int rank = 0; rank < group.size(); ++rank) {
    if (rank != group.rank()) polling->getPair(rank)->setSync(true, spin);
  }
  return {
      {"gloo", [=](const Case& it) { return by_functions(usual, it, Algorithm::RING); }},
      {"gloo", [=](const Case& it) { return by_functions(usual, it, Algorithm::BCUBE); }},
      {"gloo-sync",
       [=](const Case& it) {
         return by_objects<gloo::AllreduceHalvingDoubling<float>>(polling, it);
       }},
      {"gloo-sync",
       [=](const Case& it) { return by_objects<gloo::AllreduceRing<float>>(polling, it); }},
  };
}

}  // namespace bench
