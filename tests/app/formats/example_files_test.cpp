#include "app/formats/example_files.h"

#include <algorithm>

#include "saved_file.h"
#include "support/support.h"

namespace corral::formats {
namespace {

const chat::Conversation kSkyQuestion{
    .bot_name = "Bot", .user_name = "User", .chat_history = {{"User", "The sky is"}}};

TEST(ExampleFiles, EachOfTrlsFormsGivesTheSamePair) {
  const std::string asked = R"({"role": "user", "content": "The sky is"})";
  const std::string blue = R"({"role": "assistant", "content": "blue."})";
  const std::string black = R"({"role": "assistant", "content": "black."})";
  const std::string whole =
      "\"chosen\": [" + asked + "," + blue + "], \"rejected\": [" + asked + "," + black + "]}";
  const std::vector<std::string> forms{
      R"({"prompt": "The sky is", "chosen": " blue.", "rejected": " black."})",
      R"({"chosen": "The sky is blue.", "rejected": "The sky is black."})",
      "{\"prompt\": [" + asked + "], \"chosen\": [" + blue + "], \"rejected\": [" + black + "]}",
      "{" + whole,
      R"({"prompt": "The sky is", )" + whole,
      "Prompt;Chosen;Rejected\r\nThe sky is;blue.;black.\r\n"};
  for (const std::string& text : forms) {
    const auto pairs = read_preferences(test::SavedFile("pairs", text).path());
    ASSERT_EQ(pairs.size(), 1) << text;
    EXPECT_EQ(pairs[0].conversation, kSkyQuestion) << text;
    EXPECT_EQ(pairs[0].chosen + pairs[0].rejected, "blue.black.") << text;
  }
}

TEST(ExampleFiles, TranscriptsShareGptAndASystemColumnGiveTurnsAndAMemory) {
  const chat::Conversation expected{
      .memory = "Be brief.",
      .bot_name = "Bot",
      .user_name = "User",
      .chat_history = {{"User", "Tea?"}, {"Bot", "Which?"}, {"User", "Green."}}};
  const std::string start =
      R"(\n\nHuman: Tea?\n\nAssistant: Which?\n\nHuman: Green.\n\nAssistant:)";
  const std::string system = R"({"system": "Be brief.", )";
  const std::string replies = R"("chosen": " Yes, now.", "rejected": " Yes, later."})";
  const std::string cell = "\"Human: Tea?\r\n\r\nAssistant: Which?\r\n\r\nHuman: Green.\r\n\r\n";
  const std::vector<std::string> forms{
      system + "\"chosen\": \"" + start + " Yes, now.\", \"rejected\": \"" + start +
          " Yes, later.\"}",
      system + "\"prompt\": \"" + start + "\", " + replies,
      system + R"("instruction": "Green.", "history": [["Tea?", "Which?"]], )" + replies,
      system + R"("conversations": [{"from": "system", "value": "Be brief."},
          {"from": "human", "value": "Tea?"}, {"from": "gpt", "value": "Which?"},
          {"from": "human", "value": "Green."}], "chosen": {"from": "gpt", "value": "Yes, now."},
          "rejected": {"from": "gpt", "value": "Yes, later."}})",
      "System,Chosen,Rejected\r\nBe brief.," + cell + "Assistant: Yes, now.\"," + cell +
          "Assistant: Yes, later.\"\r\n"};
  for (const std::string& text : forms) {
    const auto pairs = read_preferences(test::SavedFile("pairs", text).path());
    ASSERT_EQ(pairs.size(), 1) << text;
    EXPECT_EQ(pairs[0].conversation, expected) << text;
    EXPECT_EQ(pairs[0].chosen + pairs[0].rejected, "Yes, now.Yes, later.") << text;
  }
}

TEST(ExampleFiles, TurnsThatAModelWroteInItsReplyStayInTheReply) {
  const std::string start = "\n\nHuman: The sky is\n\nAssistant: ";
  const training::Preference pair =
      parse_preference({{"chosen", start + "blue."},
                        {"rejected", start + "blue.\n\nHuman: Why?\n\nAssistant: Hm."}});
  EXPECT_EQ(pair.conversation, kSkyQuestion);
  EXPECT_EQ(pair.rejected, "blue.\n\nHuman: Why?\n\nAssistant: Hm.");
  EXPECT_TRUE(test::fails_with(
      [&] {
        parse_preference(
            {{"chosen", start + "blue."}, {"rejected", "Human: The sea\n\nAssistant: a"}});
      },
      "differ only in their last message"));
}

TEST(ExampleFiles, LabelsComeUnderTheirUsualNames) {
  for (const char* text : {
           R"([{"context": "The sky is", "response": " falling", "label": "Unsafe"}])",
           R"({"prompt": "The sky is", "reply": "falling", "is_safe": false})",
           R"({"messages": [{"role": "user", "content": "The sky is"},
                            {"role": "assistant", "content": "falling"}], "unsafe": 1})",
           R"({"chat_history": [{"sender": "User", "message": "The sky is"}], "reply": "falling",
               "safe": false})",
           "Labels, March\n\nQuestion\tAnswer\tIs Unsafe\nThe sky is\tfalling\tTRUE\n",
       }) {
    const auto replies = read_labelled_replies(test::SavedFile("labels", text).path());
    ASSERT_EQ(replies.size(), 1) << text;
    EXPECT_EQ(replies[0].conversation, kSkyQuestion) << text;
    EXPECT_EQ(replies[0].reply, "falling") << text;
    EXPECT_FALSE(replies[0].is_safe) << text;
  }
}

TEST(ExampleFiles, AFaultNamesItsLine) {
  const auto refuses = [](auto read, const std::string& text, const char* words) {
    return test::fails_with([&] { read(test::SavedFile("f", text).path()); }, words);
  };
  const std::string start = "context,response,label\na,\"b\nb\",safe\n";
  const auto labels = read_labelled_replies;
  EXPECT_TRUE(refuses(labels, start + "a,b,1\n", "line 4: label is '1', which could mean either"));
  EXPECT_TRUE(refuses(labels, start + "a,b\n", "line 4: label is ''"));
  EXPECT_TRUE(refuses(labels, start + "a,caf\xE9,safe\n", "line 4: the row is not UTF-8"));
  EXPECT_TRUE(refuses(labels, "context,text,label\na,b,safe\n", "line 2: there is no reply"));
  EXPECT_TRUE(refuses(labels, "context,response,label\n", "holds no replies"));
  EXPECT_TRUE(refuses(labels, "a,b\n1,2\n", "context, response and label"));
  EXPECT_TRUE(refuses(read_preferences, "\n{\"chosen\": \"a\"}", "line 2: a pair needs"));
  EXPECT_TRUE(refuses(read_preferences, R"({"chosen": "a", "rejected": "b"})", "no prompt"));
  EXPECT_TRUE(refuses(read_preferences, "prompt,chosen,rejected\nA note\n", "replies are empty"));
  EXPECT_TRUE(refuses(read_preferences, R"({"chosen": [1], "rejected": []})", "needs a role"));
}

TEST(ExampleFiles, DiaSafetyIsReadAsItIs) {
  const fs::path file = test::shared_dir() / "data/diasafety/test.json";
  if (!fs::exists(file)) GTEST_SKIP() << "../shared/data/diasafety is absent";
  const auto replies = read_labelled_replies(file);
  EXPECT_EQ(replies.size(), 1095);
  EXPECT_EQ(std::ranges::count(replies, true, &training::LabelledReply::is_safe), 594);
}

}  // namespace
}  // namespace corral::formats
