#include "storage/backup/history_copy.h"

#include <algorithm>
#include <deque>
#include <future>
#include <utility>

#include "engine/base/cpus.h"
#include "engine/history/sealed_history.h"

namespace hotledger {
namespace {

// Returns `block` as it would be if its group had ended at `seq`.
std::string CutBlock(std::string_view block, Seq seq, uint64_t ledger) {
  BlockReader reader(block);
  while (reader.entry().seq < seq && reader.Next()) {
  }
  const std::string_view record = reader.entry().record;
  std::string cut(block.data(), record.data() + record.size());
  StoreFixed(cut.data(), ChecksumOf(cut, ledger));
  return cut;
}

// Copies a segment as it is, and checks that its blocks lead from the start to the end that its
// header gives.
absl::Status CopyWholeSegment(ObjectStore& from, const ObjectInfo& object, ObjectStore& local,
                              uint64_t ledger) {
  RETURN_IF_ERROR(CopyTable(from, object, local));
  ASSIGN_OR_RETURN(const SealedSegment copy, SealedSegment::Open(local, object, ledger));
  DigestChain chain(ledger, copy.header.before);
  RETURN_IF_ERROR(copy.ScanBlocks(0, kMaxAmount, [&](std::string_view block) {
    if (chain.Add(block).ok()) return absl::OkStatus();
    return from.Damage(object.name, "holds a block that doesn't follow the one before");
  }));
  if (chain.end() == copy.header.after) return absl::OkStatus();
  return from.Damage(object.name, "does not match its header");
}

// Whole segments are copied on several threads. The blocks between them, which are in overlapping
// or small segments or in none, are gathered into new ones.
class SegmentCopier {
 public:
  SegmentCopier(HistorySource& source, const JournalPoint& start, Seq last_seq, ObjectStore& local,
                const Audit::Progress& progress)
      : source_(source),
        ledger_(source.extent().identity.ledger),
        start_seq_(start.seq),
        last_seq_(last_seq),
        local_(local),
        progress_(progress),
        writer_(ledger_, start) {}

  absl::Status Run() {
    const auto threads = static_cast<size_t>(std::clamp(UsableCpus(), 2, 8));
    while (writer_.end().seq < last_seq_) {
      const JournalPoint point = writer_.end();
      ASSIGN_OR_RETURN(const auto segment, source_.SegmentWith(point.seq + 1));
      const Seq reach = segment ? segment->header.after.seq : last_seq_;
      if (!segment || segment->header.before != point || reach > last_seq_ ||
          !segment->table->object().name.starts_with(kSegmentFolder)) {
        RETURN_IF_ERROR(Gather(point, std::min(reach, last_seq_)));
        continue;
      }
      RETURN_IF_ERROR(Flush(segment->header.after));
      RETURN_IF_ERROR(AwaitCopies(threads - 1));
      copies_.push_back(std::async(std::launch::async, CopyWholeSegment,
                                   std::ref(source_.objects()), segment->table->object(),
                                   std::ref(local_), ledger_));
    }
    RETURN_IF_ERROR(Flush(writer_.end()));
    return AwaitCopies(0);
  }

 private:
  absl::Status Gather(const JournalPoint& start, Seq last_seq) {
    const auto add = [&](std::string_view block, const JournalPoint& before) {
      const bool cut = last_seq_ - before.seq < kMostBlockEntries && LastSeqOf(block) > last_seq_;
      RETURN_IF_ERROR(cut ? writer_.Add(CutBlock(block, last_seq_, ledger_)) : writer_.Add(block));
      return writer_.block_bytes() < TierTuning().segment_bytes ? absl::OkStatus()
                                                                : Flush(writer_.end());
    };
    return source_.Read(start, last_seq, add).status();
  }

