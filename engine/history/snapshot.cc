#include "engine/history/snapshot.h"

#include <fmt/core.h>
#include <algorithm>

namespace hotledger {
namespace {

constexpr int64_t kLastNumber = (int64_t{1} << 56) - 1;

}  // namespace

absl::StatusOr<std::shared_ptr<const Snapshot>> Snapshot::Open(ObjectStore& store,
                                                               const ObjectInfo& object) {
  auto snapshot = std::make_shared<Snapshot>();

  ASSIGN_OR_RETURN(snapshot->table_, Table::Open(store, object));
  SnapshotHeader& header = snapshot->header_;
  if (!Decode(snapshot->table_->header(), header) ||
      header.digest.size() != sizeof(HistoryDigest) || header.block.size() <= sizeof(BlockHeader) ||
      LastSeqOf(header.block) != header.seq) {
    return snapshot->Damage("its header is malformed");
  }
  return snapshot;
}

absl::StatusOr<std::shared_ptr<const Snapshot>> Snapshot::FirstFrom(ObjectStore& store, Seq seq) {
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> found, ListTables(store, kSnapshotFolder, seq, 1));
  if (found.empty()) return nullptr;
  return Open(store, found.front());
}

absl::Status Snapshot::Damage(std::string_view what) const {
  return table_->Damage(fmt::format("is damaged: {}", what));
}

absl::Status Snapshot::LoadPages(BooksLoader& loader, int64_t first_page, int64_t end_page) const {
  if (first_page >= end_page) return absl::OkStatus();
  return table_->Scan(first_page, end_page - 1, [&](int64_t number, std::string_view page) {
    const absl::Status status = loader.AddPage(number, page);
    return status.ok() ? status : Damage(std::string(status.message()));
  });
}

absl::Status Snapshot::Load(BooksLoader& loader, int64_t first_page) const {
  RETURN_IF_ERROR(LoadPages(loader, first_page, PagesFor(header_.accounts)));
  absl::Status status;
  OwnedEntry owned;
  Entry hold;
  RETURN_IF_ERROR(ScanHolds([&](Seq seq, std::string_view bytes) {
    RETURN_IF_ERROR(owned.Decode(seq, bytes));
    status.Update(loader.AddHold(hold = *owned.get()));
    return absl::OkStatus();
  }));
  status.Update(loader.Finish(header_.turnovers, header_.addenda));
  return status.ok() ? status : Damage(std::string(status.message()));
}

absl::Status Snapshot::ScanHolds(const Table::Visit& visit) const {
  return table_->Scan(
      SnapshotKey(SnapshotSection::kHolds, 0), SnapshotKey(SnapshotSection::kHolds, kLastNumber),
      [&](int64_t key, std::string_view bytes) { return visit(key & kLastNumber, bytes); });
}

absl::StatusOr<bool> Snapshot::Read(SnapshotSection section, int64_t number,
                                    std::string& value) const {
  ASSIGN_OR_RETURN(const std::optional<int64_t> key,
                   table_->Find(SnapshotKey(section, number), value));
  return key == SnapshotKey(section, number);
}

absl::Status Snapshot::ReadHold(Seq seq, OwnedEntry& hold) const {
  hold.Reset();
  std::string bytes;
  ASSIGN_OR_RETURN(const bool found, Read(SnapshotSection::kHolds, seq, bytes));
  return found ? hold.Decode(seq, bytes) : absl::OkStatus();
}

absl::StatusOr<StoredAccount> Snapshot::ReadAccount(AccountId account, std::string& page) const {
  ASSIGN_OR_RETURN(const bool found,
                   Read(SnapshotSection::kAccounts, account / kPageAccounts, page));
  Reader records(page);
  for (AccountId skipped = 0; skipped < account % kPageAccounts; ++skipped) records.Record();
  StoredAccount stored;
  if (!found || !Decode(records.Record(), stored)) return Damage("an account is missing");
  return stored;
}

absl::StatusOr<Anchor> Snapshot::AnchorFrom(AccountId account, Trail trail, Seq seq) const {
  std::string bytes;
  ASSIGN_OR_RETURN(const StoredAccount stored, ReadAccount(account, bytes));
  const Anchor last =
      trail == Trail::kRefusals
          ? Anchor{account, stored.last_refusal, trail}
          : Anchor{account, stored.last_seq, trail, stored.version, stored.balance, stored.inflow};
  if (last.seq <= seq) return last;
  ASSIGN_OR_RETURN(const bool found,
                   Read(SnapshotSection::kAnchors, account / kPageAccounts, bytes));
  for (Reader records(found ? std::string_view(bytes) : ""); !records.empty();) {
    Anchor anchor;
    if (!Decode(records.Record(), anchor)) return Damage("an anchor is malformed");
    if (anchor.account == account && anchor.trail == trail && anchor.seq >= seq) return anchor;
  }
  return last;
}

absl::Status Snapshot::CheckMatches(const Books& books) const {
  bool same = books.accounts().size() == header_.accounts &&
              books.Turnovers() == header_.turnovers && *books.rewinds() == header_.rewinds &&
              books.retention() == header_.retention && books.CopyAddenda() == header_.addenda;
  int64_t pages = 0;
  RETURN_IF_ERROR(table_->Scan(0, kLastNumber, [&](int64_t number, std::string_view page) {
    same = same && number == pages++ && page == EncodePage(books, number);
    return absl::OkStatus();
  }));
  std::vector<Seq> holds;
  RETURN_IF_ERROR(ScanHolds([&](Seq seq, std::string_view /*bytes*/) {
    holds.push_back(seq);
    return absl::OkStatus();
  }));
  same = same && pages == PagesFor(header_.accounts) && holds == books.holds().All();
  return same ? absl::OkStatus() : Damage("it differs from the journal");
}

HistoryBase BaseOf(const Snapshot& snapshot) {
  return {snapshot.seq(), snapshot.object(),
          LoadFixed<HistoryDigest>(snapshot.header().digest.data()), snapshot.header().block};
}

}  // namespace hotledger
