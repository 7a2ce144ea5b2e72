// The forms in which a flag takes a time.

#ifndef TOOLS_COMMON_TIME_FLAG_H_
#define TOOLS_COMMON_TIME_FLAG_H_

#include <string>

#include "absl/status/statusor.h"

namespace hotledger {

// Returns the RFC 3339 time that `word` stands for. It is such a time, or a date, which means its
// midnight in UTC, or "now", which means this machine's wall clock. The error follows a flag's
// name.
absl::StatusOr<std::string> ExpandTime(const std::string& word);

}  // namespace hotledger

#endif  // TOOLS_COMMON_TIME_FLAG_H_
