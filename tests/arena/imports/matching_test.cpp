#include "arena/imports/matching.h"

#include "base/text.h"
#include "support/support.h"

namespace corral::arena {
namespace {

Submission submitted(const char* id, const char* repo, const char* name = "",
                     Status status = Status::kDeployed) {
  Submission one{.id = id};
  one.spec.model_repo = repo;
  one.spec.model_name = name;
  one.lifecycle.status = status;
  return one;
}

std::string matched(const std::string& name, const Matches& chosen = {},
                    const Matches& earlier = {}) {
  const std::vector<Submission> all{submitted("lab-ash_v1", "lab/ash", "", Status::kFailed),
                                    submitted("lab-ash_v2", "lab/ash", "Ash"),
                                    submitted("lab-elm_v1", "lab/elm"),
                                    submitted("lab-elm_v2", "lab/elm")};
  const Match match = match_models({name}, all, chosen, earlier).at(0);
  return concat(name_of(match.kind), " ", match.submission_id, join(match.candidates, " or "));
}

TEST(Matching, ANameIsMatchedOnlyIfOneSubmissionHasExactlyIt) {
  EXPECT_EQ(matched("lab-elm_v1"), "id lab-elm_v1");
  EXPECT_EQ(matched("Ash"), "name lab-ash_v2");
  EXPECT_EQ(matched("lab/ash"), "name lab-ash_v2");
  EXPECT_EQ(matched("ash"), "new ");
  EXPECT_EQ(matched("lab/elm"), "new lab-elm_v1 or lab-elm_v2");
}

TEST(Matching, AChoiceComesFirstAndThenAnEarlierImports) {
  EXPECT_EQ(matched("Ash", {}, {{"Ash", "lab-elm_v1"}}), "earlier lab-elm_v1");
  EXPECT_EQ(matched("Ash", {{"Ash", ""}}, {{"Ash", "lab-elm_v1"}}), "chosen ");
  EXPECT_TRUE(test::fails_with([] { matched("Ash", {{"Ahs", ""}}); }, "no model called 'Ahs'"));
  EXPECT_TRUE(
      test::fails_with([] { matched("Ash", {{"Ash", "oak_v1"}}); }, "no chat model 'oak_v1'"));
}

}  // namespace
}  // namespace corral::arena
