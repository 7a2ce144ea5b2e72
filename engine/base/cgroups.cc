#include "engine/base/cgroups.h"

#include <fstream>
#include <string>

#include "absl/algorithm/container.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"

namespace hotledger {
namespace {

bool ListsController(const std::string& controllers, std::string_view controller) {
  return absl::c_linear_search(absl::StrSplit(controllers, ','), std::string(controller));
}

// This process's cgroup in the v2 hierarchy, or in the v1 hierarchy of `controller`.
std::filesystem::path OwnCgroup(const std::filesystem::path& root, std::string_view controller,
                                bool v2) {
  std::ifstream file(root / "proc/self/cgroup");
  for (std::string line; std::getline(file, line);) {
    // ID:CONTROLLERS:PATH, where v2 lists no controllers.
    const std::vector<std::string> fields = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && (v2 ? fields[1].empty() : ListsController(fields[1], controller))) {
      return fields[2];
    }
  }
  return {};
}

// The kernel writes a space in a mount's path as \040.
std::filesystem::path UnescapedMountPath(const std::string& field) {
  std::string path;
  return absl::CUnescape(field, &path) ? path : field;
}

}  // namespace

std::vector<Cgroup> OwnCgroups(std::string_view controller, const std::filesystem::path& root) {
  std::vector<Cgroup> cgroups;
  std::ifstream mounts(root / "proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE ROOT MOUNT_POINT OPTIONS [TAG...] - TYPE SOURCE SUPER_OPTIONS
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    const bool v2 = type == "cgroup2";
    if (!v2 && (type != "cgroup" || !ListsController(fields.back(), controller))) continue;

    // A container often sees only the part of the hierarchy that starts at its own cgroup.
    const std::filesystem::path below_mount =
        OwnCgroup(root, controller, v2).lexically_relative(UnescapedMountPath(fields[3]));
    if (below_mount.empty() || *below_mount.begin() == "..") continue;
    std::filesystem::path folder = root / UnescapedMountPath(fields[4]).relative_path();
    for (const std::filesystem::path& step : "." / below_mount) {
      cgroups.push_back({folder /= step, v2});
    }
  }
  return cgroups;
}

}  // namespace hotledger
