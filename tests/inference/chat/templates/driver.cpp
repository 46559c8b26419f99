// prompt_driver FOLDER: answers a JSON list of requests on standard input with their prompts in the
// folder's chat template. A request has OpenAI's `messages`, and may have `chat_template_kwargs`, a
// `reply` to score, `max_tokens`, and `export` to be given the exported template too.
#include <iostream>

#include "base/clock.h"
#include "domain/conversation.h"
#include "domain/format.h"
#include "domain/openai_chat.h"
#include "inference/chat/template_files.h"
#include "inference/chat/tokens.h"

namespace corral::chat {
namespace {

Json answer(const tokenizer::Tokenizer& tokenizer, const PromptFormat& format,
            const Json& request) {
  const Conversation conversation = parse_chat_messages(request);
  const Stopwatch watch;
  PromptEncoder encoder(tokenizer, format);
  const Prompt prompt =
      request.contains("reply")
          ? Prompt{format.render_answered(conversation, required_string(request, "reply"))}
          : render_prompt(conversation, format, request.value("max_tokens", 100'000),
                          encoder.counter());
  const double seconds = watch.seconds();
  return {{"text", prompt.text()},
          {"ids", encoder.encode(prompt.segments)},
          {"truncated", cut_json(prompt.cut)},
          {"end_of_turn", format.traits.end_of_turn},
          {"seconds", seconds}};
}

Json answer_all(const std::filesystem::path& folder, const Json& requests) {
  const tokenizer::Tokenizer tokenizer(folder);
  const std::optional<ChatTemplate> own = TemplateFiles::in_folder(folder).chat_template();
  const Format usual = choose_format(ChatTemplate(), own);
  Json results;
  for (const Json& request : requests) {
    const Json& arguments = member(request, "chat_template_kwargs");
    const Format format =
        arguments.is_null() ? usual : choose_format(ChatTemplate({.arguments = arguments}), own);
    results.push_back(answer(tokenizer, *prompt_format(format), request));
    if (request.contains("export"))
      results.back()["exported"] = std::get<ChatTemplate>(format).exported_source();
  }
  return results;
}

}  // namespace
}  // namespace corral::chat

int main(int /*argc*/, char** argv) {
  try {
    std::cout << corral::chat::answer_all(argv[1], corral::Json::parse(std::cin)).dump();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what();
    return 1;
  }
}
