#include "engine/base/cpus.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <thread>

#include "engine/base/cgroups.h"

namespace hotledger {
namespace {

int CpusInAffinityMask() {
  std::array<cpu_set_t, 8> mask{};  // One set holds 1,024 CPUs, and Linux supports 8,192.
  const int cpus = sched_getaffinity(0, sizeof(mask), mask.data()) == 0
                       ? CPU_COUNT_S(sizeof(mask), mask.data())
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(cpus, 1);
}

// A cgroup without a quota has "max" in v2, and -1 in v1.
std::optional<double> QuotaOfCgroup(const std::filesystem::path& folder, bool v2) {
  double quota_us = 0;
  double period_us = 0;
  if (v2) {
    std::ifstream(folder / "cpu.max") >> quota_us >> period_us;
  } else {
    std::ifstream(folder / "cpu.cfs_quota_us") >> quota_us;
    std::ifstream(folder / "cpu.cfs_period_us") >> period_us;
  }
  if (quota_us <= 0 || period_us <= 0) return std::nullopt;
  return quota_us / period_us;
}

}  // namespace

std::optional<double> CgroupCpuQuota(const std::filesystem::path& root) {
  std::optional<double> lowest;
  for (const Cgroup& cgroup : OwnCgroups("cpu", root)) {
    const std::optional<double> quota = QuotaOfCgroup(cgroup.folder, cgroup.v2);
    if (quota && (!lowest || *quota < *lowest)) lowest = quota;
  }
  return lowest;
}

int UsableCpus() {
  const double cpus = CpusInAffinityMask();
  return static_cast<int>(std::ceil(std::min(cpus, CgroupCpuQuota().value_or(cpus))));
}

bool CpusAreCrowded(const std::filesystem::path& root) {
  static const unsigned most_ready = 8 * std::thread::hardware_concurrency();
  double average = 0;
  unsigned ready = 0;
  std::ifstream(root / "proc/loadavg") >> average >> average >> average >> ready;
  return ready > most_ready;
}

bool CpuQuotaBinds() {
  const std::optional<double> quota = CgroupCpuQuota();
  return quota && *quota < CpusInAffinityMask();
}

}  // namespace hotledger
