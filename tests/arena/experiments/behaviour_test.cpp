#include "arena/experiments/behaviour.h"

#include "base/text.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::experiments {
namespace {

chat::Conversation going_on_from(const std::string& reply) {
  return {.bot_name = "Ada",
          .user_name = "Sam",
          .chat_history = {{"Sam", "Hi"}, {"Ada", reply}, {"Sam", "Go on"}}};
}

std::string pairs_of(const std::string& kept, const std::vector<store::OfferedReply>& offered) {
  std::vector<std::string> lines;
  for (const store::BehaviourPair& pair : pairs_from(going_on_from(kept), 1, offered)) {
    EXPECT_EQ(pair.conversation.chat_history.size(), 1);
    lines.push_back(concat(pair.source, ": ", pair.chosen.text, " > ", pair.rejected.text));
  }
  return join(lines, "; ");
}

TEST(Behaviour, TheKeptReplyBeatsEachOtherThatWasSeen) {
  const std::vector<store::OfferedReply> offered{{"One."}, {"Two."}, {"One."}, {"Three."}};
  EXPECT_EQ(pairs_of("Three.", offered),
            "regeneration: Three. > One.; regeneration: Three. > Two.");
  EXPECT_EQ(pairs_of("Two.", offered), "regeneration: Two. > One.; regeneration: Two. > Three.");
  EXPECT_EQ(pairs_of("Two.", {{"One.", "", 0}, {"Two.", "", 86'400'000}}), "");
}

TEST(Behaviour, AnEditBeatsTheReplyButWhatAnAppTidiesIsNoEdit) {
  const std::vector<store::OfferedReply> offered{{"Good day.\n\nAnd so"}};
  EXPECT_EQ(pairs_of("Good night.", offered), "edit: Good night. > Good day.\n\nAnd so");
  for (const char* tidied : {"Good day. And so", "Good day.", "Ada: Good day.\nAnd so\n", ""}) {
    EXPECT_EQ(pairs_of(tidied, offered), "") << tidied;
  }
}

TEST(Behaviour, AContextIsFoundAgainThoughTheAppHasDroppedOldMessages) {
  const test::TempDir dir;
  const Vault vault(dir.path() / "secret.key");
  chat::Conversation before = going_on_from("Hello.");
  before.chat_history.insert(before.chat_history.begin(), {"Ada", "Welcome."});
  chat::Conversation after = going_on_from("Hello.");
  after.memory = "A new summary.";
  after.chat_history.insert(after.chat_history.end(),
                            {{"Ada", "Well."}, {"Sam", "Yes?"}, {"System", "Be brief.", true}});
  ASSERT_EQ(kept_reply_in(after), 3);
  EXPECT_EQ(context_digest(vault, after, 3), context_digest(vault, before, 4));
  EXPECT_NE(context_digest(vault, after, 5), context_digest(vault, before, 4));
}

}  // namespace
}  // namespace corral::experiments
