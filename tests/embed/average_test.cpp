#include <cfloat>

#include "fixture.hpp"

namespace minimpi::testing {
namespace {

class Averages : public OnEachTransport {};
INSTANTIATE_ON_EACH_TRANSPORT(Averages);

// Every member has the same numbers, so those are the mean. The count leaves a part of a vector.
template <class T>
void expect_own_mean(Group& group, T value) {
  const std::vector<T> numbers(1037, value);
  std::vector<T> means = numbers;
  group.allreduce(means, average);
  EXPECT_TRUE(means == numbers) << group.size() << " members, " << sizeof(T) << " bytes";
}

TEST_P(Averages, NeitherOverflowNorLoseSmallNumbers) {
  for (const Rank size : {1, 2, 3, 4, 7}) {
    run(size, [](Group& group) {
      expect_own_mean<float16>(group, 65504);
      expect_own_mean<float16>(group, 0x1p-24F);
      expect_own_mean<bfloat16>(group, -0x1.fep127F);
      expect_own_mean<float>(group, 0x1.fp127F);
      expect_own_mean<double>(group, -0x1.fp1023);
      expect_own_mean<long double>(group, 0x1.fp16383L);
      expect_own_mean<std::complex<float>>(group, {0x1.fp127F, 3});
      EXPECT_FLOAT_EQ(group.allreduce_value(FLT_MAX, average) / 2, FLT_MAX / 2);
    });
  }
}

template <class T>
void expect_means_in_every_form(Group& group) {
  // Element i is i % 50 + rank, so on three members its mean is i % 50 + 1.
  const auto ramp = [](std::size_t from, std::size_t count, Rank plus) {
    std::vector<T> numbers;
    for (std::size_t i = from; i < from + count; ++i)
      numbers.push_back(static_cast<float>(i % 50 + plus));
    return numbers;
  };
  const Rank rank = group.rank();
  const std::vector<T> own = ramp(0, 3003, rank);
  std::vector<T> out(own.size());
  group.iallreduce(own, out, average).wait();
  EXPECT_TRUE(out == ramp(0, 3003, 1));

  out = own;
  group.reduce(out, average, 2);
  EXPECT_TRUE(out == ramp(0, 3003, rank == 2 ? 1 : rank));

  out.resize(1001);
  group.reduce_scatter(own, out, average);
  EXPECT_TRUE(out == ramp(1001 * rank, 1001, 1));

  const std::vector<std::size_t> counts = {3000, 0, 3};
  out.resize(counts[rank]);
  group.reduce_scatterv(own, out, counts, average);
  EXPECT_TRUE(out == ramp(rank == 0 ? 0 : 3000, counts[rank], 1));

  out = own;
  const Type even = Type::of<T>().strided(1502, 1, 2);
  group.allreduce(even.over(out), average);
  for (std::size_t i = 0; i < out.size(); ++i) ASSERT_EQ(out[i], i % 50 + (i % 2 == 0 ? 1 : rank));
}

TEST_P(Averages, InEveryReduction) {
  run(3, [](Group& group) {
    expect_means_in_every_form<float16>(group);
    expect_means_in_every_form<bfloat16>(group);
    expect_means_in_every_form<float>(group);
    EXPECT_EQ(group.allreduce_value(bfloat16(0.5F), sum), 1.5F);
    EXPECT_EQ(group.allreduce_value(float16(group.rank()), max), 2.0F);
  });
}

TEST(Average, IsRefusedWhereItHasNoMeaning) {
  run_threads(1, [](Group& group) {
    EXPECT_TRUE(
        fails(Fault::invalid_op, "floating-point", [&] { group.allreduce_value(1, average); }));
  });
  run_threads(1, [](Group& group) {
    float number = 1;
    EXPECT_TRUE(fails(Fault::invalid_op, "scan", [&] { group.scan(number, average); }));
  });
}

TEST(Average, DoesNotMatchASum) {
  run_threads(2, [](Group& group) {
    EXPECT_TRUE(fails(Fault::mismatch, "disagree", [&] {
      group.rank() == 0 ? group.allreduce_value(1.0, average) : group.allreduce_value(1.0, sum);
    }));
  });
}

}  // namespace
}  // namespace minimpi::testing
