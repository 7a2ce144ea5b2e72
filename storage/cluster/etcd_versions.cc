#include "storage/cluster/etcd_versions.h"

#include <fmt/core.h>

#include <array>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace hotledger {

absl::StatusOr<std::string> CheckEtcdVersion(const std::string& version) {
  using EtcdRelease = std::array<int, 3>;
  constexpr const char* kUpgrade = "upgrade it to 3.4.42, 3.5.28, 3.6.9 or later in its series";

  EtcdRelease release{};
  const std::vector<std::string> parts = absl::StrSplit(version, absl::ByAnyChar(".-+"));
  for (size_t i = 0; i < release.size(); ++i) {
    if (i >= parts.size() || !absl::SimpleAtoi(parts[i], &release.at(i))) {
      return "its version can't be read, so it may be one that is unsafe";
    }
  }
  // Whether a fix that came out in the release `fixed` is missing from this one, of that series.
  const auto lacks = [&](const EtcdRelease& fixed) {
    return release[0] == fixed[0] && release[1] == fixed[1] && release < fixed;
  };
  if (release < EtcdRelease{3, 4, 23} || lacks({3, 5, 7})) {
    return absl::FailedPreconditionError(
        fmt::format("version {} has known bugs that can lose committed writes, crash it, or stop "
                    "reads when it is full; {}",
                    version, kUpgrade));
  }
  if (lacks({3, 4, 42}) || lacks({3, 5, 28}) || lacks({3, 6, 9})) {
    return fmt::format("version {} can give a stale read after its process was paused; {}", version,
                       kUpgrade);
  }
  return "";
}

}  // namespace hotledger
