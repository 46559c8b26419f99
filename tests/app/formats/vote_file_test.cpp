#include "app/formats/vote_file.h"

#include "base/text.h"
#include "saved_file.h"
#include "support/support.h"

namespace corral::formats {
namespace {

// "x:y 2-1-3" for each pair: wins, losses and ties.
std::string votes(std::string_view bytes, const VoteSelection& selection = {}) {
  std::vector<std::string> rows;
  VoteFile file = read_vote_file(test::SavedFile("votes", bytes).path(), selection);
  const rating::VoteTable table = file.votes.table(std::nullopt);
  for (const auto& pair : table.pairs) {
    const auto [wins, losses, ties] = pair->results;
    rows.push_back(concat(table.models[pair->first], ":", table.models[pair->second], " ", wins,
                          "-", losses, "-", ties,
                          table.voters > 0 ? concat(" by ", table.voters) : ""));
  }
  return join(rows, " | ");
}

testing::AssertionResult votes_fail(std::string_view bytes, std::string_view words) {
  return test::fails_with([&] { votes(bytes); }, words);
}

const std::string kHeader = "model_a,model_b,winner\n";

TEST(VoteFile, KnowsEveryWinnerInAnyLetterCase) {
  std::string file = kHeader;
  for (const char* winner : {"model_a", "A", "Left", "x", "X", "MODEL_B", "b", "right", "y", "Tie",
                             "draw", "both_bad", "Tie (BothBad)", "Both bad"}) {
    file += concat("x,y,", winner, "\n");
  }
  EXPECT_EQ(votes(file), "x:y 5-4-5");
}

TEST(VoteFile, AModelCalledAIsToldFromSideABySpelling) {
  EXPECT_EQ(votes(kHeader + "B,A,A"), "B:A 0-1-0");
  EXPECT_EQ(votes(kHeader + "B,A,a"), "B:A 1-0-0");
  EXPECT_EQ(votes(kHeader + "a,b,a"), "a:b 1-0-0");
  EXPECT_TRUE(votes_fail(kHeader + "b,a,a", "line 2: the winner 'a' has two meanings"));
}

TEST(VoteFile, ReadsFilesAsPeopleSaveThem) {
  const std::vector<std::string> files{
      "left,right,winner,count\né\u00A01,y,left,2\né\u00A01,y,tie,\n",
      "left,right,winner\né 1,y,e\u0301 1\ne\u0301 1,y,e\u0301 1\ne\u0301 1,y,tie\n",
      "\xEF\xBB\xBFWinner;Model A;Model B;Count\r\na;é 1;y;2,0\r\ntie;é 1;y;1E+00\r\n",
      test::utf16_bytes(u"left\tright\twinner\tcount\r\né 1\ty\ta\t2.0\r\né 1\ty\ttie\t1"),
      "[Draft] 6\" votes, May\n\nsep=;\nleft;right;winner;;\n;;\né 1;y;a\né 1;y;a;;\né 1;y;tie\n\n",
      "left|right|winner\ré 1|y|a\rleft|right|winner\ré 1|y|a\ré 1|y|tie\r",
      ("\"left\", \"right\", \"winner\", \"note\"\n\"é 1\", \"y\", a, \"two\nlines, \"\"x\"\"\"\n"
       " é 1 ,y\u00A0,a,caf\xE9\né 1,y,tie,5\" disk"),
      (R"([{"left": "é 1", "right": "y", "winner": "a", "count": 2, "chat": [{"x": "}\"\\"}]},)"
       R"( {"Model_A": "\u00e9 1", "Model_B": "y", "Winner": "tie", "count": null}])"),
      (R"({"left": "é 1", "right": "y", "winner": "a", "count": "2"})"
       "\r\n\r\n"
       R"({"left": "é 1", "right": "y", "winner": "tie", "count": 1.0})")};
  for (const std::string& file : files) EXPECT_EQ(votes(file), "é 1:y 2-0-1") << file;
}

