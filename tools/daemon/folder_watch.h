// What the daemon checks about its folder and its disk, whether or not commands arrive.

#ifndef TOOLS_DAEMON_FOLDER_WATCH_H_
#define TOOLS_DAEMON_FOLDER_WATCH_H_

#include <chrono>

#include "absl/status/status.h"
#include "engine/engine.h"
#include "storage/folder.h"

namespace hotledger {

class FolderWatch {
 public:
  static constexpr std::chrono::milliseconds kInterval{100};

  // `folder` must outlive the watch.
  FolderWatch(const Folder& folder, bool in_cluster) : folder_(folder), in_cluster_(in_cluster) {}

  // Call this every kInterval. It logs when the ledger starts or stops refusing writes, and fails
  // when the daemon must stop because the folder is gone or its disk has failed.
  absl::Status Check(const LedgerSize& size);

 private:
  const Folder& folder_;
  const bool in_cluster_;
  bool writes_refused_ = false;
  bool short_of_memory_ = false;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_FOLDER_WATCH_H_
