#include "engine/format/calendar.h"

#include <algorithm>
#include <string>

#include "absl/strings/ascii.h"

namespace hotledger {
namespace {

// The first day of the window that starts in the same month or week as `day`, `shift` windows on.
absl::CivilDay FirstDayOfWindow(const Settings& settings, absl::CivilDay day, int shift) {
  const int64_t first = settings.window_day.value_or(1);
  switch (settings.window) {
    case Window::kWeek:
      return absl::PrevWeekday(day + 1, absl::Weekday::monday) + (std::min<int64_t>(first, 7) - 1) +
             int64_t{7} * shift;
    case Window::kMonth: {
      const absl::CivilMonth month = absl::CivilMonth(day) + shift;
      return std::min(absl::CivilDay(month) + (first - 1), absl::CivilDay(month + 1) - 1);
    }
    case Window::kNone:
    case Window::kDay:
      break;
  }
  return day + shift;
}

}  // namespace

std::optional<absl::TimeZone> FindZone(std::string_view name) {
  const std::string text(name);
  absl::Time midnight;
  if (name.starts_with('+') || name.starts_with('-')) {
    if (!absl::ParseTime("%Ez", text, &midnight, nullptr)) return std::nullopt;
    return absl::FixedTimeZone(static_cast<int>(-absl::ToUnixSeconds(midnight)));
  }
  // The library also takes a file's path, and "localtime", which differ from one node to the next.
  const auto fits = [](unsigned char byte) {
    return absl::ascii_isalnum(byte) || byte == '/' || byte == '_' || byte == '-' || byte == '+';
  };
  absl::TimeZone zone;
  if (name.empty() || !absl::ascii_isupper(static_cast<unsigned char>(name.front())) ||
      !std::all_of(name.begin(), name.end(), fits) || !absl::LoadTimeZone(text, &zone)) {
    return std::nullopt;
  }
  return zone;
}

Time StartOf(absl::CivilDay day, const absl::TimeZone& zone) {
  return Time(Time::duration(absl::ToUnixMicros(absl::FromCivil(day, zone))));
}

Time WindowEnd(const Settings& settings, Time time) {
  if (settings.window == Window::kNone) {
    const std::chrono::milliseconds length(settings.window_ms);
    const Time::duration into =
        (time.time_since_epoch() - std::chrono::milliseconds(settings.window_offset_ms)) % length;
    return time - into + (into.count() < 0 ? Time::duration() : length);
  }
  const absl::TimeZone zone = FindZone(settings.window_zone).value_or(absl::UTCTimeZone());
  const absl::CivilDay today =
      absl::ToCivilDay(absl::FromUnixMicros(time.time_since_epoch().count()), zone);
  for (int shift = 0;; ++shift) {
    const Time end = StartOf(FirstDayOfWindow(settings, today, shift), zone);
    if (end > time) return end;
  }
}

}  // namespace hotledger
