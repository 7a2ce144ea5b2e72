#include "engine/history/snapshot_maker.h"

#include <algorithm>
#include <utility>

namespace hotledger {

SnapshotMaker::SnapshotMaker(TieredJournal& history, const Journal& journal, const Tuning& tuning,
                             std::shared_ptr<const Snapshot> previous, Seq seq)
    : history_(history),
      journal_(journal),
      step_entries_(tuning.snapshot_step_entries),
      previous_(std::move(previous)),
      header_{.seq = seq},
      books_(history.identity().hash_seed, {.anchor_versions = tuning.anchor_versions}) {
  if (previous_ == nullptr) return;
  loader_.emplace(previous_->LoaderFor(books_));
  header_.accounts = previous_->header().accounts;
  header_.kept = previous_->header().kept;
  header_.previous_seq = posted_seq_ = kept_after_seq_ = previous_->seq();
  header_.previous_turnovers = previous_->header().turnovers;
}

absl::StatusOr<std::optional<ObjectInfo>> SnapshotMaker::Step() {
  const int64_t pages = PagesFor(books_.accounts().size());
  if (loader_) {
    RETURN_IF_ERROR(LoadSome());
  } else if (posted_seq_ < header_.seq) {
    RETURN_IF_ERROR(PostSome());
  } else if (next_page_ < pages) {
    for (const int64_t end = std::min(pages, next_page_ + PagesFor(step_entries_));
         next_page_ < end; ++next_page_) {
      table_.Add(SnapshotKey(SnapshotSection::kAccounts, next_page_),
                 EncodePage(books_, next_page_));
    }
  } else {
    return StoreSnapshot();
  }
  return std::nullopt;
}

absl::Status SnapshotMaker::LoadSome() {
  const int64_t first = next_page_;
  next_page_ += PagesFor(step_entries_);
  if (next_page_ < PagesFor(header_.accounts))
    return previous_->LoadPages(*loader_, first, next_page_);
  RETURN_IF_ERROR(previous_->Load(*loader_, first));
  loader_.reset();
  next_page_ = 0;
  return previous_->ScanHolds([&](Seq seq, std::string_view bytes) {
    open_holds_.emplace_hint(open_holds_.end(), seq, bytes);
    return absl::OkStatus();
  });
}

absl::Status SnapshotMaker::PostSome() {
  Entry entry;
  const Seq last = std::min(header_.seq, posted_seq_ + step_entries_);
  RETURN_IF_ERROR(journal_.ScanBlocks(posted_seq_ + 1, last, [&](std::string_view block) {
    for (BlockReader reader(block); reader.Next(); posted_seq_ = entry.seq) {
      RETURN_IF_ERROR(ReadEntry(reader.entry(), entry));
      books_.Post(entry);
      if (IsKept(entry)) kept_.Add(entry.seq, EncodeAlone(reader.entry()));
      if (IsOpenHold(entry, books_.holds()))
        open_holds_.emplace(entry.seq, EncodeAlone(reader.entry()));
      if (entry.original != 0 && !books_.holds().Contains(entry.original))
        open_holds_.erase(entry.original);
    }
    if (posted_seq_ == header_.seq) header_.block = block;
    return absl::OkStatus();
  }));
  INVARIANT(posted_seq_ <= header_.seq);
  books_.grants().closed().UndoFrom(0);  // Only deciding a refund needs them.
  constexpr int64_t kUsualKeptBytes = 64;
  const bool full = kept_.value_bytes() >= static_cast<size_t>(step_entries_ * kUsualKeptBytes);
  return full || posted_seq_ == header_.seq ? StoreKept() : absl::OkStatus();
}

absl::Status SnapshotMaker::StoreKept() {
  if (kept_.value_bytes() == 0) return absl::OkStatus();
  const TableName seqs{std::exchange(kept_after_seq_, posted_seq_) + 1, posted_seq_};
  ASSIGN_OR_RETURN(ObjectInfo object, Put(std::exchange(kept_, {}).Finish(kKeptFolder, seqs, "")));
  header_.kept.push_back(std::move(object));
  return absl::OkStatus();
}

absl::StatusOr<ObjectInfo> SnapshotMaker::StoreSnapshot() {
  for (const auto& [seq, bytes] : open_holds_)
    table_.Add(SnapshotKey(SnapshotSection::kHolds, seq), bytes);
  std::vector<Anchor> anchors = books_.RecentAnchors();
  std::sort(anchors.begin(), anchors.end());
  std::string records;
  for (size_t i = 0; i < anchors.size(); ++i) {
    AppendRecord(records, anchors[i]);
    const int64_t page = anchors[i].account / kPageAccounts;
    if (i + 1 < anchors.size() && anchors[i + 1].account / kPageAccounts == page) continue;
    table_.Add(SnapshotKey(SnapshotSection::kAnchors, page), std::exchange(records, {}));
  }
  ASSIGN_OR_RETURN(const HistoryDigest digest, history_.DigestAt(header_.seq));
  header_.digest = BytesOf(digest);
  header_.accounts = books_.accounts().size();
  header_.turnovers = books_.Turnovers();
  header_.rewinds = *books_.rewinds();
  header_.retention = books_.retention();
  header_.addenda = books_.CopyAddenda();
  return Put(std::move(table_).Finish(kSnapshotFolder, {header_.previous_seq + 1, header_.seq},
                                      Encode(header_)));
}

absl::StatusOr<ObjectInfo> SnapshotMaker::Put(const TableWriter::Finished& table) {
  RETURN_IF_ERROR(history_.local().Put(table.name, table.bytes));
  return table.object();
}

}  // namespace hotledger
