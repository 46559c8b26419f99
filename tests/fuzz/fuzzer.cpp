// fuzzer --list
// fuzzer --target=NAME [--prepare=FOLDER] [libFuzzer's arguments]
//
// --prepare writes the target's seeds to FOLDER/corpus and its words to FOLDER/dictionary.
// libFuzzer ignores flags with two dashes.
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <span>

#include "base/hash.h"
#include "base/text.h"
#include "fuzz/target.h"

namespace corral::fuzz {
namespace {

const Target* chosen = nullptr;

void prepare(const Target& target, const fs::path& folder) {
  fs::create_directories(folder / "corpus");
  for (const std::string& seed : target.seeds()) write_file(folder / "corpus" / sha256(seed), seed);
  std::string dictionary;
  for (const std::string& word : target.words) {
    dictionary += '"';
    for (const char c : word) dictionary += "\\x" + to_hex({&c, 1});
    dictionary += "\"\n";
  }
  write_file(folder / "dictionary", dictionary);
}

void choose(std::span<char*> arguments) {
  constexpr std::string_view kPrepare = "--prepare=";
  for (const std::string_view argument : arguments) {
    for (const Target& target : targets()) {
      if (argument == "--list") std::cout << target.name << '\n';
      if (argument == concat("--target=", target.name)) chosen = &target;
    }
    if (argument == "--list") std::exit(0);
    if (chosen != nullptr && argument.starts_with(kPrepare))
      prepare(*chosen, argument.substr(kPrepare.size()));
  }
  if (chosen != nullptr) return;
  std::cerr << "Give --target=NAME first; --list shows the names.\n";
  std::exit(2);
}

}  // namespace
}  // namespace corral::fuzz

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  corral::fuzz::choose({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  corral::fuzz::accepts(*corral::fuzz::chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}
