#include "fleet/pipeline/stress_check.h"
#include "fleet/serving/replier.h"
#include "support/support.h"

namespace corral::pipeline {
namespace {

// The times and the figures are those of chaiml-llama-8b-202503_16869_v43 on Chaiverse.
TEST(StressSummary, ReproducesAChaiversePage) {
  const std::vector<std::string> lines =
      stress_summary({3.142616033554077, 6.704697847366333, 4.200588226318359, 5.631057500839233,
                      3.793672800064087},
                     0);
  const std::vector<std::pair<std::string, double>> expected{
      {"5th percentile: ", 3.272827386856079},   {"10th percentile: ", 3.403038740158081},
      {"20th percentile: ", 3.663461446762085},  {"30th percentile: ", 3.8750558853149415},
      {"40th percentile: ", 4.03782205581665},   {"50th percentile: ", 4.200588226318359},
      {"60th percentile: ", 4.772775936126709},  {"70th percentile: ", 5.344963645935058},
      {"80th percentile: ", 5.8457855701446535}, {"90th percentile: ", 6.275241708755493},
      {"95th percentile: ", 6.489969778060913},  {"99th percentile: ", 6.661752233505249},
      {"mean time: ", 4.694526481628418}};
  ASSERT_EQ(lines.size(), 2 + expected.size());
  EXPECT_EQ(lines[0], "5 requests");
  EXPECT_EQ(lines[1], "0 failed requests");
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const auto& [label, value] = expected[i];
    ASSERT_TRUE(lines[2 + i].starts_with(label)) << lines[2 + i];
    EXPECT_NEAR(std::stod(lines[2 + i].substr(label.size())), value, 1e-9);
  }
}

// Returns how many chats it took.
int chats_of_check(int empty_replies) {
  int chats = 0;
  const StressTarget target{[&](const chat::Conversation&) -> net::Task<> {
                              if (++chats <= empty_replies) throw serving::EmptyReply(true, 1);
                              co_return;
                            },
                            [](auto&&...) -> net::Task<> { co_return; }, [](auto&&...) {}};
  net::run([&](const net::Executor&) { return stress_check(target, 5, 0); });
  return chats;
}

TEST(StressCheck, AFewEmptyRepliesByChanceDoNotFailAModel) {
  EXPECT_EQ(chats_of_check(4), 5);
  EXPECT_EQ(chats_of_check(11), 12);
  EXPECT_THROW(chats_of_check(12), Error);
}

TEST(StressSummary, OneRequestIsEveryPercentile) { EXPECT_EQ(percentile({2.5}, 99), 2.5); }

}  // namespace
}  // namespace corral::pipeline
