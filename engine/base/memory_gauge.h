// How much more memory this process may use before an allocation fails or the kernel kills it.

#ifndef ENGINE_BASE_MEMORY_GAUGE_H_
#define ENGINE_BASE_MEMORY_GAUGE_H_

#include <atomic>
#include <chrono>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "engine/base/cgroups.h"

namespace hotledger {

// Neither figure counts the page cache, which the kernel takes back when memory is needed.
struct MemoryUse {
  int64_t used_bytes = 0;          // This process's own.
  int64_t free_bytes = INT64_MAX;  // What is left under the nearest limit.
};

// The limits are those of the process's cgroups in v1 or v2, RLIMIT_AS, RLIMIT_DATA, and the
// machine's available memory. One that can't be read is no limit. Thread-safe.
class MemoryGauge {
 public:
  using Clock = std::chrono::steady_clock;

  // It looks for /proc and the cgroup mounts under `root`.
  explicit MemoryGauge(const std::filesystem::path& root = "/")
      : proc_(root / "proc"), cgroups_(OwnCgroups("memory", root)) {}

  // Reads a few files, so it follows a limit that is changed while the process runs.
  MemoryUse Measure() const;

  // The `free_bytes` of a recent Measure. It measures once a second, and more often near a limit.
  int64_t RecentFreeBytes(Clock::time_point now);

 private:
  const std::filesystem::path proc_;
  const std::vector<Cgroup> cgroups_;
  std::atomic<int64_t> free_bytes_ = INT64_MAX;
  std::atomic<Clock::time_point> stale_at_{};
};

}  // namespace hotledger

#endif  // ENGINE_BASE_MEMORY_GAUGE_H_