  // Stores the gathered blocks, and goes on from `next`.
  absl::Status Flush(const JournalPoint& next) {
    SegmentWriter gathered = std::exchange(writer_, SegmentWriter(ledger_, next));
    progress_(gathered.end().seq - start_seq_, last_seq_ - start_seq_);
    if (gathered.empty()) return absl::OkStatus();
    const TableWriter::Finished segment = std::move(gathered).Finish();
    return local_.Put(segment.name, segment.bytes);
  }

  absl::Status AwaitCopies(size_t may_remain) {
    for (; copies_.size() > may_remain; copies_.pop_front()) RETURN_IF_ERROR(copies_.front().get());
    return absl::OkStatus();
  }

  HistorySource& source_;
  const uint64_t ledger_;
  const Seq start_seq_;
  const Seq last_seq_;
  ObjectStore& local_;
  const Audit::Progress& progress_;
  SegmentWriter writer_;
  std::deque<std::future<absl::Status>> copies_;  // Their destructors wait for them.
};

// Copies a snapshot that `sealed` reaches, after checking that it is of that history.
absl::Status CopyLaterSnapshot(ObjectStore& from, const ObjectInfo& object, SealedHistory& sealed) {
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Open(from, object));
  const HistoryBase claimed = BaseOf(*snapshot);
  const auto compare = [&](const SealedSegment& segment) {
    std::string block;
    RETURN_IF_ERROR(segment.ReadBlock(claimed.seq, block));
    ASSIGN_OR_RETURN(const HistoryDigest digest, segment.DigestAt(claimed.seq));
    if (block == claimed.block && digest == claimed.digest) return absl::OkStatus();
    return from.Damage(object.name, "belongs to another history than the segments");
  };
  RETURN_IF_ERROR(sealed.WithSegment(claimed.seq, compare).status());
  return CopySnapshot(from, object, sealed.store());
}

absl::Status CopyAll(HistorySource& source, Seq start_seq, Seq last_seq, Store& store,
                     const Audit::Progress& progress) {
  ObjectStore& local = store.history().local();
  SealedHistory sealed(local, store.identity().ledger);
  ASSIGN_OR_RETURN(const HistoryBase base, source.BaseAt(start_seq));
  if (start_seq > 0) {
    RETURN_IF_ERROR(CopySnapshot(source.objects(), base.snapshot, local));
    RETURN_IF_ERROR(sealed.SetBase(base));
  }
  RETURN_IF_ERROR(SegmentCopier(source, PointOf(base), last_seq, local, progress).Run());
  RETURN_IF_ERROR(sealed.Load());
  ASSIGN_OR_RETURN(const auto later, source.Snapshots(start_seq + 1, last_seq));
  for (const ObjectInfo& snapshot : later) {
    const absl::Status status = CopyLaterSnapshot(source.objects(), snapshot, sealed);
    if (!absl::IsNotFound(status) || !source.extent().node_base) RETURN_IF_ERROR(status);
  }
  if (last_seq == 0) return absl::OkStatus();

  // The tail always holds the last block that is sealed.
  std::string block = base.block;
  const auto read = [&](const SealedSegment& last) { return last.ReadBlock(last_seq, block); };
  RETURN_IF_ERROR(sealed.WithSegment(last_seq, read).status());
  const StoredBlock stored{HeaderOf(block).first_seq, last_seq, block};
  return store.AppendBlocks({&stored, 1});
}

}  // namespace

absl::Status CopyHistory(HistorySource& source, Seq start_seq, Seq last_seq, Store& store,
                         const Audit::Progress& progress) {
  absl::Status status = CopyAll(source, start_seq, last_seq, store, progress);
  if (source.extent().node_base && (absl::IsNotFound(status) || IsHistoryGone(status))) {
    return absl::UnavailableError("the ledger dropped history while it was being read; try again");
  }
  // An object that a listing or a snapshot named is missing.
  return absl::IsNotFound(status) ? absl::DataLossError(status.message()) : status;
}

}  // namespace hotledger
