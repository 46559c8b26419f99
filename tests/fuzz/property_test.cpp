// The fuzzers' properties, on the same few thousand mutations every time.
#include <algorithm>
#include <random>

#include "fuzz/target.h"
#include "support/support.h"

namespace corral::fuzz {
namespace {

class Mutator {
 public:
  explicit Mutator(const Target& target) : seeds_(target.seeds()), words_(target.words) {
    words_.insert(words_.end(),
                  {"null", "true", "[]", "{}", "\"", "\\", "\n", "\xFF", {kSeparator}});
  }

  std::string next() {
    std::string input = any_of(seeds_);
    edit(input);
    while (below(3) == 0) edit(input);
    return input;
  }

 private:
  // The standard's distributions differ between libraries; its engines do not.
  std::size_t below(std::size_t end) { return random_() % end; }
  const std::string& any_of(const std::vector<std::string>& texts) {
    return texts[below(texts.size())];
  }

  void edit(std::string& input) {
    static const std::vector<std::string> kNumbers{"0",
                                                   "1",
                                                   "2",
                                                   "3",
                                                   "32",
                                                   "64",
                                                   "-1",
                                                   "0.5",
                                                   "1e300",
                                                   "65536",
                                                   "2147483647",
                                                   "4294967296",
                                                   "18446744073709551615"};
    constexpr std::string_view kDigits = "0123456789";
    const std::size_t at = below(input.size() + 1);
    const std::size_t length = 1 + below(12);
    const std::size_t digit = std::min(input.find_first_of(kDigits, at), input.size());
    const std::size_t quote = std::min(input.find('"', at), input.size() - 1) + 1;
    const std::string& other = any_of(seeds_);
    switch (below(6)) {
      case 0:
        input.replace(at, 1, 1, static_cast<char>(below(256)));
        break;
      case 1:
        input.erase(at, length);
        break;
      case 2:
        input.insert(at, any_of(words_));
        break;
      case 3:
        input.insert(at, other, below(other.size()), length);
        break;
      case 4:
        input.replace(digit, input.find_first_not_of(kDigits, digit) - digit, any_of(kNumbers));
        break;
      default:
        input.replace(quote, input.find('"', quote) - quote, any_of(words_));
    }
  }

  std::vector<std::string> seeds_;
  std::vector<std::string> words_;
  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): a test must repeat
};

class Properties : public testing::TestWithParam<std::size_t> {};

TEST_P(Properties, HoldForTheSeedsAndTheirMutations) {
  constexpr int kMutations = 5000;
  const Target& target = targets()[GetParam()];
  for (const std::string& seed : target.seeds()) EXPECT_NO_THROW(target.check(seed)) << seed;
  Mutator mutator(target);
  int accepted = 0;
  for (int round = 0; round < kMutations; ++round) {
    const std::string input = mutator.next();
    ASSERT_NO_THROW(accepted += accepts(target, input) ? 1 : 0) << testing::PrintToString(input);
  }
  // Else the properties, or the refusals, were hardly tried.
  EXPECT_GT(accepted, 30);
  EXPECT_LT(accepted, kMutations - 30);
}

INSTANTIATE_TEST_SUITE_P(Fuzz, Properties, testing::Range<std::size_t>(0, targets().size()),
                         [](const auto& which) { return targets()[which.param].name; });

}  // namespace
}  // namespace corral::fuzz
