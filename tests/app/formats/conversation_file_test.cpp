#include "app/formats/conversation_file.h"

#include "saved_file.h"
#include "support/support.h"

namespace corral::formats {
namespace {

std::vector<LoggedConversation> logged_in(const std::string& text) {
  return read_conversations(test::SavedFile("chats", text).path());
}

TEST(ConversationFile, EachFormEndsWithTheUsersLastTurn) {
  const chat::Conversation expected{.memory = "Be brief.",
                                    .bot_name = "Bot",
                                    .user_name = "User",
                                    .chat_history = {{"User", "Tea?"}}};
  for (const char* text : {
           R"({"memory": "Be brief.", "chat_history": [{"sender": "User", "message": "Tea?"},
               {"sender": "Bot", "message": "Yes."}, {"sender": "Bot", "message": "Sugar?"}]})",
           R"([{"messages": [{"role": "developer", "content": "Be brief."},
               {"role": "user", "content": [{"type": "text", "text": "Tea?"}]},
               {"role": "assistant", "content": "Yes."}]}])",
           R"({"system": "Be brief.", "conversations": [{"from": "human", "value": "Tea?"},
               {"from": "gpt", "value": "Yes."}]})",
           R"({"transcript": "System: Be brief.\nHuman: Tea?\nAssistant: Yes."})",
           "System\tPrompt\tResponse\nBe brief.\tTea?\tYes.\n",
           R"(system,conversations
Be brief.,"[{""from"": ""human"", ""value"": ""Tea?""}]")",
           "system,prompt,chosen,rejected\nBe brief.,Tea?,Yes.,No.\nBe brief.,Tea?,Yes.,Never.\n",
       }) {
    const auto logged = logged_in(text);
    ASSERT_EQ(logged.size(), 1) << text;
    EXPECT_EQ(logged[0].conversation, expected) << text;
  }
}

TEST(ConversationFile, AMessageThatOnlyQuotesATranscriptStaysOneMessage) {
  const auto logged =
      logged_in(R"({"prompt": "Sum up:\n\nHuman: Hi\n\nAssistant: Hello", "conversation_id": 7})");
  EXPECT_EQ(logged.at(0).conversation.chat_history.size(), 1);
  EXPECT_EQ(logged.at(0).conversation_id, "7");
}

TEST(ConversationFile, ACharactersGreetingAloneIsKept) {
  const auto logged = logged_in(R"({"chat_history": [{"sender": "Bot", "message": "Hello."}]})");
  EXPECT_EQ(logged.at(0).conversation.chat_history.size(), 1);
}

TEST(ConversationFile, AFaultNamesItsLine) {
  const auto refuses = [](const std::string& text, const char* words) {
    return test::fails_with([&] { logged_in(text); }, words);
  };
  EXPECT_TRUE(refuses("{\"prompt\": \"a\"}\n{\"title\": \"a\"}", "line 2: a conversation needs"));
  EXPECT_TRUE(refuses("system,prompt\nBe brief.,\n", "line 2: the conversation has no message"));
  EXPECT_TRUE(refuses(R"({"messages": [{"role": "tool", "content": "1"}]})", "is from 'tool'"));
  EXPECT_TRUE(refuses(R"({"messages": [{"role": "user", "content": [{"image_url": "x"}]}]})",
                      "images and tool calls"));
  EXPECT_TRUE(refuses("prompt\n", "holds no conversations"));
}

}  // namespace
}  // namespace corral::formats
