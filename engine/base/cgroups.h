// Finds the control groups that limit this process.

#ifndef ENGINE_BASE_CGROUPS_H_
#define ENGINE_BASE_CGROUPS_H_

#include <filesystem>
#include <string_view>
#include <vector>

namespace hotledger {

struct Cgroup {
  std::filesystem::path folder;
  bool v2;
};

// This process's cgroup and every visible cgroup above it, in the v2 hierarchy and in the v1
// hierarchy of `controller`, such as "cpu". It looks for /proc and the mounts under `root`.
std::vector<Cgroup> OwnCgroups(std::string_view controller, const std::filesystem::path& root);

}  // namespace hotledger

#endif  // ENGINE_BASE_CGROUPS_H_
