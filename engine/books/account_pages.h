// The stored form of the books, which checkpoints and snapshots share.

#ifndef ENGINE_BOOKS_ACCOUNT_PAGES_H_
#define ENGINE_BOOKS_ACCOUNT_PAGES_H_

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "engine/books/books.h"

namespace hotledger {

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
  std::vector<RankedGrant> grants;
  absl::int128 inflow = 0;
  Seq last_refusal = 0;
};
BOOST_DESCRIBE_STRUCT(StoredAccount, (),
                      (name, opened_seq, balance, version, last_seq, held, asset, controls, grants,
                       inflow, last_refusal))

// A page that is encoded a few accounts at a time, as one with many grants takes long.
class PageEncoder {
 public:
  // Adds accounts until it has added `bytes`. Returns whether the page is complete.
  bool Continue(const Books& books, int64_t page, size_t bytes);

  // Grows a large page ahead of Continue, which would otherwise copy it while the books are locked.
  void MakeRoom() {
    constexpr size_t kRoomBytes = size_t{4} << 20;
    if (!bytes_.empty() && bytes_.capacity() - bytes_.size() < std::min(bytes_.size(), kRoomBytes))
      bytes_.reserve(2 * bytes_.capacity());
  }

  // Returns the page, and starts the next.
  std::string Finish() {
    done_ = 0;
    return std::exchange(bytes_, {});
  }

 private:
  AccountId done_ = 0;
  std::string bytes_;
};

std::string EncodePage(const Books& books, int64_t page);

// Fills new books: first the pages in order, and then the open holds.
class BooksLoader {
 public:
  // Accounts past the first `accounts` are skipped. None may have an entry after `last_seq`.
  BooksLoader(Books& books, AccountId accounts, Seq last_seq, const Rewinds& rewinds,
              const Retention& retention);

  // These give kDataLoss with a bare cause, to which the caller adds where it was found. An account
  // that reaches past `last_seq` gives kOutOfRange.
  absl::Status AddPage(int64_t number, std::string_view page);
  absl::Status AddHold(Entry& hold);
  absl::Status Finish(std::vector<Turnover> turnovers, const Addenda& addenda);

  // Makes the next checkpoint write every page, because the store's are of another seq.
  void MarkAllChanged();

 private:
  Books& books_;
  const AccountId count_;
  const Seq last_seq_;
  StoredAccount stored_;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_ACCOUNT_PAGES_H_
