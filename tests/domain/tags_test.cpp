#include "domain/tags.h"

#include "base/text.h"
#include "inference/chat/conversation.h"
#include "support/support.h"

namespace corral {
namespace {

TEST(Tags, WhatCannotBeOneIsRefusedOrLeftOut) {
  const Json faults[] = {{{"a:b", "c"}},         {{"", "c"}},
                         {{"a", "two\nlines"}},  {{"a", std::string(129, 'x')}},
                         {{"a", Json::array()}}, {{std::string(65, 'x'), "c"}}};
  for (const Json& fault : faults) {
    EXPECT_THROW(parse_tags(fault), Error) << fault;
    EXPECT_EQ(tags_among(fault), Tags{}) << fault;
  }
  EXPECT_THROW(parse_tags(Json::array({"language:es"})), Error);
}

TEST(Tags, CorralsOwnDoNotCountTowardsTheLimit) {
  Json given{{"character", "Ada"}, {"depth", "1"}};
  for (std::size_t i = 0; i < kMaxTags; ++i) given[concat("a", i)] = i;
  EXPECT_EQ(parse_tags(given).size(), 18);
  given["z"] = "one too many";
  EXPECT_THROW(parse_tags(given), Error);
  EXPECT_EQ(tags_among(given).size(), 18);
}

TEST(Tags, AFilterSplitsAtTheFirstColonAndTakesOneValueOfAName) {
  EXPECT_EQ(parse_tag_filter({"at: 12:30", "a:b", "a:b"}), (Tags{{"at", "12:30"}, {"a", "b"}}));
  for (const char* text : {"es", "language:", ":es", "language=es"})
    EXPECT_THROW(parse_tag_filter({text}), Error) << text;
  EXPECT_THROW(parse_tag_filter({"language:es", "language:en"}), Error);
}

TEST(Tags, TheDepthCountsTheUsersMessagesAndAnyCharacterMakesAValidTag) {
  for (const auto& [turns, band] : std::map<std::size_t, std::string>{{0, "1"},
                                                                      {1, "1"},
                                                                      {2, "2-5"},
                                                                      {5, "2-5"},
                                                                      {6, "6-20"},
                                                                      {20, "6-20"},
                                                                      {21, "over-20"}}) {
    chat::Conversation conversation{.bot_name = "Ada\nlanguage:es",
                                    .chat_history = {turns, {"Sam", "Hi"}}};
    conversation.chat_history.push_back({conversation.bot_name, "Hello"});
    conversation.chat_history.push_back({"System", "Be brief", true});
    EXPECT_EQ(with_automatic_tags({}, conversation),
              (Tags{{"character", "Ada language:es"}, {"depth", band}}));
  }
}

}  // namespace
}  // namespace corral
