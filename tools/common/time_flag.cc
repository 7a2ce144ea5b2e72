#include "tools/common/time_flag.h"

#include "engine/format/calendar.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"

namespace hotledger {

absl::StatusOr<std::string> ExpandTime(const std::string& word, const absl::TimeZone& zone) {
  Time time;
  if (word == kNow || ReadTime(SchemaOf("at_time"), word, time)) return word;
  if (ReadTime(SchemaOf("at_time"), word + "T00:00:00Z", time)) {
    const absl::Time midnight = absl::FromUnixMicros(time.time_since_epoch().count());
    return TimeText(StartOf(absl::ToCivilDay(midnight, absl::UTCTimeZone()), zone));
  }
  return absl::InvalidArgumentError(
      "must be a date such as 2027-01-02 (midnight UTC), an RFC 3339 time with its zone such as "
      "2027-01-02T08:00:00+08:00, or now");
}

}  // namespace hotledger
