#include "engine/books/checkpointer.h"

#include <algorithm>
#include <mutex>
#include <numeric>

#include "engine/records.h"

namespace hotledger {
namespace {

// A page is a record for each of its accounts.
struct StoredAccount {
  std::string_view name;
  Seq opened_seq = 0;
  Amount balance = 0;
  int64_t version = 0;
  Seq last_seq = 0;
  Amount held = 0;
  std::string_view asset;  // Empty if the same as the previous account's on the page.
  std::optional<Controls> controls;
};
BOOST_DESCRIBE_STRUCT(StoredAccount, (),
                      (name, opened_seq, balance, version, last_seq, held, asset, controls))

// Each checkpoint stores a list of these, which is never deleted: one for each asset whose turnover
// has changed since the checkpoint before.
struct StoredTurnover {
  int64_t asset = 0;
  Turnover turnover;
};
BOOST_DESCRIBE_STRUCT(StoredTurnover, (), (asset, turnover))

[[gnu::flatten]] std::string EncodePage(const Books& books, int64_t page) {
  const AccountTable& accounts = books.accounts();
  const AccountId first = page * kPageAccounts;
  std::string bytes;
  bytes.reserve(kPageAccounts * 48);
  StoredAccount stored;
  for (AccountId id = first; id < std::min(first + kPageAccounts, accounts.size()); ++id) {
    const Account& account = accounts[id];
    stored.name = account.name();
    stored.opened_seq = account.opened_seq();
    stored.balance = account.balance;
    stored.version = account.version;
    stored.last_seq = account.last_seq;
    stored.held = account.held;
    stored.asset = {};
    if (id == first || account.asset != accounts[id - 1].asset) {
      stored.asset = books.assets()[account.asset].name;
    }
    stored.controls.reset();
    if (account.controls != nullptr) stored.controls = *account.controls;
    AppendRecord(bytes, stored);
  }
  return bytes;
}

}  // namespace

absl::Status AdvanceTurnover(RecordStore& store, Seq seq, PastTurnover& past) {
  std::vector<StoredTurnover> changes;
  return store.ScanRecords(RecordKey(RecordKind::kTotals, past.seq + 1),
                           RecordKey(RecordKind::kTotals, seq), SIZE_MAX,
                           [&](std::string_view key, std::string_view value) {
                             if (!Decode(value, changes))
                               return DerivedDamage("a record of totals is malformed");
                             past.seq = LastNumberOf(key);
                             for (const StoredTurnover& change : changes) {
                               const auto asset = static_cast<AssetId>(change.asset);
                               if (asset >= past.turnovers.size()) past.turnovers.resize(asset + 1);
                               past.turnovers[asset] = change.turnover;
                             }
                             return absl::OkStatus();
                           });
}

absl::StatusOr<Seq> Checkpointer::Load() {
  Checkpoint checkpoint;
  RETURN_IF_ERROR(LoadRecord(store_, RecordKind::kCheckpoint, checkpoint));
  RETURN_IF_ERROR(CheckBelongs(journal_, "checkpoint", checkpoint.seq, checkpoint.checksum));
  Books& books = shared_.for_applier();
  books.rewinds_ = std::make_shared<const Rewinds>(checkpoint.rewinds);
  RETURN_IF_ERROR(LoadAccounts(checkpoint.accounts, books));
  RETURN_IF_ERROR(LoadHolds(checkpoint, books));
  PastTurnover past;
  RETURN_IF_ERROR(AdvanceTurnover(store_, checkpoint.seq, past));
  if (past.seq != checkpoint.seq || past.turnovers.size() > books.assets().size()) {
    return DerivedDamage("the totals don't match the checkpoint");
  }
  stored_turnovers_ = books.tallies_.front().turnovers = std::move(past.turnovers);
  Schedule(checkpoint);
  return checkpoint.seq;
}

absl::Status Checkpointer::LoadAccounts(AccountId count, Books& books) {
  AccountTable& accounts = books.accounts_;
  accounts.Reserve(count);
  StoredAccount stored;
  const auto load_page = [&](std::string_view key, std::string_view page) {
    if (LastNumberOf(key) * kPageAccounts != accounts.size()) {
      return DerivedDamage("a page of accounts is missing");
    }
    for (Reader records(page); !records.empty();) {
      Reader account(records.Record());
      account.Length();  // Skip the mask. The name is the first field.
      accounts.PrefetchPlaceOf(account.Record());
    }
    std::string_view asset;
    // Accounts opened after the checkpoint's seq are skipped: replaying their `open` adds them.
    for (Reader records(page); !records.empty() && accounts.size() < count;) {
      if (!Decode(records.Record(), stored)) return DerivedDamage("an account is malformed");
      if (stored.last_seq > journal_.durable_seq()) {
        return JournalDamage(
            journal_.durable_seq() + 1,
            fmt::format("it ends here, but an account reaches {}", stored.last_seq));
      }
      if (!stored.asset.empty()) asset = stored.asset;
      const AccountId id = books.AddAccount(stored.name, asset, stored.opened_seq);
      accounts[id].balance = stored.balance;
      accounts[id].held = stored.held;
      accounts[id].version = stored.version;
      accounts[id].last_seq = stored.last_seq;
      if (stored.controls) accounts.ControlsOf(id) = *stored.controls;
    }
    return absl::OkStatus();
  };
  const auto pages = static_cast<size_t>((count + kPageAccounts - 1) / kPageAccounts);
  RETURN_IF_ERROR(store_.ScanRecords(RecordKey(RecordKind::kAccountPage),
                                     RecordKey(RecordKind::kAccountPage, pages), pages, load_page));
  return accounts.size() == count ? absl::OkStatus() : DerivedDamage("accounts are missing");
}

absl::Status Checkpointer::LoadHolds(const Checkpoint& checkpoint, Books& books) {
  JournalCursor cursor(journal_);
  Entry entry;
  Seq seq = 0;
  for (const Seq gap : checkpoint.hold_gaps) {
    seq += gap;
    RETURN_IF_ERROR(cursor.Read(seq, entry));
    if (entry.op() != kOp<Hold> || !entry.ok()) return DerivedDamage("an open hold is no hold");
    entry.time = CorrectedTime(checkpoint.rewinds, seq, entry.time);
    books.holds_.Add(entry);
  }
  return absl::OkStatus();
}

void Checkpointer::CountBytes(size_t posted_bytes) {
  // This is a load and a store, because an atomic addition for each entry would slow recovery. If
  // it overwrites Begin's reset of the count, the next checkpoint only comes sooner.
  const size_t bytes = bytes_since_.load(std::memory_order_relaxed) + posted_bytes;
  bytes_since_.store(bytes, std::memory_order_relaxed);
  if (bytes >= tuning_.replay_bytes) HastenIfBehind(0);
}

void Checkpointer::HastenIfBehind(Seq entries) {
  const Seq posted = shared_.posted_seq;
  if (posted - last_seq_ > entries) due_seq_ = std::min<Seq>(due_seq_, posted);
}

absl::StatusOr<bool> Checkpointer::Step() {
  if (!due() && !progress_) return false;
  if (!progress_) {
    Begin();
    return true;
  }
  if (progress_->copied_seq > journal_.durable_seq()) return false;
  if (!progress_->copied.empty()) {
    RETURN_IF_ERROR(store_.PutRecords(std::exchange(progress_->copied, {})));
  }
  if (progress_->pages.empty()) {
    RETURN_IF_ERROR(Finish());
  } else {
    CopyPages();
  }
  return true;
}

void Checkpointer::Begin() {
  progress_ = Progress{};
  Progress& progress = *progress_;
  const FairLock lock(shared_.mutex);
  progress.copied_seq = shared_.posted_seq;
  progress.checkpoint = {.seq = shared_.posted_seq,
                         .accounts = shared_.books.accounts().size(),
                         .hold_gaps = shared_.books.holds().All(),
                         .rewinds = *shared_.books.rewinds()};
  bytes_since_ = 0;
  progress.turnovers = shared_.books.Turnovers();
  progress.anchors = shared_.books.RecentAnchors();
  for (size_t page = shared_.books.changed_pages_.size(); page-- > 0;) {
    if (std::exchange(shared_.books.changed_pages_[page], 0) != 0) {
      progress.pages.push_back(static_cast<int64_t>(page));
    }
  }
}

void Checkpointer::CopyPages() {
  std::vector<int64_t>& pages = progress_->pages;
  const FairLock lock(shared_.mutex);
  progress_->copied_seq = shared_.posted_seq;
  for (size_t i = 0; i < tuning_.checkpoint_step_pages && !pages.empty(); ++i, pages.pop_back()) {
    progress_->copied.emplace_back(RecordKey(RecordKind::kAccountPage, pages.back()),
                                   EncodePage(shared_.books, pages.back()));
  }
}

absl::Status Checkpointer::Finish() {
  Checkpoint& checkpoint = progress_->checkpoint;
  ASSIGN_OR_RETURN(checkpoint.checksum, journal_.ChecksumAt(checkpoint.seq));
  std::vector<Seq>& gaps = checkpoint.hold_gaps;
  std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());

