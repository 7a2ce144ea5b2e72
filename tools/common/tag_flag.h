#ifndef TOOLS_COMMON_TAG_FLAG_H_
#define TOOLS_COMMON_TAG_FLAG_H_

#include <fmt/core.h>

#include <string>
#include <vector>

#include "engine/format/validate.h"
#include "tools/csv/line_problems.h"

namespace hotledger {

// Splits the value of each `--tag NAME=VALUE`. The tags view `words`.
inline Problem ReadTagFlags(const std::vector<std::string>& words, std::vector<Tag>& tags) {
  if (words.size() > kMaxTags) return fmt::format("--tag may be given at most {} times", kMaxTags);
  for (const std::string_view word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string_view::npos) {
      return fmt::format("--tag must be NAME=VALUE, but is {}", Cited(word));
    }
    tags.push_back({word.substr(0, equals), word.substr(equals + 1)});
  }
  return std::nullopt;
}

}  // namespace hotledger

#endif  // TOOLS_COMMON_TAG_FLAG_H_
