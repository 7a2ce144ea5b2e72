#include "tools/daemon/archive_watch.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace hotledger {

void ArchiveWatch::Check(const EngineGauges& engine) {
  const HistoryGauges& gauges = engine.history;
  if (engine.size.needs_archive && !gauges.has_archive &&
      !std::exchange(warned_of_no_archive_, true)) {
    spdlog::warn(
        "this ledger's retention needs an archive, and it has none, so nothing is archived and no "
        "entry leaves this node; serve it with --archive");
  }
  if (std::exchange(archive_begun_after_, gauges.archive_begun_after) !=
      gauges.archive_begun_after) {
    spdlog::warn(
        "the archive was empty, so it now starts after entry {}; if the ledger had an archive "
        "before, only that one holds the earlier entries",
        gauges.archive_begun_after);
  }
  if (std::exchange(base_seq_, gauges.base_seq).value_or(gauges.base_seq) != gauges.base_seq) {
    spdlog::info("history up to entry {} has left this node", gauges.base_seq);
  }
  const auto now = std::chrono::steady_clock::now();
  if (gauges.archive_problem.empty()) {
    if (std::exchange(warned_, false)) spdlog::info("the archive works again");
  } else if (now >= next_warning_) {
    warned_ = true;
    next_warning_ = now + std::chrono::minutes(1);
    spdlog::warn("can't use the archive, so entries after {} stay on this node: {}",
                 std::max(gauges.archived_seq, gauges.base_seq), gauges.archive_problem);
  }
}

}  // namespace hotledger
