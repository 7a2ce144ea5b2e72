#include "engine/books/account_pages.h"

#include <fmt/core.h>
#include <algorithm>

#include "engine/base/check.h"

namespace hotledger {

[[gnu::flatten]] bool PageEncoder::Continue(const Books& books, int64_t page, size_t bytes) {
  const AccountTable& accounts = books.accounts();
  const AccountId first = page * kPageAccounts;
  const size_t before = bytes_.size();
  if (before == 0) bytes_.reserve(kPageAccounts * 48);
  StoredAccount stored;
  for (AccountId id = first + done_; id < std::min(first + kPageAccounts, accounts.size());
       ++id, ++done_) {
    if (bytes_.size() - before >= bytes) return false;
    const Account& account = accounts[id];
    stored.name = account.name();
    stored.opened_seq = account.opened_seq();
    stored.balance = account.balance;
    stored.version = account.version;
    stored.last_seq = account.last_seq;
    stored.held = account.held;
    stored.inflow = account.inflow();
    stored.last_refusal = account.last_refusal();
    stored.asset = {};
    if (id == first || account.asset != accounts[id - 1].asset) {
      stored.asset = books.assets()[account.asset].name;
    }
    stored.controls.reset();
    if (account.controls != nullptr) stored.controls = *account.controls;
    stored.grants.clear();
    if (account.grants != nullptr) {
      account.grants->ForEach([&](const GrantRank& rank, const GrantFunds& funds) {
        stored.grants.push_back({rank, funds});
        return true;
      });
    }
    AppendRecord(bytes_, stored);
  }
  return true;
}

std::string EncodePage(const Books& books, int64_t page) {
  PageEncoder encoder;
  encoder.Continue(books, page, SIZE_MAX);
  return encoder.Finish();
}

BooksLoader::BooksLoader(Books& books, AccountId accounts, Seq last_seq, const Rewinds& rewinds,
                         const Retention& retention)
    : books_(books), count_(accounts), last_seq_(last_seq) {
  books.accounts_.Reserve(accounts);
  books.rewinds_ = std::make_shared<const Rewinds>(rewinds);
  books.retention_ = retention;
}

absl::Status BooksLoader::AddPage(int64_t number, std::string_view page) {
  AccountTable& accounts = books_.accounts_;
  if (number * kPageAccounts != accounts.size())
    return absl::DataLossError("a page of accounts is missing");
  for (Reader records(page); !records.empty();) {
    Reader account(records.Record());
    account.Length();  // Skip the mask. The name is the first field.
    accounts.PrefetchPlaceOf(account.Record());
  }
  std::string_view asset;
  for (Reader records(page); !records.empty() && accounts.size() < count_;) {
    if (!Decode(records.Record(), stored_)) return absl::DataLossError("an account is malformed");
    if (const Seq last = std::max(stored_.last_seq, stored_.last_refusal); last > last_seq_) {
      return absl::OutOfRangeError(fmt::format("an account reaches {}", last));
    }
    if (!stored_.asset.empty()) asset = stored_.asset;
    const AccountId id = books_.AddAccount(stored_.name, asset, stored_.opened_seq);
    accounts[id].balance = stored_.balance;
    accounts[id].held = stored_.held;
    accounts[id].version = stored_.version;
    accounts[id].last_seq = stored_.last_seq;
    accounts[id].set_inflow(stored_.inflow);
    accounts[id].set_last_refusal(stored_.last_refusal);
    if (stored_.controls) (accounts.ControlsOf(id) = *stored_.controls).FindWindow();
    for (RankedGrant& grant : stored_.grants)
      books_.grants_.Set(id, grant.rank, std::move(grant.funds));
  }
  return absl::OkStatus();
}

absl::Status BooksLoader::AddHold(Entry& hold) {
  if (hold.effect() != Effect::kPlacesHold || !hold.ok())
    return absl::DataLossError("an open hold is no hold");
  hold.time = CorrectedTime(*books_.rewinds_, hold.seq, hold.time);
  books_.holds_.Add(hold);
  return absl::OkStatus();
}

absl::Status BooksLoader::Finish(std::vector<Turnover> turnovers, const Addenda& addenda) {
  if (books_.accounts_.size() != count_) return absl::DataLossError("accounts are missing");
  if (turnovers.size() > books_.assets_.size())
    return absl::DataLossError("the totals don't match the accounts");
  books_.tallies_.front().turnovers = std::move(turnovers);
  for (const AssetScale& scale : addenda.scales) books_.scales_[scale.asset] = scale;
  Entry hold;
  for (const ChangedHold& changed : addenda.changed_holds) {
    if (!books_.holds_.Get(changed.seq, hold) ||
        hold.moves.size() != changed.reservation.amounts.size()) {
      return absl::DataLossError("a hold that has changed is not open");
    }
    books_.holds_.Change(hold, changed);
  }
  return absl::OkStatus();
}

void BooksLoader::MarkAllChanged() {
  std::fill(books_.changed_pages_.begin(), books_.changed_pages_.end(), 1);
}

}  // namespace hotledger
