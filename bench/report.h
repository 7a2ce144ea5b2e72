#ifndef BENCH_REPORT_H_
#define BENCH_REPORT_H_

#include <filesystem>
#include <vector>

#include "bench/results.h"

namespace hotledger {

// Writes report.html, and beside it throughput.svg, latency.svg if there was a ramp, and
// timeline.svg if the first series ran for two seconds or more.
absl::Status WriteReport(const std::filesystem::path& folder, const std::vector<Series>& all,
                         const std::vector<Series>& ramp);

}  // namespace hotledger

#endif  // BENCH_REPORT_H_
