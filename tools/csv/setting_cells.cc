#include "tools/csv/setting_cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>

#include "tools/csv/csv_header.h"
#include "tools/csv/line_problems.h"

namespace hotledger {

// A plain "yes" doesn't tell whether the account may still be paid, so it is an error.
Problem ReadFrozen(std::string_view cell, Frozen& frozen) {
  const std::string word = Folded(cell);
  if (word.empty() || word == "no" || word == "n" || word == "false" || word == "f" ||
      word == "0") {
    return std::nullopt;
  }
  const auto* const found = std::find(kFrozenNames.begin(), kFrozenNames.end(), word);
  if (found == kFrozenNames.end()) {
    return fmt::format("frozen is {}; write {}", Cited(cell), SchemaOf("frozen").help);
  }
  frozen = static_cast<Frozen>(found - kFrozenNames.begin());
  return std::nullopt;
}

Problem ReadCalendar(std::string_view window_cell, std::string_view zone_cell, Settings& settings) {
  if (const std::string word = Folded(window_cell); !word.empty()) {
    const auto* const found = std::find(kWindowNames.begin(), kWindowNames.end(), word);
    if (found == kWindowNames.end()) {
      return fmt::format("the window is {}; write day, week, month or none", Cited(window_cell));
    }
    settings.window = static_cast<Window>(found - kWindowNames.begin());
  }
  std::string plain;
  std::string_view zone;
  if (Problem problem = ReadName(zone_cell, plain, zone)) return problem;
  if (!zone.empty() && !Allows(SchemaOf("window_zone"), zone)) {
    return fmt::format("{}, but is {}", Requirement(SchemaOf("window_zone")), Cited(zone));
  }
  settings.window_zone = zone;
  if (settings.window != Window::kNone && settings.window_ms != Settings{}.window_ms) {
    return "the row has both a window and a window_ms; leave one of them empty";
  }
  if (settings.window == Window::kWeek && settings.window_day > 7) {
    return "the window_day must be from 1 (Monday) to 7 for a week";
  }
  return std::nullopt;
}

}  // namespace hotledger
