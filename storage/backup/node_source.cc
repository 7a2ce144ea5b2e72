// The HistorySource for a ledger that is open in this process, or served by a daemon.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <utility>

#include "engine/base/check.h"
#include "storage/backup/history_source.h"
#include "storage/backup/node_objects.h"

namespace hotledger {
namespace {

class NodeSource final : public HistorySource {
 public:
  NodeSource(Ledger& ledger, const Extent& extent)
      : HistorySource(extent),
        ledger_(ledger),
        objects_(ledger, extent.identity.format),
        head_(extent.last_seq) {}

  ObjectStore& objects() override { return objects_; }

  absl::StatusOr<JournalPoint> Read(const JournalPoint& start, Seq last_seq,
                                    const VisitBlock& visit) override {
    DigestChain chain(extent().identity.ledger, start);
    while (chain.end().seq < last_seq) {
      const auto began = std::chrono::steady_clock::now();
      ASSIGN_OR_RETURN(const auto piece, FetchPiece(ledger_, Blocks{chain.end().seq + 1}));
      Reader records(piece->blocks);
      do {
        const std::string_view block = records.Record();
        const JournalPoint before = chain.end();
        RETURN_IF_ERROR(chain.Add(block));
        RETURN_IF_ERROR(visit(block, before));
      } while (!records.empty() && chain.end().seq < last_seq);
      if (piece->last_seq != std::exchange(head_, piece->last_seq)) {
        std::this_thread::sleep_for(std::chrono::steady_clock::now() - began);
      }
    }
    return chain.end();
  }

 private:
  Ledger& ledger_;
  NodeObjects objects_;
  Seq head_;  // The ledger's last seq when it last answered.
};

}  // namespace

absl::StatusOr<std::unique_ptr<HistorySource>> OpenNodeSource(Ledger& ledger) {
  ASSIGN_OR_RETURN(const auto first, FetchPiece(ledger, Blocks{kMaxAmount}));
  ASSIGN_OR_RETURN(const Seq base_seq, NodeObjects(ledger, first->format).BaseSeq());
  // A node that has dropped history may still read all of it from its archive.
  const absl::Status start =
      base_seq == 0 ? absl::OkStatus() : FetchPiece(ledger, Blocks{1}).status();
  ASSIGN_OR_RETURN(const auto end, FetchPiece(ledger, Blocks{kMaxAmount}));
  return std::make_unique<NodeSource>(
      ledger,
      HistorySource::Extent{.identity = {.ledger = static_cast<uint64_t>(end->ledger),
                                         .history = static_cast<uint64_t>(end->history),
                                         .test_clock = end->test_clock,
                                         .format = static_cast<int>(end->format)},
                            .start_seq = start.ok() ? 0 : base_seq,
                            .last_seq = end->last_seq,
                            .node_base = base_seq,
                            .archive_failure = IsHistoryGone(start) ? absl::OkStatus() : start});
}

}  // namespace hotledger
