// Writes minor units as decimals. Nothing here is floating point.

#ifndef TOOLS_COMMON_SCALED_TEXT_H_
#define TOOLS_COMMON_SCALED_TEXT_H_

#include <string>

#include "absl/numeric/int128.h"

namespace hotledger {

inline constexpr int kMaxScale = 18;

// These write exactly `scale` decimals, after a decimal point.
void AppendDecimal(std::string& out, absl::int128 minor_units, int scale);
std::string ScaledText(absl::int128 minor_units, int scale);

}  // namespace hotledger

#endif  // TOOLS_COMMON_SCALED_TEXT_H_
