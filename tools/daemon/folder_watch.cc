#include "tools/daemon/folder_watch.h"

#include <spdlog/spdlog.h>

#include <string>

#include "engine/base/check.h"

namespace hotledger {

absl::Status FolderWatch::Check(const LedgerSize& size) {
  RETURN_IF_ERROR(folder_.CheckInPlace());
  if (size.writes_refused == writes_refused_ && size.short_of_memory == short_of_memory_) {
    return absl::OkStatus();
  }
  writes_refused_ = size.writes_refused;
  short_of_memory_ = size.short_of_memory;
  if (short_of_memory_) {
    spdlog::warn(
        "refusing new writes, because less than {} MB of memory is free; reads go on, and writes "
        "resume once the memory limit is raised, or `hotledger retain` has let old keys go",
        size.reserved_memory_bytes / 1'000'000);
    return absl::OkStatus();
  }
  if (!writes_refused_) {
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
