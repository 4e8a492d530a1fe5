// Mutated input must be read or refused with an Error: no crash, no hang, no other exception.
#include <gtest/gtest.h>

#include <functional>
#include <random>

#include "launcher/links/agent_link.hpp"
#include "launcher/placement/plan.hpp"
#include "runtime/bootstrap/fields.hpp"
#include "runtime/bootstrap/pmi_client.hpp"

namespace minimpi::launcher {
namespace {

void fuzz(const std::string& sample, const std::function<void(std::string_view)>& parse) {
  constexpr int kRounds = 4000;
  parse(sample);
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < kRounds; ++round) {
    std::string input = sample;
    for (auto edits = 1 + random() % 4; edits > 0 && !input.empty(); --edits) {
      const std::size_t at = random() % input.size();
      switch (random() % 4) {
        case 0:
          input[at] = static_cast<char>(random());
          break;
        case 1:
          input.erase(at, random() % 8);
          break;
        case 2:
          input.resize(at);
          break;
        default:
          const std::size_t from = random() % sample.size();
          input.insert(at, sample.substr(from, random() % 8));
      }
    }
    try {
      parse(input);
    } catch (const Error&) {
      ++refused;
    }
  }
  // Otherwise the mutations have explored only one side.
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, kRounds);
}

void expect_usable(const Hosts& hosts) {
  EXPECT_FALSE(hosts.empty());
  for (const Host& host : hosts) {
    EXPECT_TRUE(host.slots >= 1 && host.slots <= kMaxRanks);
    EXPECT_FALSE(host.name.empty() || host.name.starts_with('-'));
    EXPECT_EQ(host.name.find_first_of(" \t\r\n;$`'\""), std::string::npos);
  }
}

TEST(Fuzz, HostFile) {
  fuzz("# c\r\na slots=4 max_slots=8\nme@b-2:16\n[fe80::1%eth0]:2\n::1\n",
       [](std::string_view text) { expect_usable(parse_host_file(text, "hosts")); });
}

TEST(Fuzz, HostList) {
  fuzz("a:4,b-c,[::1]:2", [](std::string_view text) { expect_usable(parse_host_list(text)); });
}

TEST(Fuzz, SlurmHosts) {
  fuzz("n[01-03,7]x[1-2],login",
       [](std::string_view text) { expect_usable(parse_slurm_hosts(text, "4(x8),1")); });
  fuzz("4(x2),1", [](std::string_view text) { expect_usable(parse_slurm_hosts("n[1-3]", text)); });
}

TEST(Fuzz, PmiReply) {
  fuzz("cmd=get_result rc=0 msg=success value=abc=\n", [](std::string_view line) {
    EXPECT_EQ(PmiReply(line, "get_result").field("value").find_first_of(" \n"), std::string::npos);
  });
}

TEST(Fuzz, AgentLink) {
  HostPlan plan;
  plan.programs.push_back({{"app", "x y"}, "/tmp", {"A=1"}, {0, 2}});
  const std::string body = control::pack(plan);
  EXPECT_EQ(control::pack(control::unpack<HostPlan>(body)), body);
  fuzz("noise\n" + AgentBanner::text() + control::encode({Kind::launch, 0, body}),
       [](std::string_view bytes) {
         AgentBanner greeting;
         control::Parser parser;
         for (std::size_t at = 0; at < bytes.size(); at += 7) {
           parser.feed(greeting.skip(bytes.substr(at, 7)));
           while (const std::optional<Message> message = parser.next()) {
             EXPECT_LE(control::pack(control::unpack<HostPlan>(message->body)).size(),
                       bytes.size());
           }
         }
       });
}

}  // namespace
}  // namespace minimpi::launcher
