// Fetches the entries of old keys before their commands' turn, on several threads. Each takes two
// or more reads of the disk, which the sequencer would otherwise wait for one after another.

#ifndef ENGINE_SEQUENCER_READ_AHEAD_H_
#define ENGINE_SEQUENCER_READ_AHEAD_H_

#include <atomic>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/base/thread_pool.h"
#include "engine/journal/journal.h"
#include "engine/keys/key_index.h"
#include "engine/sequencer/job.h"

namespace hotledger {

// Only a cache: what it lacks, or fails to read, is looked up in the usual way. For the sequencer,
// which must Stop it before it lets go of the engine's lock.
class ReadAhead {
 public:
  ReadAhead(const KeyIndex& keys, const Journal& journal, size_t threads);

  bool started() const { return started_; }

  // Starts to fetch what the next `requests` of `jobs` may need.
  void Start(std::span<const std::shared_ptr<Job>> jobs, size_t requests);

  // Gives an entry that has `hash`, if it finds one. `entry.command` is valid until Stop.
  bool Get(KeyHash hash, Entry& entry);

  void Stop();

 private:
  struct Fetched {
    KeyHash hash = 0;
    std::atomic<bool> done = false;
    Seq seq = 0;  // 0 if nothing was found.
    Time time{};
    std::string record{};
  };
  struct Fetcher {
    JournalCursor cursor;
    KeySearch search{};
  };

  void Want(KeyHash hash);
  bool FetchNext(Fetcher& fetcher);

  const KeyIndex& keys_;
  std::vector<Fetcher> fetchers_;  // One for each thread.
  std::vector<Fetched> fetched_;   // In the order in which they will be needed.
  absl::flat_hash_map<KeyHash, size_t> places_;
  size_t wanted_ = 0;
  std::atomic<size_t> next_ = 0;
  bool started_ = false;
  ThreadPool pool_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_READ_AHEAD_H_
