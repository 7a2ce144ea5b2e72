// Reads the settings of an account that a CSV file gives as words.

#ifndef TOOLS_CSV_SETTING_CELLS_H_
#define TOOLS_CSV_SETTING_CELLS_H_

#include <string_view>

#include "engine/format/validate.h"

namespace hotledger {

Problem ReadFrozen(std::string_view cell, Frozen& frozen);

// `settings` already has the row's numbers, which must fit its kind of window.
Problem ReadCalendar(std::string_view window_cell, std::string_view zone_cell, Settings& settings);

}  // namespace hotledger

#endif  // TOOLS_CSV_SETTING_CELLS_H_
