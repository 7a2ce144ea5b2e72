// The first half of applying a group: it reads every earlier entry that the group's commands need.
// The books are not locked meanwhile, and the sequencer then decides without touching the disk.

#ifndef ENGINE_SEQUENCER_FETCHER_H_
#define ENGINE_SEQUENCER_FETCHER_H_

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "engine/base/thread_pool.h"
#include "engine/books/books.h"
#include "engine/books/original.h"
#include "engine/journal/journal.h"
#include "engine/journal/owned_entry.h"
#include "engine/keys/key_index.h"
#include "engine/sequencer/job.h"

namespace hotledger {

// The earlier entries that bear on one request.
struct Precedents {
  void Reset() {
    first.Reset();
    original.Reset();
    last_sequel.Reset();
    steps.clear();
    stored_grants.clear();
  }
  size_t bytes() const;

  OwnedEntry first;        // The entry that has its key or, for an `open`, that opened its account.
  OwnedEntry original;     // The entry that it refers back to,
  OwnedEntry last_sequel;  // and the latest sequel of that one or, for a lookup, of `first`.
  std::vector<OwnedEntry> steps;           // If `first` is an atomic group.
  std::vector<ClosedGrant> stored_grants;  // See Original.
};

inline auto HasKey(std::string_view key) {
  return [key](const Entry& entry) { return KeyOf(entry) == key; };
}

// Replaces `last` with the latest sequel (expiry or refund) of the entry at `original`, if `find`
// knows a later one. `find(hash, wanted, into)` returns whether it has kept such an entry in
// `into`. `likely` is the number to try first.
template <class Find>
absl::Status FindLastSequel(const Hasher& hasher, Seq original, int64_t known, int64_t likely,
                            OwnedEntry& last, OwnedEntry& scratch, Find find) {
  const auto take = [&](int64_t number) -> absl::StatusOr<bool> {
    const auto wanted = [&](const Entry& entry) {
      return entry.original == original && entry.sequel == number;
    };
    ASSIGN_OR_RETURN(const bool found, find(hasher.OfSequel(original, number), wanted, scratch));
    if (found) std::swap(last, scratch);
    return found;
  };
  if (likely > known) {
    ASSIGN_OR_RETURN(const bool found, take(likely));
    if (found) known = likely;
  }
  // Sequels are numbered without gaps, so double the step until one is missing, and then bisect.
  int64_t present = known;
  for (int64_t missing = 0; missing != present + 1;) {
    const int64_t guess = missing == 0 ? 2 * present - known + 1 : (present + missing) / 2;
    ASSIGN_OR_RETURN(const bool found, take(guess));
    (found ? present : missing) = guess;
  }
  return absl::OkStatus();
}

// The numbers of the latest refunds of some entries that have had many, which spares a search.
class SequelHints {
 public:
  void Note(const Entry& entry) {
    if (entry.sequel > 2) hints_[PlaceOf(entry.original)] = {entry.original, entry.sequel};
  }
  int64_t For(Seq original) const {
    const auto [seq, sequel] = hints_[PlaceOf(original)];
    return seq == original ? sequel : 0;
  }

 private:
  size_t PlaceOf(Seq seq) const { return static_cast<size_t>(seq) % hints_.size(); }

  std::array<std::pair<Seq, int64_t>, 1021> hints_{};
};

// Only the thread that applies commands may call this class.
class Fetcher {
 public:
  Fetcher(const Books& books, KeyIndex& keys, const Hasher& hasher, const Journal& journal,
          RecordStore& records, const Tuning& tuning);

  // Fetches for the next requests of `jobs`. It stops after a group's worth of them, or sooner if
  // their entries take much memory or many reads of the disk. `wall` is the time that a `set_clock`
  // would accept.
  absl::Status Fetch(std::span<const std::shared_ptr<Job>> jobs, Time wall);

  // The remaining methods describe the last Fetch. This is how many requests it covered.
  size_t request_count() const { return request_count_; }
  // Whether it stopped sooner.
  bool stopped_early() const { return stopped_early_; }
  // The last entry that it could see.
  Seq last_seq() const { return last_seq_; }
  // Of those up to this one, only kept entries and open holds are left.
  Seq base_seq() const { return base_seq_; }

  // Null if nothing was found for `request`. Requests must be asked about in their order, and each
  // group's steps right after it.
  const Precedents* Take(const Request& request) {
    if (next_taken_ == size_ || items_[next_taken_].request != &request) return nullptr;
    taken_disk_reads_ += items_[next_taken_].disk_reads;
    return &items_[next_taken_++].precedents;
  }

  // The disk reads that were made for all that Take has ever returned.
  size_t taken_disk_reads() const { return taken_disk_reads_; }

  // If there was a `set_clock`: the time of the last entry that is not beyond `wall`.
  Time last_true_time() const { return last_true_time_; }

  SequelHints& hints() { return hints_; }

 private:
  struct Item {
    const Request* request = nullptr;
    size_t place = 0;         // The request's index in the group.
    bool sealed = false;      // One of its keys may be in the on-disk part of the key index.
    bool key_is_new = false;  // It is listed only for the entry that it refers back to.
    size_t disk_reads = 0;
    Precedents precedents;
  };

  // One thread's scratch space.
  struct alignas(64) Worker {
    JournalCursor cursor;
    KeySearch search{};
    OwnedEntry scratch{};
    absl::Status status{};
  };

  size_t ListItems(std::span<const std::shared_ptr<Job>> jobs, const KeyIndex::View& keys);
  bool MayHavePrecedents(Request& request, const KeyIndex::View& keys, bool& sealed,
                         bool& key_is_new);
  bool MayGoOn(size_t item) const;
  void FetchSideBySide(const KeyIndex::View& keys);
  void FetchItems(const KeyIndex::View& keys, Worker& worker);
  template <class T>
  absl::Status FetchFor(const T& command, Item& item, const KeyIndex::View& keys, Worker& worker);
  template <class Find>
  absl::Status FetchFate(const Entry& entry, Precedents& found, const KeyIndex::View& keys,
                         Worker& worker, const Find& find);
  absl::Status FindLastTrueTime(Time wall, const Snapshot* base);

  const Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  const Journal& journal_;
  RecordStore& records_;
  const size_t group_commands_;
  const size_t max_disk_reads_;
  const size_t max_bytes_;
  const size_t cached_threads_;  // How many read at once from the page cache.

  std::vector<Item> items_;  // The first `size_` are in use. The others keep their memory.
  size_t size_ = 0;
  size_t request_count_ = 0;
  Seq last_seq_ = 0;
  Seq base_seq_ = 0;
  bool sets_clock_ = false;
  bool stopped_early_ = false;
  bool reads_are_cached_ = false;
  SequelHints hints_;
  Time last_true_time_{};
  size_t next_taken_ = 0;
  size_t taken_disk_reads_ = 0;

  // Every thread changes these, so they have a cache line to themselves.
  alignas(64) std::atomic<size_t> next_fetched_ = 0;
  std::atomic<size_t> fetched_bytes_ = 0;
  std::atomic<size_t> disk_reads_ = 0;
  alignas(64) std::vector<Worker> workers_;
  ThreadPool pool_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_FETCHER_H_