  const std::vector<Turnover>& turnovers = progress_->turnovers;
  stored_turnovers_.resize(turnovers.size());
  std::vector<StoredTurnover> changes;
  for (size_t asset = 0; asset < turnovers.size(); ++asset) {
    if (turnovers[asset] != stored_turnovers_[asset]) {
      changes.push_back({static_cast<int64_t>(asset), turnovers[asset]});
    }
  }
  stored_turnovers_ = turnovers;

  RecordStore::Records records;
  std::sort(progress_->anchors.begin(), progress_->anchors.end());
  for (const Anchor& anchor : progress_->anchors) {
    records.emplace_back(RecordKey(RecordKind::kAnchor, anchor.account, anchor.seq), "");
  }
  records.emplace_back(RecordKey(RecordKind::kTotals, checkpoint.seq), Encode(changes));
  records.emplace_back(RecordKey(RecordKind::kCheckpoint), Encode(checkpoint));
  RETURN_IF_ERROR(store_.PutRecords(records));
  RETURN_IF_ERROR(store_.SyncRecords());
  {
    const FairLock lock(shared_.mutex);
    for (Books::Tally& tally : shared_.books.tallies_) {
      std::erase_if(tally.anchors,
                    [&](const Anchor& anchor) { return anchor.seq <= checkpoint.seq; });
    }
  }
  Schedule(checkpoint);
  progress_.reset();
  return absl::OkStatus();
}

// A checkpoint may have to write every account, so larger books wait longer, within a bound that
// keeps a restart short.
void Checkpointer::Schedule(const Checkpoint& last) {
  last_seq_ = last.seq;
  const int64_t size = last.accounts + std::ssize(last.hold_gaps);
  due_seq_ =
      last.seq + std::clamp(4 * size, tuning_.checkpoint_entries, 4 * tuning_.checkpoint_entries);
}

}  // namespace hotledger
