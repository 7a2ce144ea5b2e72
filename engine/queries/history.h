// The reads that may take long: the sequencer pins them to a seq, and other threads answer them
// once that seq is durable.

#ifndef ENGINE_QUERIES_HISTORY_H_
#define ENGINE_QUERIES_HISTORY_H_

#include <atomic>
#include <string_view>

#include "engine/access/scope.h"
#include "engine/books/books.h"
#include "engine/history/pruner.h"
#include "engine/journal/journal.h"
#include "engine/queries/name_order.h"
#include "engine/queries/past_reader.h"
#include "engine/store.h"

namespace hotledger {

inline constexpr size_t kJournalPieceBytes = size_t{4} << 20;
inline constexpr size_t kEntryPageBytes = size_t{1} << 20;

// A read, and the ledger as it stood at the read's turn.
struct PinnedRead {
  std::string_view command;
  Seq seq = 0;
  Time time{};
  std::shared_ptr<const Rewinds> rewinds{};
  AccountId accounts = 0;          // How many accounts there were.
  AccountId account = kNoAccount;  // The one that the command names,
  Seq account_seq = 0;             // and its latest entry. For a lookup, the hold.
  size_t offset = 0;               // Where its reply belongs among the others of its Answer.
  const Scope* filter = nullptr;   // See Job::filter. The read's job keeps it alive.
  const std::atomic<bool>* abandoned = nullptr;  // Its caller's, which that job keeps alive too.
  Anchor latest{};                               // The account at `account_seq`,
  Seq refusal_seq = 0;                           // and its latest refusal.
  Seq searched = 0;                              // A waiting `feed` has found nothing up to here.
};

// Answers pinned reads from the journal. Thread-safe.
class History {
 public:
  History(SharedBooks& shared, const Journal& journal, Store& store, const Pruner& pruner,
          const Tuning& tuning)
      : shared_(shared),
        journal_(journal),
        store_(store),
        pruner_(pruner),
        sums_groups_(tuning.sums_groups),
        names_(shared.names()),
        entry_cache_(tuning.entry_cache_bytes) {}

  // Without `may_use_archive`, a read that needs it fails with NeedsArchive.
  absl::StatusOr<Reply> Answer(const PinnedRead& read, bool may_use_archive);

  void EndLongReads() { ends_long_reads_ = true; }

 private:
  absl::StatusOr<Reply> Answer(const Balance& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Lookup& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Statement& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Sums& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Accounts& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Totals& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Blocks& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Position& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const Digest& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const HistoryFile& query, const PinnedRead& read, PastReader& past);

  // These are in history_scoped.cc, and only for a read that has a filter or a prefix.
  absl::StatusOr<Reply> Answer(const AssetInfo& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> SumAccounts(const Totals& query, std::string_view only_asset,
                                    const PinnedRead& read, PastReader& past);

  // These are in history_feed.cc.
  absl::StatusOr<Reply> Answer(const Entries& query, const PinnedRead& read, PastReader& past);
  absl::StatusOr<Reply> Answer(const ReadFeed& query, const PinnedRead& read, PastReader& past);
  std::shared_ptr<EntryPage> EmptyPage(const PinnedRead& read) const;

  JournalPiece PieceAt(Seq last_seq) const;

  SharedBooks& shared_;
  const Journal& journal_;
  Store& store_;
  const Pruner& pruner_;
  const size_t sums_groups_;
  NameOrder names_;
  EntryCache entry_cache_;
  std::atomic<bool> ends_long_reads_ = false;
};

}  // namespace hotledger

#endif  // ENGINE_QUERIES_HISTORY_H_
