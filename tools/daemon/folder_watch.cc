#include "tools/daemon/folder_watch.h"

#include <spdlog/spdlog.h>

#include <string>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {

absl::Status FolderWatch::Check(bool writes_refused) {
  RETURN_IF_ERROR(folder_.CheckInPlace());
  if (std::exchange(writes_refused_, writes_refused) == writes_refused) return absl::OkStatus();
  if (!writes_refused) {
    spdlog::info("accepting writes again");
    return absl::OkStatus();
  }
  std::string reason(folder_.CheckWritable().message());
  if (reason.empty()) {
    reason = in_cluster_ ? "the ledger's disk or the cluster's log in etcd is nearly full"
                         : "the ledger's disk is nearly full";
  }
  spdlog::warn("refusing new writes, because {}; reads go on, and writes resume once that is fixed",
               reason);
  return absl::OkStatus();
}

}  // namespace hotledger
