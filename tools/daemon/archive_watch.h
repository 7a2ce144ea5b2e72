// Tells the operator when the archive fails or recovers, and when history leaves the node.

#ifndef TOOLS_DAEMON_ARCHIVE_WATCH_H_
#define TOOLS_DAEMON_ARCHIVE_WATCH_H_

#include <chrono>
#include <optional>

#include "engine/runtime/scheduler.h"

namespace hotledger {

class ArchiveWatch {
 public:
  // Call it several times a second. It logs a lasting failure once a minute.
  void Check(const EngineGauges& engine);

 private:
  bool warned_ = false;
  bool warned_of_no_archive_ = false;
  Seq archive_begun_after_ = 0;
  std::chrono::steady_clock::time_point next_warning_;
  std::optional<Seq> base_seq_;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_ARCHIVE_WATCH_H_
