#include "engine/history/sealer.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/base/check.h"
#include "engine/base/give_way.h"

namespace hotledger {

absl::StatusOr<bool> Sealer::Step(bool at_once) {
  if (tail_.read_only()) return false;
  const JournalPoint sealed = sealed_.end();
  if (trimmed_for_ < sealed.seq) {
    RETURN_IF_ERROR(Trim(sealed.seq));
    return true;
  }
  ASSIGN_OR_RETURN(const bool deleted, sealed_.DeleteOnePassed());
  if (deleted) return true;

  // The start moves when a segment is written, and when the base passes blocks that are not sealed.
  if (!writer_ || writer_->start() != sealed) writer_.emplace(tail_.identity().ledger, sealed);
  if (writer_->block_bytes() < tuning_.segment_bytes) return Fill(*writer_, at_once);
  // A write to a full disk would halt the ledger, which can otherwise still answer reads.
  if (tail_.SpareBytes() < static_cast<int64_t>(writer_->block_bytes())) return false;
  RETURN_IF_ERROR(sealed_.Add(*std::exchange(writer_, std::nullopt)));
  return true;
}

absl::Status Sealer::Trim(Seq sealed_seq) {
  std::string kept;
  ASSIGN_OR_RETURN(const bool found, tail_.FindBlock(sealed_seq, kept));
  if (!found) return absl::OkStatus();  // A base is being installed, and its block comes next.
  RETURN_IF_ERROR(tail_.TrimBlocks(HeaderOf(kept).first_seq));
  trimmed_for_ = sealed_seq;
  return absl::OkStatus();
}

absl::StatusOr<bool> Sealer::Fill(SegmentWriter& writer, bool at_once) {
  constexpr size_t kStepBytes = size_t{1} << 20;
  std::string last;
  ASSIGN_OR_RETURN(const bool any, tail_.FindBlock(std::numeric_limits<Seq>::max(), last));
  if (!any || last.size() < sizeof(BlockHeader)) return false;
  const BlockHeader head = HeaderOf(last);
  const auto is_recent = [&](std::string_view block) {
    if (at_once || block.size() < sizeof(BlockHeader)) return false;
    // A time after the head's has been corrected since, and must not hold up the blocks after it.
    const Time time = HeaderOf(block).time;
    return time <= head.time && head.time - time < tuning_.seal_after;
  };

  const Seq before = writer.end().seq;
  const size_t stop_bytes = std::min(tuning_.segment_bytes, writer.block_bytes() + kStepBytes);
  const absl::Status status =
      tail_.ScanBlocks(before + 1, head.first_seq, [&](std::string_view block) {
        if (writer.block_bytes() >= stop_bytes || is_recent(block)) return absl::CancelledError();
        GiveWay();
        return writer.Add(block);
      });
  if (!absl::IsCancelled(status)) RETURN_IF_ERROR(status);
  return writer.end().seq > before;
}

}  // namespace hotledger
