#ifndef TOOLS_CSV_LINE_PROBLEMS_H_
#define TOOLS_CSV_LINE_PROBLEMS_H_

#include <fmt/core.h>

#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hotledger {

// Formats a cell or a name for an error message: quoted, escaped, and shortened if it is long.
inline std::string Cited(std::string_view text) {
  constexpr size_t kMostBytes = 140;
  return fmt::format("{:?}{}", text.substr(0, kMostBytes), text.size() > kMostBytes ? "..." : "");
}

// Collects the problems in a file. It keeps those on the earliest lines, and counts the rest.
class LineProblems {
 public:
  explicit LineProblems(std::string file) : file_(std::move(file)) {}

  void Add(size_t line, std::string problem) {
    constexpr size_t kShown = 20;
    ++count_;
    first_.emplace(line, std::move(problem));
    if (first_.size() > kShown) first_.erase(std::prev(first_.end()));
  }

  // Returns OK if there are no problems.
  absl::Status ToStatus(absl::StatusCode code) const {
    std::string text;
    for (const auto& [line, problem] : first_) {
      text += fmt::format("{}{} line {}: {}", text.empty() ? "" : "\n", file_, line, problem);
    }
    if (count_ > first_.size()) text += fmt::format("\nand {} more", count_ - first_.size());
    return {count_ == 0 ? absl::StatusCode::kOk : code, text};
  }

 private:
  std::string file_;
  std::multimap<size_t, std::string> first_;
  size_t count_ = 0;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_LINE_PROBLEMS_H_
