// Reads the repository's own JSON files where there is no JSON library. It trusts them.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace corral::test {

// Every scalar by its path, such as "/logits/0/3".
class FlatJson {
 public:
  explicit FlatJson(std::string_view text) { read_value(text, ""); }

  [[nodiscard]] std::string text(const std::string& path) const;  // empty if absent or null
  [[nodiscard]] double number(const std::string& path, double otherwise = 0) const;
  [[nodiscard]] int integer(const std::string& path, int otherwise = 0) const {
    return static_cast<int>(number(path, otherwise));
  }
  [[nodiscard]] bool flag(const std::string& path) const { return text(path) == "true"; }

  template <typename T>
  [[nodiscard]] std::vector<T> list(const std::string& path) const {
    std::vector<T> items;
    while (scalars_.contains(item(path, items.size()))) {
      items.push_back(static_cast<T>(number(item(path, items.size()))));
    }
    return items;
  }

  template <typename T>
  [[nodiscard]] std::vector<std::vector<T>> table(const std::string& path) const {
    std::vector<std::vector<T>> rows;
    while (scalars_.contains(item(path, rows.size()) + "/0")) {
      rows.push_back(list<T>(item(path, rows.size())));
    }
    return rows;
  }

 private:
  static std::string item(const std::string& path, std::size_t index) {
    return path + "/" + std::to_string(index);
  }
  void read_value(std::string_view& rest, const std::string& path);

  std::map<std::string, std::string> scalars_;
};

}  // namespace corral::test
