// The first half of applying a group: it reads every earlier entry that the group's commands need.
// The books are not locked meanwhile, and the sequencer then decides without touching the disk.

#ifndef ENGINE_SEQUENCER_FETCHER_H_
#define ENGINE_SEQUENCER_FETCHER_H_

#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "engine/base/thread_pool.h"
#include "engine/books/books.h"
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
  }

  OwnedEntry first;        // The entry that has its key or, for an `open`, that opened its account.
  OwnedEntry original;     // The entry that it refers back to,
  OwnedEntry last_sequel;  // and that one's expiry or latest refund.
};

inline auto HasKey(std::string_view key) {
  return [key](const Entry& entry) {
    return IsKeyedWrite(entry.op()) && LabelsOf(entry.command).key == key;
  };
}

// Replaces `last` with the latest sequel (expiry or refund) of the entry at `original`, if `find`
// knows a later one. `find(hash, wanted, into)` returns whether it has kept such an entry in
// `into`.
template <class Find>
absl::Status FindLastSequel(const Hasher& hasher, Seq original, int64_t known, OwnedEntry& last,
                            OwnedEntry& scratch, Find find) {
  // Sequels are numbered without gaps, so double the step until one is missing, and then bisect.
  int64_t present = known;
  for (int64_t missing = 0; missing != present + 1;) {
    const int64_t guess = missing == 0 ? 2 * present - known + 1 : (present + missing) / 2;
    const auto wanted = [&](const Entry& entry) {
      return entry.original == original && entry.sequel == guess;
    };
    ASSIGN_OR_RETURN(const bool found, find(hasher.OfSequel(original, guess), wanted, scratch));
    if (found) std::swap(last, scratch);
    (found ? present : missing) = guess;
  }
  return absl::OkStatus();
}

// Only the thread that applies commands may call this class.
class Fetcher {
 public:
  Fetcher(const Books& books, KeyIndex& keys, const Hasher& hasher, const Journal& journal,
          const Tuning& tuning);

  // Fetches for the next requests of `jobs`. It stops after a group's worth of them, or sooner if
  // their entries take much memory. `wall` is the time that a `set_clock` would accept.
  absl::Status Fetch(std::span<const std::shared_ptr<Job>> jobs, Time wall);

  // The remaining methods describe the last Fetch. This is how many requests it covered.
  size_t request_count() const { return request_count_; }
  // The last entry that it could see.
  Seq last_seq() const { return last_seq_; }
  // Of those up to this one, only kept entries and open holds are left.
  Seq base_seq() const { return base_seq_; }

  // Null if nothing was found for `request`. Requests must be asked about in their order.
  const Precedents* Take(const Request& request) {
    if (next_taken_ == size_ || items_[next_taken_].request != &request) return nullptr;
    return &items_[next_taken_++].precedents;
  }

  // If there was a `set_clock`: the time of the last entry that is not beyond `wall`.
  Time last_true_time() const { return last_true_time_; }

 private:
  struct Item {
    const Request* request = nullptr;
    size_t place = 0;  // The request's index in the group.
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
  void FetchItems(const KeyIndex::View& keys, Worker& worker);
  template <class T>
  absl::Status FetchFor(const T& command, Item& item, const KeyIndex::View& keys, Worker& worker);
  absl::Status FindLastTrueTime(Time wall, const Snapshot* base);

  const Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  const Journal& journal_;
  const size_t group_commands_;
  const size_t max_bytes_;

  std::vector<Item> items_;  // The first `size_` are in use. The others keep their memory.
  size_t size_ = 0;
  size_t request_count_ = 0;
  Seq last_seq_ = 0;
  Seq base_seq_ = 0;
  bool sets_clock_ = false;
  Time last_true_time_{};
  size_t next_taken_ = 0;

  std::atomic<size_t> next_fetched_ = 0;
  std::atomic<size_t> fetched_bytes_ = 0;
  std::vector<Worker> workers_;
  ThreadPool pool_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_FETCHER_H_
