#include "collectives/selection/rules.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <random>
#include <sstream>

#include "runtime/error.hpp"

namespace minimpi::testing {
namespace {

std::string sample(const std::string& name) {
  std::ostringstream text;
  text << std::ifstream(SAMPLES "/" + name).rdbuf();
  return text.str();
}

std::string rule_for(const Rules& rules, Collective kind, const Situation& situation) {
  const Choice* choice = rules.find(kind, situation);
  if (choice == nullptr) return "none";
  const Tuning& tuning = choice->tuning;
  return fmt::format("{} {} {} {}", choice->algorithm->name, tuning.chain_fanout,
                     tuning.segment_size, tuning.max_requests);
}

std::string complaint_about(const std::string& text) {
  try {
    parse_rules(text, "f");
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::string replaced(const std::string& text, char old, const std::string& with) {
  std::string result;
  for (const char letter : text) result += letter == old ? with : std::string(1, letter);
  return result;
}

TEST(Rules, ClassicEntriesHoldUpToTheNext) {
  const Rules rules = read_rules(SAMPLES "/classic.rules");
  const auto reduce = [&](Rank size, std::size_t bytes) {
    return rule_for(rules, Collective::reduce, {.size = size, .bytes = bytes});
  };
  EXPECT_EQ(reduce(2, 4095), "linear 4 0 0");
  EXPECT_EQ(reduce(15, 4096), "pipeline 4 1024 4");
  EXPECT_EQ(reduce(16, 0), "chain 3 8192 0");
  EXPECT_EQ(reduce(100000, 1 << 30), "chain 3 8192 0");
  EXPECT_EQ(rule_for(rules, Collective::allreduce, {.size = 8, .bytes = 1024}), "none");
  EXPECT_EQ(rule_for(rules, Collective::bcast, {.size = 8}), "none");
}

TEST(Rules, BothFormatsSayTheSame) {
  EXPECT_EQ(to_json(read_rules(SAMPLES "/openmpi.json")),
            to_json(read_rules(SAMPLES "/classic.rules")));
}

TEST(Rules, TheWayAFileWasSavedMakesNoDifference) {
  for (const char* name : {"classic.rules", "openmpi.json"}) {
    const std::string text = sample(name);
    for (const std::string& variant :
         {"\xef\xbb\xbf" + text, replaced(text, '\n', "\r\n"), replaced(text, '\n', "\r"),
          replaced(text, ' ', "\t"), "\n\n" + text, text.substr(0, text.size() - 1)}) {
      EXPECT_EQ(to_json(parse_rules(variant, name)), to_json(parse_rules(text, name)));
    }
  }
}

// What `minimpi tune` wrote in version 1 must always read as it did then.
TEST(Rules, JsonMayHaveComments) {
  const std::string text = sample("tuned_v1.json");
  const std::string rules = to_json(parse_rules(text, "f"));
  EXPECT_EQ(to_json(parse_rules("// exported {today}\n" + text + "# the end", "f")), rules);
  EXPECT_EQ(to_json(parse_rules(R"({"comment": "\"#1\" at http://a",)" + text.substr(1), "f")),
            rules);
  EXPECT_TRUE(complaint_about("```json\n" + text).starts_with("f:1: syntax error"));
}

TEST(Rules, VersionOneReadsBackAsWritten) {
  const Rules rules = read_rules(SAMPLES "/tuned_v1.json");
  EXPECT_TRUE(rules.repeatable_only);
  EXPECT_EQ(to_json(rules), sample("tuned_v1.json"));
  EXPECT_EQ(rule_for(rules, Collective::allreduce, {.size = 4, .bytes = 8}),
            "nonoverlapping 4 0 0");
  EXPECT_EQ(rule_for(rules, Collective::allreduce, {.size = 5, .bytes = 8}), "none");
  EXPECT_EQ(rule_for(rules, Collective::allreduce, {4, RankDistribution::one_host}), "none");
}

TEST(Rules, OnlyTheFirstMatchingCommunicatorRuleIsTried) {
  const Rules rules = parse_rules(R"({"collectives": {"bcast": [
      {"comm_size_max": 4, "rules": [{"msg_size_max": 10, "alg": 1}]},
      {"rules": [{"alg": 6}]}]}})",
                                  "f");
  EXPECT_EQ(rule_for(rules, Collective::bcast, {.size = 4, .bytes = 11}), "none");
  EXPECT_EQ(rule_for(rules, Collective::bcast, {.size = 5, .bytes = 11}), "binomial 4 0 0");
}

TEST(Rules, SizesAreMeasuredAsOpenMpiDoes) {
  const Situation situation{.size = 4, .bytes = 800, .unit = 8};
  EXPECT_EQ(rule_bytes(Collective::allgather, situation), 800);
  EXPECT_EQ(rule_bytes(Collective::allgatherv, situation), 200);
  EXPECT_EQ(rule_bytes(Collective::scan, situation), 32);
}

TEST(Rules, MistakesAreNamedWithTheirLine) {
  const auto json = [](const std::string& rule) {
    return "{\"collectives\": {\n\"bcast\": [{\"rules\": [\n" + rule + "\n]}]}}";
  };
  const std::pair<std::string, std::string> cases[] = {
      {"", "f:1: the file ends where the number of collectives should follow"},
      {"1\n7\n1\n4\n2\n0 1 0 0\n", "f:6: the file ends where a message size"},
      {"1\n7\n1\n4\n1\n0 77 0 0\n", "f:6: unknown bcast algorithm '77'"},
      {"1\n7\n1\n4\n1\n0 binomial 0 0\n", "f:6: expected an algorithm's id"},
      {"1\n7\n1\n4\n1\n0 1 0 64K\n", "f:6: expected a segment size"},
      {"1\n7\n1\n4\n1\n0 1 0 -1\n", "f:6: expected a segment size"},
      {"1\n7\n1\n4\n1\n8 1 0 0\n", "f:6: the first message size must be 0"},
      {"1\n7\n1\n4\n2\n0 1 0 0\n0 2 0 0\n", "f:7: message sizes must ascend"},
      {"1\n7\n1\n4\n1\n0 1 0 0\n8 2 0 0\n", "f:7: '8' follows the last rule"},
      {"1\n7\n2\n4 0\n2 0\n", "f:5: communicator sizes must ascend"},
      {"1\n22\n", "f:2: no collective has the id 22"},
      {"2\n7 0\n7 0\n", "f:3: the collective with id 7 is listed twice"},
      {"rule-file-version-9\n0", "f:1: unknown version 9"},
      {json(R"({"alg": "binomal"})"),
       "f:3: unknown bcast algorithm 'binomal'; did you mean 'binomial'?"},
      {json(R"({"alg": 1, "segsize": 8})"),
       R"(f:3: unknown key "segsize"; did you mean "seg_size"?)"},
      {json(R"({"alg": 1, "reqs": -1})"), "f:3: reqs must be a whole number"},
      {json(R"({"alg": 1, "alg": 2})"), R"(f:3: the key "alg" is given twice)"},
      {json(R"({"alg": 1, "msg_size_min": 9, "msg_size_max": 8})"), "f:3: msg_size_min exceeds"},
      {json("{}"), R"(f:3: the key "alg" is missing)"},
      {json(R"({"alg" 1})"), "f:3: syntax error"},
      {"{\"collectives\":\n{\"broadcast\": []}}", "f:2: unknown collective 'broadcast'"},
      {"{\n\"minimpi_rules_version\": 2}", "f:2: version 2 needs a newer minimpi"},
      {std::string(100000, '['), "f:1: values are nested too deeply"},
  };
  for (const auto& [text, complaint] : cases) {
    EXPECT_EQ(complaint_about(text).substr(0, complaint.size()), complaint);
  }
  for (const char* path : {SAMPLES "/absent", SAMPLES, "/dev/zero"}) {
    EXPECT_THROW(read_rules(path), Error);
  }
}

TEST(Rules, MangledFilesAreRefusedOrReadConsistently) {
  const std::string seeds[] = {sample("classic.rules"), sample("openmpi.json"),
                               sample("tuned_v1.json")};
  const std::string scraps[] = {"0",     "9",    "99999999999999999999",
                                "0x",    "-",    "\"",
                                "\\",    ",",    "{",
                                "}",     "[",    "]",
                                "#",     "\n",   " ",
                                "1e999", "null", "\xff"};
  std::minstd_rand random(1);
  int accepted = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text = seeds[round % 3];
    for (auto edits = 1 + random() % 3; edits > 0; --edits) {
      const std::size_t at = random() % text.size();
      const std::string scrap = random() % 3 == 0 ? text.substr(random() % text.size(), 30)
                                                  : scraps[random() % std::size(scraps)];
      text.replace(at, random() % 4, scrap);
    }
    if (const std::string complaint = complaint_about(text); complaint != "accepted") {
      ASSERT_TRUE(complaint.starts_with("f:")) << complaint;
      continue;
    }
    const std::string written = to_json(parse_rules(text, "f"));
    ASSERT_EQ(to_json(parse_rules(written, "f")), written) << text;
    ++accepted;
  }
  EXPECT_GT(accepted, 100);
}

}  // namespace
}  // namespace minimpi::testing