TEST(VoteFile, QuotesAndCharactersMaySpanChunks) {
  // The row's length is odd, so chunks end at every place in it.
  const std::string row = "\"語\"\"\",y,a\r\n";
  ASSERT_EQ(row.size() % 2, 1);
  std::string file = kHeader;
  for (int i = 0; i < 140'000; ++i) file += row;
  EXPECT_EQ(votes(file), "語\":y 140000-0-0");
  EXPECT_TRUE(votes_fail(file + "x,y,z", "line 140002"));
}

TEST(VoteFile, ReadsVotersWhereverThereIsTheColumn) {
  const std::string file = "left,right,winner,voter\nx,y,a,1\nx,y,b,2\nx,y,a,1\n";
  EXPECT_EQ(votes(file), "x:y 2-1-0 by 2");
  EXPECT_TRUE(test::fails_with([] { votes(kHeader + "x,y,a", {.needs_voters = true}); },
                               "needs a voter column"));
}

std::string notes(std::string_view bytes) {
  return join(read_vote_file(test::SavedFile("votes", bytes).path()).notes, " ");
}

TEST(VoteFile, FastChatsVotesCountOnlyIfTheyWereAnonymous) {
  const std::string cleaned = R"j([
    {"model_a": "x", "model_b": "y", "winner": "model_a", "judge": "u1", "anony": true, "tstamp": 1714550400.25},
    {"model_a": "x", "model_b": "y", "winner": "model_b", "judge": "u1", "anony": false, "tstamp": 1714550401},
    {"model_a": "x", "model_b": "y", "winner": "tie (bothbad)", "judge": "u2", "anony": true, "tstamp": 1714636800}])j";
  const std::string states = R"("states": [{"model_name": "x"}, {"model_name": "y"}]})";
  const std::string log =
      R"({"type": "chat", "tstamp": 1714550000, "model": "x", "state": {}})"
      R"({"type": "leftvote", "tstamp": 1714550400.25, "ip": "1", "models": ["", ""], )" +
      states + R"({"type": "rightvote", "tstamp": 1714550401, "ip": "1", "models": ["x", "y"], )" +
      states + R"({"type": "bothbad_vote", "tstamp": 1714636800, "ip": "2", "models": ["", ""], )" +
      states;
  for (const std::string& file : {cleaned, log}) {
    EXPECT_EQ(votes(file), "x:y 1-0-1 by 2");
    EXPECT_EQ(votes(file, {.from_ms = 1'714'608'000'000}), "x:y 0-0-1 by 1");
    EXPECT_EQ(notes(file),
              "Left out votes that were not anonymous, since the voter saw the models' names: 1.");
  }
  EXPECT_EQ(
      votes(
          "id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\n1,x,y,0,1,0\n2,x,y,0,0,1"),
      "x:y 0-1-1");
}

TEST(VoteFile, MtBenchsJudgeMustAgreeWithItselfInBothOrders) {
  std::string file;
  for (const auto& [first, second] : {std::pair("model_1", "model_1"),
                                      {"model_2", "model_2"},
                                      {"model_2", "model_2"},
                                      {"model_1", "model_2"},
                                      {"tie", "model_1"},
                                      {"error", "model_1"}}) {
    file += dump_json({{"model_1", "x"},
                       {"model_2", "y"},
                       {"g1_winner", first},
                       {"g2_winner", second},
                       {"judge", Json::array({"gpt-4", "pair-v2"})}});
  }
  EXPECT_EQ(votes(file), "x:y 1-2-2");
  EXPECT_EQ(notes(file),
            "Left out rows with no result, such as a judge's errors: 1. These ratings are from a "
            "model judge's verdicts, not people's votes.");
}

TEST(VoteFile, AJudgesVerdictsAreNeverMixedWithPeoplesVotes) {
  const std::string verdicts =
      "model_a,model_b,winner,judge\nx,y,tie (inconsistent),gpt4_pair\nx,y,b,claude-3-opus\n";
  EXPECT_EQ(votes(verdicts), "x:y 0-1-1");
  EXPECT_EQ(votes(verdicts + "x,y,a,o3-mini\nx,y,a,zai-org/GLM-4.6\nx,y,a,o1f9c\n"),
            "x:y 1-0-0 by 1");
  const std::string mixed = verdicts + "x,y,a,expert_0\nx,y,a,Claude\n";
  EXPECT_EQ(votes(mixed), "x:y 2-0-0 by 2");
  EXPECT_EQ(votes(mixed, {.tags = {{"judge", "gpt4_pair"}}}), "x:y 0-0-1");
}

TEST(VoteFile, AlpacaEvalsPreferenceLeansToOneOutput) {
  Json file = Json::array();
  for (const Json& preference : Json::array({1, 1.0001, 1.97, 1.5, 0, nullptr, -1})) {
    file.push_back({{"generator_1", "x"},
                    {"generator_2", "y"},
                    {"preference", preference},
                    {"annotator", "weighted_alpaca_eval_gpt4_turbo"},
                    {"raw_completion", {{"text", "m"}}}});
  }
  EXPECT_EQ(votes(dump_json(file)), "x:y 2-1-2");
  EXPECT_TRUE(votes_fail("generator_1,generator_2,preference\nx,y,3", "must be from 1 to 2"));
}

TEST(VoteFile, AThumbInOpenWebUiIsAVoteAgainstEachOtherModelThatAnswered) {
  const std::string json = R"([
    {"id": "1", "user_id": "u", "type": "rating", "data": {"rating": 1, "model_id": "x", "sibling_model_ids": ["y", "z"]}},
    {"id": "2", "user_id": "v", "type": "rating", "data": {"rating": "-1", "model_id": "x", "sibling_model_ids": ["y"]}},
    {"id": "3", "user_id": "v", "type": "rating", "data": {"rating": 1, "model_id": "z", "sibling_model_ids": null}},
    {"id": "4", "user_id": "v", "type": "rating", "data": null}])";
  const std::string csv =
      "id,user_id,model_id,sibling_model_ids,rating\n1,u,x,y;z,1\n2,v,x,y,-1\n3,v,z,,1\n4,v,,,";
  for (const std::string& file : {json, csv}) {
    EXPECT_EQ(votes(file), "x:y 1-1-0 by 2 | x:z 1-0-0 by 2");
    EXPECT_EQ(notes(file), "Left out thumbs on a reply that no other model's was beside: 2.");
  }
}

