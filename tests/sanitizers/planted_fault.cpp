// planted_fault overflow|undefined|leak|race: commits that fault, to show that it gets reported.
#include <limits>
#include <string_view>
#include <thread>
#include <vector>

int main(int argc, char** argv) {
  const std::string_view fault = argv[argc - 1];
  std::vector<int> numbers(1);
  if (fault == "overflow") *(numbers.data() + 1) = 1;
  if (fault == "undefined") numbers[0] = std::numeric_limits<int>::max() - 1 + argc;
  if (fault == "leak") std::thread([] { static_cast<void>(new std::vector<int>(9)); }).join();
  if (fault == "race") {
    const std::jthread other([&] { ++numbers[0]; });
    ++numbers[0];
  }
}
