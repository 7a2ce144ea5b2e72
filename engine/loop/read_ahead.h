// Fetches the entries of old keys before their commands' turn, on several threads. Each takes two
// or more reads of the disk, which the sequencer would otherwise wait for one after another.

#ifndef ENGINE_LOOP_READ_AHEAD_H_
#define ENGINE_LOOP_READ_AHEAD_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/journal/journal.h"
#include "engine/keys/key_index.h"
#include "engine/loop/crew.h"
#include "engine/loop/job.h"

namespace hotledger {

// Only a cache: what it lacks, or fails to read, is looked up in the usual way.
class ReadAhead {
 public:
  ReadAhead(const KeyIndex& keys, const Journal& journal, size_t threads)
      : keys_(keys), journal_(journal), crew_(threads) {}

  // Replaces what it has with what the next requests of `jobs` may need.
  void Fetch(std::span<const std::shared_ptr<Job>> jobs);
  void Clear();

  // Gives an entry that has `hash`, if it has one. `entry.command` is valid until the next change.
  bool Get(KeyHash hash, Entry& entry) const;

 private:
  struct Fetched {
    KeyHash hash = 0;
    Seq seq = 0;  // 0 if nothing was found.
    Time time{};
    std::string record{};
  };

  void Want(KeyHash hash);

  const KeyIndex& keys_;
  const Journal& journal_;
  Crew crew_;
  std::vector<Fetched> fetched_;
  absl::flat_hash_map<KeyHash, size_t> places_;
};

}  // namespace hotledger

#endif  // ENGINE_LOOP_READ_AHEAD_H_
