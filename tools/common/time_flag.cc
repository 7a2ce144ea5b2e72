#include "tools/common/time_flag.h"

#include "engine/json/json_reader.h"

namespace hotledger {

absl::StatusOr<std::string> ExpandTime(const std::string& word) {
  if (word == kNow) return word;
  for (const std::string& text : {word, word + "T00:00:00Z"}) {
    if (Time time; ReadTime(SchemaOf("at_time"), text, time)) return text;
  }
  return absl::InvalidArgumentError(
      "must be a date such as 2027-01-02 (midnight UTC), an RFC 3339 time with its zone such as "
      "2027-01-02T08:00:00+08:00, or now");
}

}  // namespace hotledger
