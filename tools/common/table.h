#ifndef TOOLS_COMMON_TABLE_H_
#define TOOLS_COMMON_TABLE_H_

#include <string>
#include <string_view>
#include <vector>

namespace hotledger {

// Returns `text` with its control characters escaped, so that it can't move a terminal's cursor or
// forge a line.
std::string Inert(std::string_view text);

// Lays out columns for a terminal. A column whose title starts with '>' is right-aligned, and an
// empty column is left out.
class TextTable {
 public:
  explicit TextTable(std::vector<std::string> titles) : titles_(std::move(titles)) {}

  void AddRow(std::vector<std::string> cells);

  // Empty if there are no rows.
  std::string Text() const;

 private:
  std::vector<std::string> titles_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace hotledger

#endif  // TOOLS_COMMON_TABLE_H_