TEST(VoteFile, ATagIsInTheTagsOrIsAColumn) {
  const std::string file =
      "left;right;winner;Language;tags\nx;y;a;English;{\"app\": \"ios\"}\nx;y;b;Spanish;{\"app\": "
      "\"ios\"}\nx;y;tie;Spanish;\n";
  EXPECT_EQ(votes(file, {.tags = {{"language", "Spanish"}}}), "x:y 0-1-1");
  EXPECT_EQ(votes(file, {.tags = {{"language", "Spanish"}, {"app", "ios"}}}), "x:y 0-1-0");
  EXPECT_TRUE(test::fails_with([&] { votes(file, {.tags = {{"lang", "es"}}}); },
                               "a tag or a column called 'lang'"));
  EXPECT_TRUE(test::fails_with([&] { votes(file, {.tags = {{"language", "es"}}}); },
                               "the values are 'English', 'Spanish'"));
}

TEST(VoteFile, OneDateSettlesTheOrderOfAll) {
  const VoteSelection from_may{.from_ms = 1'714'521'600'000};
  const std::string start = "left,right,winner,date\nx,y,a,03/06/2024\nx,y,b,06/03/2024\n";
  EXPECT_EQ(votes(start + "x,y,tie,13/06/2024", from_may), "x:y 1-0-1");
  EXPECT_EQ(votes(start + "x,y,tie,06/13/2024", from_may), "x:y 0-1-1");
  EXPECT_EQ(votes(start), "x:y 1-1-0");
  EXPECT_TRUE(test::fails_with([&] { votes(start, from_may); }, "'03/06/2024' is ambiguous"));
  EXPECT_TRUE(
      test::fails_with([&] { votes(start + "x,y,a,13/06/2024\nx,y,a,06/13/2024", from_may); },
                       "line 5: the date '06/13/2024' has its day and month in another order"));
}

TEST(VoteFile, RefusesATableWithTheLineAndTheCause) {
  EXPECT_TRUE(votes_fail("", "votes is empty"));
  EXPECT_TRUE(votes_fail("x,y,a\n", "nor a table whose header has winner"));
  EXPECT_TRUE(votes_fail("left;right;winner;Winner", "line 1: there is more than one column"));
  EXPECT_TRUE(votes_fail("left,right,winner,note\nx,y,a,\"1\n2\"\n\nx,y,win",
                         "line 5: the winner 'win' is not known"));
  EXPECT_TRUE(votes_fail(kHeader + "x,y", "line 2: the winner is empty"));
  EXPECT_TRUE(votes_fail(kHeader + "x,,a", "line 2: a model's name is missing"));
  EXPECT_TRUE(votes_fail(kHeader + "x, large,y,a", "has 4 cells but the header has 3"));
  EXPECT_TRUE(votes_fail(kHeader + "x,y,a\n\"x,y,a\nx,y,a", "line 3: a quote is never closed"));
  EXPECT_TRUE(votes_fail(kHeader + "caf\xE9,y,a", "is not UTF-8"));
  EXPECT_TRUE(votes_fail(kHeader + "\x1B[32mx,y,a", "holds a control character"));
  EXPECT_TRUE(votes_fail(kHeader + "\"x\nz\",y,a", "the name 'x z' holds a control character"));
  for (const char* count : {"-1", "1.5", "1.000", "1,000", "nan", "inf", "many"}) {
    EXPECT_TRUE(votes_fail(concat("left;right;winner;count\nx;y;a;", count), "line 2: the count"));
  }
  std::string many = kHeader;
  for (int i = 0; i < 20'000; ++i) many += concat(i, ",y,a\n");
  EXPECT_TRUE(votes_fail(many, "more than 20000 models"));
}

TEST(VoteFile, RefusesJsonWithTheLineAndTheCause) {
  const std::string vote = R"({"left": "x", "right": "y", "winner": "a"})";
  EXPECT_TRUE(votes_fail("[" + vote + ",\n" + vote, "line 2: the JSON is never closed"));
  EXPECT_TRUE(votes_fail(vote + "\n{'left': 1}", "line 2: the vote that starts here"));
  EXPECT_TRUE(votes_fail(vote + "\n\n7", "line 3: this is not a JSON object"));
  EXPECT_TRUE(votes_fail(R"({"votes": [)" + vote + "]}", "JSON must be an array of votes"));
  EXPECT_TRUE(votes_fail(R"({"left": ["x"], "right": ["y"], "winner": ["a"]})", "one object for"));
}

}  // namespace
}  // namespace corral::formats
