#include "engine/base/memory_gauge.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <optional>
#include <string>
#include <string_view>

namespace hotledger {
namespace {

// A file of the kernel's whose lines each have a label and a number.
class KernelFigures {
 public:
  explicit KernelFigures(const std::filesystem::path& path) {
    std::ifstream file(path);
    std::getline(file, text_, '\0');
    text_.insert(0, 1, '\n');
  }

  // The number after `label`, which starts a line. A word such as "max" or "unlimited" is none.
  std::optional<int64_t> Find(std::string_view label = "") const {
    const size_t line = text_.find('\n' + std::string(label));
    if (line == std::string::npos) return std::nullopt;
    const size_t start =
        std::min(text_.find_first_not_of(" \t", line + 1 + label.size()), text_.size());
    int64_t number = 0;
    const auto read = std::from_chars(text_.data() + start, text_.data() + text_.size(), number);
    return read.ec == std::errc() ? std::optional(number) : std::nullopt;
  }

  int64_t Of(std::string_view label) const { return Find(label).value_or(0); }

 private:
  std::string text_;
};

constexpr int64_t kKibibyte = 1024;

int64_t FreeInCgroup(const Cgroup& cgroup) {
  const auto read = [&](const char* name) { return KernelFigures(cgroup.folder / name); };
  if (!cgroup.v2) {
    // This limit also covers the cgroups above, which a container can't see.
    const KernelFigures stat = read("memory.stat");
    return stat.Find("hierarchical_memory_limit ").value_or(INT64_MAX) - stat.Of("total_rss ") -
           stat.Of("total_shmem ");
  }
  // Above memory.high the kernel all but stops a process whose memory it can't take back.
  const int64_t limit = std::min(read("memory.max").Find().value_or(INT64_MAX),
                                 read("memory.high").Find().value_or(INT64_MAX));
  if (limit == INT64_MAX) return limit;
  const KernelFigures stat = read("memory.stat");
  const int64_t cache =
      stat.Of("active_file ") + stat.Of("inactive_file ") + stat.Of("slab_reclaimable ");
  return limit - std::max(read("memory.current").Of("") - cache, stat.Of("anon "));
}

// In cgroup v1 the kernel adds up every cgroup below for memory.stat, which is slow at the top of a
// busy machine. A cgroup whose own limit is absent or huge matters only if it is the process's.
bool HasOwnLimit(const Cgroup& cgroup) {
  constexpr int64_t kHuge = int64_t{1} << 60;
  return cgroup.v2 ||
         KernelFigures(cgroup.folder / "memory.limit_in_bytes").Find().value_or(kHuge) < kHuge;
}

}  // namespace

MemoryUse MemoryGauge::Measure() const {
  const KernelFigures status(proc_ / "self/status");
  MemoryUse use{.used_bytes = status.Of("RssAnon:") * kKibibyte};
  const auto limit_to = [&](int64_t free) { use.free_bytes = std::min(use.free_bytes, free); };

  if (const auto available = KernelFigures(proc_ / "meminfo").Find("MemAvailable:")) {
    limit_to(*available * kKibibyte);
  }
  const KernelFigures limits(proc_ / "self/limits");
  for (const auto& [limit, used] :
       {std::pair("Max address space", "VmSize:"), std::pair("Max data size", "VmData:")}) {
    if (const auto bytes = limits.Find(limit)) limit_to(*bytes - status.Of(used) * kKibibyte);
  }
  const auto own_v1 = std::find_if(cgroups_.rbegin(), cgroups_.rend(),
                                   [](const Cgroup& cgroup) { return !cgroup.v2; });
  for (auto cgroup = cgroups_.rbegin(); cgroup != cgroups_.rend(); ++cgroup) {
    if (cgroup == own_v1 || HasOwnLimit(*cgroup)) limit_to(FreeInCgroup(*cgroup));
  }
  use.free_bytes = std::max<int64_t>(use.free_bytes, 0);
  return use;
}

int64_t MemoryGauge::RecentFreeBytes(Clock::time_point now) {
  if (now < stale_at_.load()) return free_bytes_;
  const int64_t free = Measure().free_bytes;
  free_bytes_ = free;
  // A ledger takes well under 1 MB a millisecond, so it uses at most a quarter of what was free
  // before it measures again.
  stale_at_ = now + std::chrono::milliseconds(std::clamp<int64_t>(free / 4'000'000, 20, 1000));
  return free;
}

}  // namespace hotledger
