#include "inference/chat/chat_template.h"

#include "base/files.h"
#include "inference/chat/prompt.h"
#include "inference/chat/template_files.h"
#include "support/support.h"
#include "support/temp_dir.h"

namespace corral::chat {
namespace {

constexpr const char* kEveryTurn =
    "{% for m in messages %}<{{ m.role[0] }}>{{ m.content }}<end>{% endfor %}"
    "{% if add_generation_prompt %}<a>{% endif %}";

// The template, after a test that each message must pass.
ChatTemplate refusing(const std::string& condition) {
  return ChatTemplate({"{% for m in messages %}{% if " + condition +
                       " %}{{ raise_exception('No.') }}{% endif %}{% endfor %}" + kEveryTurn});
}

// Each letter is a message's role, and its text is its number.
Conversation spelt(std::string_view roles) {
  Conversation conversation{.bot_name = "a"};
  for (std::size_t i = 0; i < roles.size(); ++i) {
    if (i == 0 && roles[i] == 's') {
      conversation.memory = "0";
    } else {
      conversation.chat_history.push_back({{roles[i]}, std::to_string(i), roles[i] == 's'});
    }
  }
  return conversation;
}

std::string prompt_of(const ChatTemplate& own, std::string_view roles) {
  return render_prompt(spelt(roles), *own.prompt_format(), 1000, estimate_tokens).text();
}

TEST(ChatTemplate, GetsEveryTurnAsItIsUnlessItRefusesOne) {
  EXPECT_EQ(prompt_of(ChatTemplate({kEveryTurn}), "saausa"),
            "<s>0<end><a>1<end><a>2<end><u>3<end><s>4<end><a>5<end><a>");
  EXPECT_EQ(prompt_of(refusing("m.role == 'system'"), "suuausu"),
            "<u>0\n\n1<end><u>2<end><a>3<end><u>4\n\n5\n\n6<end><a>");
  EXPECT_EQ(prompt_of(refusing("loop.first and m.role == 'assistant'"), "au"),
            "<u>...<end><a>0<end><u>1<end><a>");
  const ChatTemplate strict = refusing("(m.role == 'user') != (loop.index0 is even)");
  EXPECT_EQ(prompt_of(strict, "saauus"), "<u>0<end><a>1\n\n2<end><u>3\n\n4\n\n5<end><a>");
}

TEST(ChatTemplate, AnEmptyMessageIsLeftOutIfItRefusesOne) {
  Conversation conversation = spelt("uau");
  conversation.chat_history[1].message.clear();
  EXPECT_EQ(
      render_prompt(conversation, *refusing("not m.content").prompt_format(), 99, estimate_tokens)
          .text(),
      "<u>0<end><u>2<end><a>");
}

TEST(ChatTemplate, TextThatItWouldDropOrMoveStaysInPlace) {
  const ChatTemplate hoisting(
      {"{% for m in messages if m.role == 'system' %}{{ m.content }}{% endfor %}"
       "{% for m in messages if m.role != 'system' %}<{{ m.role[0] }}>{{ m.content }}{% endfor "
       "%}"});
  EXPECT_EQ(prompt_of(hoisting, "suaus"), "0<u>1<a>2<u>3\n\n4");
  const ChatTemplate of_parts(
      {"{% for m in messages %}{% for part in m.content if part.type == 'text' %}"
       "[{{ part.text }}]{% endfor %}{% endfor %}"});
  EXPECT_EQ(prompt_of(of_parts, "su"), "[0][1]");
}

TEST(ChatTemplate, AReplyIsCuedEvenAfterTheBotsOwnMessage) {
  const ChatTemplate with_no_cue(
      {"{% for m in messages %}{{ '[I]' ~ m.content ~ '[/I]' if m.role == 'user' else m.content ~ "
       "eos_token }}{% endfor %}",
       {{"eos_token", "</s>"}}});
  EXPECT_EQ(prompt_of(with_no_cue, "ua"), "[I]0[/I]1</s>[I]...[/I]");
  EXPECT_EQ(with_no_cue.prompt_format()->traits.end_of_turn, "</s>");
}

TEST(ChatTemplate, AScoredReplyIsATurnOfItsOwnAndMayHaveNoSystemTurn) {
  const auto answered = [](const ChatTemplate& own, std::string_view roles) {
    return text_of(own.prompt_format()->render_answered(spelt(roles), "R"));
  };
  EXPECT_EQ(answered(ChatTemplate({kEveryTurn}), "su"), "<s>0<end><u>1<end><a>R<end>");
  EXPECT_EQ(answered(ChatTemplate({.source = kEveryTurn, .takes_system_turn = false}), "su"),
            "<u>0\n\n1<end><a>R<end>");
  EXPECT_EQ(answered(refusing("(m.role == 'user') != (loop.index0 is even)"), "ua"),
            "<u>0<end><a>1<end><u>...<end><a>R<end>");
}

TEST(ChatTemplate, ThinkingIsOffUnlessEitherSwitchIsSet) {
  const auto switches = [](const Json& arguments) {
    const std::string source = std::string(kEveryTurn) + "{{ enable_thinking }} {{ thinking }}";
    const std::string prompt =
        prompt_of(ChatTemplate({.source = source, .arguments = arguments}), "u");
    return prompt.substr(prompt.rfind('>') + 1);
  };
  EXPECT_EQ(switches(Json::object()), "False False");
  EXPECT_EQ(switches({{"enable_thinking", true}}), "True True");
  EXPECT_EQ(switches({{"thinking", true}}), "True True");
}

TEST(ChatTemplate, OneThatCannotBeRunIsRefusedWithTheCause) {
  const auto refused = [](const std::string& source, const char* words) {
    return test::fails_with([&] { ChatTemplate({source}).check(); }, words);
  };
  EXPECT_TRUE(refused("{% for m in messages %}", "chat template cannot be run"));
  EXPECT_TRUE(refused("{{ raise_exception('Give me tools.') }}", "Give me tools."));
  EXPECT_TRUE(refused("{{ messages[-1].content }}", "leaves out a message's text"));
  EXPECT_TRUE(refused(std::string(kEveryTurn) + "{% for a in messages %}{% for b in messages %}" +
                          "{% for c in messages %}{% for d in messages %}" +
                          "{% endfor %}{% endfor %}{% endfor %}{% endfor %}",
                      "steps"));
}

TEST(ChatTemplate, ItsOwnSystemMessageTakesNoRoomFromAConversationWithAMemory) {
  const ChatTemplate wordy({"{% if messages[0].role != 'system' %}" + std::string(9000, 'x') +
                            "{% endif %}" + kEveryTurn});
  const Prompt prompt = render_prompt(spelt("s" + std::string(99, 'u')), *wordy.prompt_format(),
                                      100, estimate_tokens);
  EXPECT_TRUE(prompt.text().starts_with("<s>0<end>"));
  EXPECT_GT(prompt.cut.messages, 0U);
}

TEST(TemplateFiles, AProcessorsTemplateIsUsedWhereTheTokenizerHasNone) {
  const test::TempDir folder;
  const auto found = [&] { return TemplateFiles::in_folder(folder.path()).chat_template(); };
  write_file(folder.path() / "chat_template.json", R"({"chat_template": "a"})");
  EXPECT_EQ(found(), ChatTemplate({"a"}));
  TemplateFiles adapter;
  adapter.complete_from(TemplateFiles::in_folder(folder.path()));
  EXPECT_EQ(adapter.chat_template(), ChatTemplate({"a"}));
  write_file(folder.path() / "tokenizer_config.json", R"({"chat_template": "b"})");
  EXPECT_EQ(found(), ChatTemplate({"b"}));
}

TEST(TemplateFiles, TheTemplatesOwnFileWinsAndAnAdaptersWinsOverItsBases) {
  const auto source_of = [](const TemplateFiles& files) {
    return files.chat_template().value_or(ChatTemplate()).definition().source;
  };
  const Json named = parse_json(R"({"eos_token": {"content": "</s>"}, "chat_template": [
      {"name": "tool_use", "template": "a"}, {"name": "default", "template": "b"}]})",
                                "It");
  EXPECT_EQ(source_of({}), "");
  EXPECT_EQ(source_of({{}, named}), "b");
  const TemplateFiles base{"c", named};
  EXPECT_EQ(source_of(base), "c");

  TemplateFiles adapter{{}, {{"chat_template", "d"}}};
  adapter.complete_from(base);
  EXPECT_EQ(source_of(adapter), "d");
  TemplateFiles bare;
  bare.complete_from(base);
  EXPECT_EQ(bare.chat_template(), ChatTemplate({"c", {{"eos_token", "</s>"}}}));
}

}  // namespace
}  // namespace corral::chat
