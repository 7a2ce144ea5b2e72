#include "engine/history/tiered_journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <limits>
#include <optional>
#include <utility>

#include "engine/base/check.h"
#include "engine/history/archive_errors.h"
#include "engine/history/archive_reader.h"
#include "engine/history/archiver.h"
#include "engine/history/sealer.h"
#include "engine/history/snapshot.h"

namespace hotledger {
namespace {

// The first seq that the node can read.
Seq FirstOnNode(const HistoryBase& base) {
  return base.block.empty() ? 1 : HeaderOf(base.block).first_seq;
}

// Blocks move only one way, from the tail to a segment to the archive, and each is in its new place
// before it leaves the old. So a read that loses a race looks again, one tier further on.
class Tiers final : public TieredJournal {
 public:
  Tiers(Store& tail, ObjectStore& local, ObjectStore* archive, const TierTuning& tuning)
      : tail_(tail),
        ledger_(tail.identity().ledger),
        sealed_(local, ledger_),
        sealer_(tail, sealed_, tuning) {
    if (archive == nullptr) return;
    archive_ = MarkArchiveFailures(*archive);
    reader_ = std::make_unique<ArchiveReader>(*archive_, ledger_);
    archiver_ = std::make_unique<Archiver>(*this, sealed_, *archive_, tuning);
  }

  absl::Status Load();

  Identity identity() const override { return tail_.identity(); }
  absl::Status AppendBlocks(std::span<const StoredBlock> blocks) override {
    return tail_.AppendBlocks(blocks);
  }
  absl::Status ConfirmEnd() override { return tail_.ConfirmEnd(); }
  absl::StatusOr<bool> GetBlock(Seq first_seq, std::string& bytes) override;
  absl::StatusOr<bool> FindBlock(Seq seq, std::string& bytes) override;
  absl::Status ScanBlocks(Seq first_seq, Seq last_seq, const VisitBytes& visit) override;

  ObjectStore& local() override { return sealed_.store(); }
  ObjectStore* archive() override { return archive_.get(); }
  std::shared_ptr<const HistoryBase> base() const override { return sealed_.base(); }
  HistoryGauges gauges(Clock::time_point now) const override {
    HistoryGauges gauges{.base_seq = base()->seq, .sealed_seq = sealed_.end_seq()};
    if (archiver_ != nullptr) archiver_->FillGauges(now, gauges);
    return gauges;
  }

  absl::Status AdvanceBase(const ObjectInfo& snapshot) override;
  absl::Status InstallBase(const HistoryBase& base) override;
  absl::StatusOr<HistoryDigest> DigestAt(Seq seq) override;

  void SetRetained(bool retained) override { retained_ = retained; }
  absl::StatusOr<bool> SealStep() override {
    return sealer_.Step(/*at_once=*/retained_ || archive_ != nullptr);
  }
  bool ArchiveStep(Clock::time_point now) override {
    return archiver_ != nullptr && archiver_->Step(now);
  }
  void SetLeading(bool leading) override {
    if (archiver_ != nullptr) archiver_->SetLeading(leading);
  }
  absl::Status CheckArchive(bool may_lag) override {
    return archive_ != nullptr ? ArchiveCheck(*this, *archive_).Run(may_lag) : absl::OkStatus();
  }

 private:
  using UseSegment = std::function<absl::Status(const SealedSegment&)>;

  absl::Status AppendBaseBlock(const HistoryBase& base);
  absl::Status WithSegment(Seq seq, const UseSegment& use);
  absl::Status TrustArchive();
  absl::StatusOr<bool> ScanTail(Seq first_seq, Seq last_seq, const VisitBytes& visit);

  Store& tail_;
  const uint64_t ledger_;
  SealedHistory sealed_;
  Sealer sealer_;
  std::atomic<bool> retained_ = false;
  Mutex base_mutex_;  // Held while the base is moved.

