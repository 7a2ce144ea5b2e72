// The shard loops: each is the only writer of the accounts whose names hash to it.

#ifndef ENGINE_SEQUENCER_SHARDS_H_
#define ENGINE_SEQUENCER_SHARDS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "engine/base/thread_pool.h"
#include "engine/books/books.h"
#include "engine/books/rules.h"
#include "engine/journal/journal.h"
#include "engine/queries/receipt.h"
#include "engine/tuning.h"

namespace hotledger {

// The commands that touch one account and nothing shared, so that shards can run them side by side.
template <class T>
concept ShardLocal = OneOf<T, Credit, Deduct, Balance>;

// What the sequencer gives each new entry.
struct Stamp {
  void PutOn(Entry& entry, std::string_view command) const {
    entry.seq = seq;
    entry.time = time;
    entry.author = author;
    entry.command = command;
  }

  Seq seq = 0;
  Time time;
  const Author& author;
};

// Runs commands, on one thread at a time.
class Shard {
 public:
  Shard(Books& books, size_t number) : books_(books), number_(number) {}

  // Decides a write, appends its entry and its reply, and posts it.
  template <class T>
  const Entry& Write(const T& command, std::string_view bytes, const Stamp& stamp,
                     const Context& context, std::string& entries, std::string* replies) {
    stamp.PutOn(entry_, bytes);
    Decide(command, context, entry_);
    const size_t start = entries.size();
    AppendEntry(entries, entry_);
    if (replies != nullptr) AppendReceipt(*replies, entry_, books_.accounts());
    books_.Post(entry_, number_, {entries.data() + start, entries.size() - start});
    return entry_;
  }

  void ReadBalance(std::string_view account, Time now, std::string& replies);

 private:
  Books& books_;
  size_t number_;
  Entry entry_;
  Reply reply_;
};

// Collects a run of ShardLocal commands whose keys have been checked and whose seqs are given out,
// and spreads it over the loops. Results are stitched back in order, so the number of shards never
// shows. Only the sequencer may call this class.
class Shards {
 public:
  Shards(Books& books, Journal& journal, const Tuning& tuning);

  bool several() const { return loops_.size() > 1; }

  // The shard for commands that can't run side by side with others. Only the sequencer may use it,
  // after Finish.
  Shard& serial() { return loops_.front().shard; }

  // The seq of the latest write, counting those that wait here.
  Seq last_seq() const { return journal_.head().seq + waiting_writes_; }

  // `author` and `replies` must stay in place until Finish.
  void Add(std::string_view command, uint64_t account_hash, const Author& author,
           std::string& replies) {
    const bool writes = OpOf(command) != kOp<Balance>;
    waiting_writes_ += static_cast<Seq>(writes);
    const auto number = static_cast<uint32_t>((account_hash & 0xFFFFFFFF) * loops_.size() >> 32);
    loops_[number].tasks.push_back({command, writes ? last_seq() : 0, &author});
    loops_[number].hashes.push_back(account_hash);
    order_.push_back({&replies, writes ? &author : nullptr, number});
  }

  // Runs all that waits, at `time`.
  void Finish(Time time) {
    if (!order_.empty()) RunWaiting(time);
  }

 private:
  struct Task {
    std::string_view command;
    Seq seq;  // 0 for a read.
    const Author* author;
  };
  struct Place {
    std::string* replies;
    const Author* author;  // Null for a read.
    uint32_t loop;
  };
  struct alignas(64) Loop {
    Loop(Books& books, size_t number) : shard(books, number) {}

    Shard shard;
    std::vector<Task> tasks;
    std::vector<uint64_t> hashes;
    std::string entries;
    std::string replies;
    std::string_view unstitched_entries;
    std::string_view unstitched_replies;
  };

  void RunWaiting(Time time);
  void RunTasks(Loop& loop);

  const Books& books_;
  Journal& journal_;
  const size_t fan_out_commands_;
  std::vector<Loop> loops_;
  std::vector<Place> order_;
  Seq waiting_writes_ = 0;
  Time time_{};
  ThreadPool pool_;  // The first loop runs on the sequencer's thread.
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_SHARDS_H_
