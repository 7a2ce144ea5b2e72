#include "engine/journal/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/records.h"

namespace hotledger {
namespace {

absl::Status CheckBlock(std::string_view block, uint64_t ledger, Seq wanted) {
  if (block.size() <= sizeof(BlockHeader) ||
      HeaderOf(block).checksum != ChecksumOf(block, ledger)) {
    return JournalDamage(wanted, "a block fails its checksum, or belongs to another ledger");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status JournalDamage(Seq seq, std::string_view what) {
  return absl::DataLossError(fmt::format("the journal is damaged at seq {}: {}", seq, what));
}

absl::Status NeedsArchive() { return absl::UnimplementedError("this read needs the archive"); }
bool IsNeedsArchive(const absl::Status& status) { return absl::IsUnimplemented(status); }

absl::Status ReadEntry(const EncodedEntry& encoded, Entry& entry) {
  return encoded.Decode(entry) ? absl::OkStatus()
                               : JournalDamage(encoded.seq, "the entry is malformed");
}

StoredBlock Segment::block(size_t index) const {
  const Start start = starts[index];
  const Start end =
      index + 1 < starts.size() ? starts[index + 1] : Start{last_seq + 1, bytes.size()};
  return {start.seq, end.seq - 1,
          std::string_view(bytes).substr(start.offset, end.offset - start.offset)};
}

std::string_view Segment::BlockWith(Seq seq) const {
  const auto after = std::partition_point(starts.begin(), starts.end(),
                                          [&](const Start& start) { return start.seq <= seq; });
  return block(static_cast<size_t>(after - starts.begin()) - 1).bytes;
}

void Segment::ListBlocks(std::vector<StoredBlock>& blocks) const {
  for (size_t i = 0; i < starts.size(); ++i) blocks.push_back(block(i));
}

absl::Status Chain::Add(std::string_view block) {
  const Seq next = last_seq_ + 1;
  RETURN_IF_ERROR(CheckBlock(block, ledger_, next));
  const BlockHeader header = HeaderOf(block);
  if (header.first_seq != next) return JournalDamage(next, "entries are missing");
  if (header.previous != checksum_) return JournalDamage(next, "the chain of checksums breaks");
  checksum_ = header.checksum;
  last_seq_ = LastSeqOf(block);
  return absl::OkStatus();
}

Journal::Journal(Store& store, size_t tail_bytes)
    : tail_store_(store),
      store_(store.history()),
      ledger_(store.identity().ledger),
      max_tail_bytes_(tail_bytes) {}

absl::Status Journal::Open() {
  std::string block;
  ASSIGN_OR_RETURN(const bool any, tail_store_.FindBlock(std::numeric_limits<Seq>::max(), block));
  if (!any) return absl::OkStatus();
  RETURN_IF_ERROR(CheckBlock(block, ledger_,
                             block.size() < sizeof(BlockHeader) ? 0 : HeaderOf(block).first_seq));
  const BlockHeader header = HeaderOf(block);
  head_ = {LastSeqOf(block), header.time, static_cast<int64_t>(header.checksum)};
  durable_seq_ = head_.seq;
  return absl::OkStatus();
}

void Journal::StartBlock(Time time) {
  if (open_.starts.empty()) open_.bytes.reserve(last_group_bytes_ + last_group_bytes_ / 8);
  open_.starts.push_back({head_.seq, open_.bytes.size()});
  open_.bytes += BytesOf(BlockHeader{.first_seq = head_.seq, .time = time});
  head_.time = time;
}

std::shared_ptr<const Segment> Journal::EndGroup() {
  if (open_.starts.empty()) return nullptr;
  for (size_t i = 0; i < open_.starts.size(); ++i) {
    char* const header = &open_.bytes[open_.starts[i].offset];
    StoreFixed(header + offsetof(BlockHeader, previous), head_.checksum);
    head_.checksum = static_cast<int64_t>(ChecksumOf(open_.block(i).bytes, ledger_));
    StoreFixed(header + offsetof(BlockHeader, checksum), head_.checksum);
  }
  last_group_bytes_ = open_.bytes.size();
  return KeepInTail(std::exchange(open_, {}));
}

std::shared_ptr<const Segment> Journal::KeepInTail(Segment ended) {
  auto segment = std::make_shared<const Segment>(std::move(ended));
  const auto cost = [](const Segment& kept) { return kept.bytes.capacity() + 2 * sizeof kept; };
  const MutexLock lock(tail_mutex_);
  tail_.push_back(segment);
  tail_bytes_ += cost(*segment);
  while (tail_bytes_ > max_tail_bytes_ && tail_.front()->last_seq <= durable_seq()) {
    tail_bytes_ -= cost(*tail_.front());
    tail_.pop_front();
  }
  return segment;
}

absl::Status Journal::Commit(std::span<const std::shared_ptr<const Segment>> segments,
                             Replication* replication) {
  if (segments.empty())
    return replication != nullptr ? replication->ConfirmEnd() : tail_store_.ConfirmEnd();
  INVARIANT(segments.front()->first_seq() == durable_seq() + 1);
  std::vector<StoredBlock> blocks;
  for (const auto& segment : segments) segment->ListBlocks(blocks);
  RETURN_IF_ERROR(replication != nullptr ? replication->Append(blocks)
                                         : tail_store_.AppendBlocks(blocks));
  durable_seq_.store(segments.back()->last_seq, std::memory_order_release);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const Segment>> Journal::Copy(std::string_view records) {
  INVARIANT(!records.empty() && head_.seq == durable_seq());
  Chain chain(ledger_, head_.seq + 1, static_cast<uint64_t>(head_.checksum));
  Segment copy;
  copy.bytes.reserve(records.size());
  for (Reader rest(records); !rest.empty(); copy.last_seq = chain.last_seq()) {
    const std::string_view block = rest.Record();
    RETURN_IF_ERROR(chain.Add(block));
    copy.starts.push_back({HeaderOf(block).first_seq, copy.bytes.size()});
    copy.bytes += block;
  }
  std::vector<StoredBlock> blocks;
  copy.ListBlocks(blocks);
  RETURN_IF_ERROR(tail_store_.AppendBlocks(blocks));
  head_ = {copy.last_seq, HeaderOf(blocks.back().bytes).time,
           static_cast<int64_t>(chain.checksum())};
  std::shared_ptr<const Segment> segment = KeepInTail(std::move(copy));
  durable_seq_.store(head_.seq, std::memory_order_release);
  return segment;
}

std::shared_ptr<const Segment> Journal::TailSegmentWith(Seq seq) const {
  const MutexLock lock(tail_mutex_);
  if (tail_.empty() || seq < tail_.front()->first_seq()) return nullptr;
  const auto found = std::partition_point(
      tail_.begin(), tail_.end(), [&](const auto& segment) { return segment->last_seq < seq; });
  return found == tail_.end() ? nullptr : *found;
}

absl::Status Journal::ScanBlocks(Seq first, Seq last, const VisitBytes& visit) const {
  if (first > last) return absl::OkStatus();
  INVARIANT(first >= 1 && last <= durable_seq());
  ASSIGN_OR_RETURN(const BlockHeader start, JournalCursor(*this).HeaderAt(first));
  Chain chain(ledger_, start.first_seq, start.first_seq == 1 ? 0 : start.previous);
  RETURN_IF_ERROR(store_.ScanBlocks(start.first_seq, last, [&](std::string_view block) {
    RETURN_IF_ERROR(chain.Add(block));
    return visit(block);
  }));
  return chain.last_seq() >= last ? absl::OkStatus()
                                  : JournalDamage(chain.last_seq() + 1, "entries are missing");
}

absl::Status Journal::Scan(Seq first, Seq last, const VisitEntry& visit) const {
  Entry entry;
  return ScanBlocks(first, last, [&](std::string_view block) {
    return VisitEntries(block, first, last, entry, visit);
  });
}

absl::Status VisitEntries(std::string_view block, Seq first, Seq last, Entry& entry,
                          const Journal::VisitEntry& visit) {
  for (BlockReader reader(block); reader.Next() && reader.entry().seq <= last;) {
    if (reader.entry().seq < first) continue;
    RETURN_IF_ERROR(ReadEntry(reader.entry(), entry));
    RETURN_IF_ERROR(visit(entry));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Journal::ChecksumAt(Seq seq) const {
  if (seq == 0) return 0;
  ASSIGN_OR_RETURN(const BlockHeader header, JournalCursor(*this).HeaderAt(seq));
  return static_cast<int64_t>(header.checksum);
}

absl::Status CheckBelongs(const Journal& journal, std::string_view what, Seq seq,
                          int64_t checksum) {
  if (seq > journal.durable_seq()) {
    return JournalDamage(journal.durable_seq() + 1,
                         fmt::format("it ends here, but the {} reaches {}", what, seq));
  }
  ASSIGN_OR_RETURN(const int64_t actual, journal.ChecksumAt(seq));
  if (actual != checksum) return DerivedDamage(fmt::format("the {} is another history's", what));
  return absl::OkStatus();
}

absl::Status JournalCursor::Read(Seq seq, Entry& entry) {
  ASSIGN_OR_RETURN(const EncodedEntry encoded, EncodedAt(seq));
  return ReadEntry(encoded, entry);
}

absl::StatusOr<BlockHeader> JournalCursor::HeaderAt(Seq seq) {
  RETURN_IF_ERROR(EncodedAt(seq).status());
  return HeaderOf(block_);
}

absl::StatusOr<Seq> JournalCursor::EndOfGroup(Seq seq) {
  if (seq == 0) return seq;
  RETURN_IF_ERROR(EncodedAt(seq).status());
  return EndOfGroupIn(block_, seq);
}

absl::StatusOr<Seq> JournalCursor::SeqAt(Time time, Seq last, const Rewinds& rewinds) {
  Seq low = 0;  // The answer is from `low` to `last`.
  const std::shared_ptr<const HistoryBase> base = journal_.store_.base();
  if (base->seq > 0 && CorrectedTime(rewinds, base->seq, HeaderOf(base->block).time) <= time)
    low = std::min(base->seq, last);
  bool low_is_gone = false;
  while (low < last) {
    const Seq middle = low + (last - low + 1) / 2;
    const absl::StatusOr<BlockHeader> header = HeaderAt(middle);
    if (!header.ok() && !IsHistoryGone(header.status())) return header.status();
    if (!header.ok() || CorrectedTime(rewinds, middle, header->time) <= time) {
      low = middle;
      low_is_gone = !header.ok();
    } else {
      last = header->first_seq - 1;
    }
  }
  if (low_is_gone) return HistoryGone(low);
  return low;
}

absl::StatusOr<EncodedEntry> JournalCursor::EncodedAt(Seq seq) {
  if (seq < first_allowed_) return NeedsArchive();
  if (reusable_ && SkipTo(seq)) return reader_.entry();

  reusable_ = false;
  const Segment& open = journal_.open_;
  if (sees_ == Sees::kOpenGroupToo && !open.starts.empty() && seq >= open.first_seq()) {
    Enter(open.BlockWith(seq));
    INVARIANT(SkipTo(seq));
    return reader_.entry();
  }
  if (segment_ == nullptr || seq < segment_->first_seq() || seq > segment_->last_seq) {
    segment_ = journal_.TailSegmentWith(seq);
  }
  if (segment_ != nullptr) {
    Enter(segment_->BlockWith(seq));
    INVARIANT(SkipTo(seq));
    reusable_ = true;
    return reader_.entry();
  }
  ++store_reads_;
  TieredJournal& store = journal_.store_;
  const Seq guess = std::max<Seq>(seq - seq % kBlockEntries, 1);
  for (const bool search : {false, true}) {
    // The guessed block may have left the node, before or during the read, while that of `seq` has
    // not.
    if (!search && guess <= store.base()->seq) continue;
    const absl::StatusOr<bool> read =
        search ? store.FindBlock(seq, buffer_) : store.GetBlock(guess, buffer_);
    if (!search && !read.ok() && guess <= store.base()->seq) continue;
    ASSIGN_OR_RETURN(const bool found, read);
    if (!found) continue;
    RETURN_IF_ERROR(CheckBlock(buffer_, journal_.ledger_, seq));
    Enter(buffer_);
    reusable_ = SkipTo(seq);
    if (reusable_) return reader_.entry();
  }
  return JournalDamage(seq, "the entry is missing");
}

void JournalCursor::Enter(std::string_view block) {
  block_ = block;
  reader_ = BlockReader(block);
}

bool JournalCursor::SkipTo(Seq seq) {
  const Seq first = HeaderOf(block_).first_seq;
  if (seq < first || seq - first >= kMostBlockEntries) return false;
  if (seq < reader_.entry().seq) Enter(block_);
  while (reader_.entry().seq < seq) {
    if (!reader_.Next()) return false;
  }
  return true;
}

}  // namespace hotledger