  // All three are null if there is no archive.
  std::unique_ptr<ObjectStore> archive_;
  std::unique_ptr<ArchiveReader> reader_;
  std::unique_ptr<Archiver> archiver_;
  std::atomic<bool> archive_trusted_ = false;
};

absl::Status Tiers::Load() {
  RETURN_IF_ERROR(sealed_.Load());
  const JournalPoint sealed = sealed_.end();
  std::string block;
  if (sealed.seq > 0) {
    ASSIGN_OR_RETURN(const bool found, tail_.FindBlock(sealed.seq, block));
    if (found && block.size() > sizeof(BlockHeader) && LastSeqOf(block) == sealed.seq) {
      if (HeaderOf(block).checksum == sealed.checksum) return absl::OkStatus();
      const std::optional<ObjectInfo> last = sealed_.FirstReaching(sealed.seq);
      return local().Damage(last ? last->name : std::string(kBaseObject),
                            "belongs to another history than the journal's tail");
    }
  }
  Seq next = 0;
  const absl::Status scanned =
      tail_.ScanBlocks(sealed.seq + 1, kMaxAmount, [&](std::string_view first) {
        next = first.size() < sizeof(BlockHeader) ? sealed.seq + 1 : HeaderOf(first).first_seq;
        return absl::CancelledError();
      });
  if (!absl::IsCancelled(scanned)) RETURN_IF_ERROR(scanned);
  if (next > sealed.seq + 1) return sealed_.Missing(sealed.seq + 1, next - 1);
  if (sealed.seq == 0) return absl::OkStatus();
  // InstallBase may have been cut off between its two writes.
  if (block.empty() && next == 0 && sealed.seq == base()->seq) {
    return tail_.read_only() ? absl::OkStatus() : AppendBaseBlock(*base());
  }
  return JournalDamage(
      sealed.seq, fmt::format("{} reaches this seq, but the tail lacks it", local().location()));
}

// The blocks that have left the node are its own history if the archive also has the base's.
absl::Status Tiers::TrustArchive() {
  if (archive_trusted_) return absl::OkStatus();
  const std::shared_ptr<const HistoryBase> base = sealed_.base();
  std::string block;
  RETURN_IF_ERROR(reader_->ReadBlock(base->seq, block));
  if (block != base->block) {
    return archive_->Damage(kSegmentFolder,
                            fmt::format("holds another history at seq {}", base->seq));
  }
  archive_trusted_ = true;
  return absl::OkStatus();
}

// `seq` must be sealed. `use` may be called again, with another segment, after it gives kNotFound.
absl::Status Tiers::WithSegment(Seq seq, const UseSegment& use) {
  ASSIGN_OR_RETURN(const bool on_node, sealed_.WithSegment(seq, use));
  if (on_node) return absl::OkStatus();
  if (reader_ == nullptr) return HistoryGone(seq);
  return reader_->WithSegment(seq, [&](const SealedSegment& segment) {
    RETURN_IF_ERROR(TrustArchive());
    return use(segment);
  });
}

absl::StatusOr<bool> Tiers::GetBlock(Seq first_seq, std::string& bytes) {
  if (first_seq > sealed_.end_seq()) {
    ASSIGN_OR_RETURN(const bool found, tail_.GetBlock(first_seq, bytes));
    if (found || first_seq > sealed_.end_seq()) return found;
  }
  ASSIGN_OR_RETURN(const bool found, FindBlock(first_seq, bytes));
  return found && HeaderOf(bytes).first_seq == first_seq;
}

absl::StatusOr<bool> Tiers::FindBlock(Seq seq, std::string& bytes) {
  if (seq < 1) return false;
  if (const Seq sealed = sealed_.end_seq(); seq > sealed) {
    ASSIGN_OR_RETURN(const bool found, tail_.FindBlock(seq, bytes));
    if (seq > sealed_.end_seq()) {
      if (found || sealed == 0) return found;
      seq = sealed;
    }
  }
  const auto read_base = [&] {
    const std::shared_ptr<const HistoryBase> base = sealed_.base();
    if (seq < FirstOnNode(*base) || seq > base->seq) return false;
    bytes = base->block;
    return true;
  };
  if (read_base()) return true;
  const absl::Status status =
      WithSegment(seq, [&](const SealedSegment& segment) { return segment.ReadBlock(seq, bytes); });
  if (status.ok() || read_base()) return true;
  return status;
}

// Returns false, without a visit, if the first block was sealed before the scan began.
absl::StatusOr<bool> Tiers::ScanTail(Seq first_seq, Seq last_seq, const VisitBytes& visit) {
  bool began = false;
  const absl::Status status = tail_.ScanBlocks(first_seq, last_seq, [&](std::string_view block) {
    began = began || first_seq > sealed_.end_seq();
    return began ? visit(block) : absl::CancelledError();
  });
  if (!began && first_seq <= sealed_.end_seq()) return false;
  RETURN_IF_ERROR(status);
  return true;
}

absl::Status Tiers::ScanBlocks(Seq first_seq, Seq last_seq, const VisitBytes& visit) {
  Seq next = std::max<Seq>(first_seq, 1);
  std::optional<uint64_t> previous;  // The checksum of the last block that a segment gave.
  absl::Status visited;              // Kept apart, as a visitor's kNotFound is not a store's.
  const auto scan = [&](const SealedSegment& segment, Seq stop) {
    stop = std::min(stop, segment.header.after.seq);
    const absl::Status status = segment.ScanBlocks(next, stop, [&](std::string_view block) {
      if (previous && HeaderOf(block).previous != *previous) {
        return segment.table->Damage("does not follow the history before it");
      }
      previous = HeaderOf(block).checksum;
      next = HeaderOf(block).first_seq + 1;
      return visited = visit(block);
    });
    if (status.ok()) next = std::max(next, stop + 1);
    return visited.ok() ? status : absl::OkStatus();
  };
  while (next <= last_seq) {
    const std::shared_ptr<const HistoryBase> base = sealed_.base();
    const Seq on_node = FirstOnNode(*base);
    if (next > sealed_.end_seq()) {
      ASSIGN_OR_RETURN(const bool scanned, ScanTail(next, last_seq, visit));
      if (scanned) break;
    } else if (next >= on_node && next <= base->seq) {
      if (next == on_node) RETURN_IF_ERROR(visit(base->block));
      previous = HeaderOf(base->block).checksum;
      next = base->seq + 1;
    } else {
      const Seq stop = next < on_node ? std::min(last_seq, on_node - 1) : last_seq;
      absl::Status status =
          WithSegment(next, [&](const SealedSegment& segment) { return scan(segment, stop); });
      RETURN_IF_ERROR(visited);
      // If the base has moved meanwhile, its block may be the one that is wanted.
      if (!status.ok() && base == sealed_.base()) return status;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<HistoryDigest> Tiers::DigestAt(Seq seq) {
  HistoryDigest digest{};
  if (seq == 0) return digest;
  for (JournalPoint sealed = sealed_.end(); seq > sealed.seq; sealed = sealed_.end()) {
    DigestChain chain(ledger_, sealed);
    ASSIGN_OR_RETURN(const bool scanned, ScanTail(sealed.seq + 1, seq, [&](std::string_view block) {
                       digest = chain.end().digest;
                       RETURN_IF_ERROR(chain.Add(block));
                       digest = chain.end().seq > seq ? ExtendDigest(digest, block, seq)
                                                      : chain.end().digest;
                       return absl::OkStatus();
                     }));
    if (!scanned) continue;
    if (chain.end().seq < seq) return JournalDamage(chain.end().seq + 1, "entries are missing");
    return digest;
  }
  if (const auto base = sealed_.base(); seq == base->seq) return base->digest;
  RETURN_IF_ERROR(WithSegment(seq, [&](const SealedSegment& segment) {
    ASSIGN_OR_RETURN(digest, segment.DigestAt(seq));
    return absl::OkStatus();
  }));
  return digest;
}

absl::Status Tiers::AdvanceBase(const ObjectInfo& snapshot) {
  const MutexLock lock(base_mutex_);
  ASSIGN_OR_RETURN(const auto opened, Snapshot::Open(local(), snapshot));
  const HistoryBase next = BaseOf(*opened);
  if (next.seq < base()->seq) {
    return absl::InvalidArgumentError(
        fmt::format("the base is at seq {}, and can't move back to {}", base()->seq, next.seq));
  }
  std::string own;
  ASSIGN_OR_RETURN(const bool found, FindBlock(next.seq, own));
  if (!found || own != next.block || LastSeqOf(own) != next.seq) {
    return local().Damage(snapshot.name, "belongs to another history than the journal");
  }
  return sealed_.SetBase(next);
}

absl::Status Tiers::InstallBase(const HistoryBase& base) {
  const MutexLock lock(base_mutex_);
  ASSIGN_OR_RETURN(const Seq head, HeadSeq(*this));
  if (head > 0) return absl::FailedPreconditionError("only an empty ledger can be given a base");
  if (base.block.size() <= sizeof(BlockHeader) || LastSeqOf(base.block) != base.seq ||
      HeaderOf(base.block).checksum != ChecksumOf(base.block, ledger_)) {
    return local().Damage(base.snapshot.name, "is damaged, or belongs to another ledger");
  }
  RETURN_IF_ERROR(sealed_.SetBase(base));
  return AppendBaseBlock(base);
}

absl::Status Tiers::AppendBaseBlock(const HistoryBase& base) {
  const StoredBlock block{FirstOnNode(base), base.seq, base.block};
  return tail_.AppendBlocks({&block, 1});
}

}  // namespace

absl::StatusOr<std::unique_ptr<TieredJournal>> TieredJournal::Open(Store& tail, ObjectStore& local,
                                                                   ObjectStore* archive,
                                                                   const TierTuning& tuning) {
  auto tiers = std::make_unique<Tiers>(tail, local, archive, tuning);
  RETURN_IF_ERROR(tiers->Load());
  return tiers;
}

}  // namespace hotledger
