#include "engine/base/cpus.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace hotledger {
namespace {

int CpusInAffinityMask() {
  std::array<cpu_set_t, 8> mask{};  // One set holds 1,024 CPUs, and Linux supports 8,192.
  const int cpus = sched_getaffinity(0, sizeof(mask), mask.data()) == 0
                       ? CPU_COUNT_S(sizeof(mask), mask.data())
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(cpus, 1);
}

bool ListsCpuController(const std::string& controllers) {
  return absl::c_linear_search(absl::StrSplit(controllers, ','), "cpu");
}

// This process's cgroup in the v2 hierarchy, or in the v1 hierarchy that controls CPU time.
std::filesystem::path OwnCgroup(const std::filesystem::path& root, bool v2) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    // ID:CONTROLLERS:PATH, where v2 lists no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && (v2 ? fields[1].empty() : ListsCpuController(fields[1]))) {
      return fields[2];
    }
  }
  return {};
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

// The kernel writes a space in a mount's path as \040.
std::filesystem::path UnescapedMountPath(const std::string& field) {
  std::string path;
  return absl::CUnescape(field, &path) ? path : field;
}

}  // namespace

std::optional<double> CgroupCpuQuota(const std::filesystem::path& root) {
  std::optional<double> lowest;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool v2 = type == "cgroup2";
    if (!v2 && (type != "cgroup" || !ListsCpuController(fields.back()))) continue;

    // A container often sees only the part of the hierarchy that starts at its own cgroup.
    const std::filesystem::path below_mount =
        OwnCgroup(root, v2).lexically_relative(UnescapedMountPath(fields[3]));
    if (below_mount.empty() || *below_mount.begin() == "..") continue;
    std::filesystem::path folder = root / UnescapedMountPath(fields[4]).relative_path();
    for (const std::filesystem::path& step : "." / below_mount) {
      const std::optional<double> quota = QuotaOfCgroup(folder /= step, v2);
      if (quota && (!lowest || *quota < *lowest)) lowest = quota;
    }
  }
  return lowest;
}

int UsableCpus() {
  const double cpus = CpusInAffinityMask();
  return static_cast<int>(std::ceil(std::min(cpus, CgroupCpuQuota().value_or(cpus))));
}

bool CpuQuotaBinds() {
  const std::optional<double> quota = CgroupCpuQuota();
  return quota && *quota < CpusInAffinityMask();
}

}  // namespace hotledger
