// The forms in which a flag takes a time.

#ifndef TOOLS_COMMON_TIME_FLAG_H_
#define TOOLS_COMMON_TIME_FLAG_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "hotledger/commands.h"

namespace hotledger {

// In a read this means the ledger's present, and elsewhere this machine's wall clock.
inline constexpr std::string_view kNow = "now";

// Returns the RFC 3339 time that `word` stands for. It is such a time, or a date, which means its
// midnight in `zone`. kNow is returned unchanged. The error follows a flag's name.
absl::StatusOr<std::string> ExpandTime(const std::string& word,
                                       const absl::TimeZone& zone = absl::UTCTimeZone());

// What kNow stands for in `field`, when the time is `present`. "until" leaves out its own instant,
// at which a ledger with a test clock may have entries.
inline Time NowFor(std::string_view field, Time present) {
  return field == "until" ? present + Time::duration(1) : present;
}

}  // namespace hotledger

#endif  // TOOLS_COMMON_TIME_FLAG_H_
