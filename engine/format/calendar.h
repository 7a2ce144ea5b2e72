// Time zones, and the windows in which an account's usage is counted.

#ifndef ENGINE_FORMAT_CALENDAR_H_
#define ENGINE_FORMAT_CALENDAR_H_

#include <optional>
#include <string_view>

#include "absl/time/time.h"
#include "hotledger/reply.h"

namespace hotledger {

// Takes a name from the tz database, such as Asia/Shanghai, or an offset, such as +08:00.
std::optional<absl::TimeZone> FindZone(std::string_view name);

// The day's first instant. That is not midnight on a day when daylight saving time skips midnight.
Time StartOf(absl::CivilDay day, const absl::TimeZone& zone);

// When the window that `time` falls in ends.
Time WindowEnd(const Settings& settings, Time time);

}  // namespace hotledger

#endif  // ENGINE_FORMAT_CALENDAR_H_
