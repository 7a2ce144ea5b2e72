// A short text that says what a folder or an archive holds. It has the line "hotledger KIND format
// N", a line for each number, one for a test clock if there is one, and a checksum.

#ifndef ENGINE_FORMAT_LABEL_TEXT_H_
#define ENGINE_FORMAT_LABEL_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "hotledger/commands.h"

namespace hotledger {

// Parse fills in the values that the members point to, and Text reads them.
struct LabelText {
  // Refuses a format that is newer than this build's. An error calls the label `name`.
  absl::Status Parse(const std::string& text, std::string_view name) const;

  std::string Text() const;

  std::string_view kind;
  std::vector<std::pair<std::string_view, uint64_t*>> numbers;
  int* format = nullptr;  // If null, any known format is read, and the newest is written.
  std::optional<Time>* test_clock = nullptr;
};

}  // namespace hotledger

#endif  // ENGINE_FORMAT_LABEL_TEXT_H_
