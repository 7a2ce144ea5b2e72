// Moves blocks from the tail into segments, and deletes what the node no longer needs.

#ifndef ENGINE_HISTORY_SEALER_H_
#define ENGINE_HISTORY_SEALER_H_

#include <optional>

#include "engine/history/sealed_history.h"

namespace hotledger {

// A segment is built in memory, a little at each step, and written only once it is full. So a slow
// ledger gets few segments, and a crash merely loses some work.
class Sealer {
 public:
  Sealer(Store& tail, SealedHistory& sealed, const TierTuning& tuning)
      : tail_(tail), sealed_(sealed), tuning_(tuning) {}

  // See TieredJournal::SealStep. Unless `at_once`, blocks wait for TierTuning::seal_after.
  absl::StatusOr<bool> Step(bool at_once);

 private:
  absl::Status Trim(Seq sealed_seq);
  absl::StatusOr<bool> Fill(SegmentWriter& writer, bool at_once);

  Store& tail_;
  SealedHistory& sealed_;
  const TierTuning tuning_;

  std::optional<SegmentWriter> writer_;
  Seq trimmed_for_ = 0;  // The sealed seq at the last trim.
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SEALER_H_
