#ifndef ENGINE_TUNING_H_
#define ENGINE_TUNING_H_

#include <cstddef>
#include <cstdint>

namespace hotledger {

// The engine's sizes. They change speed and memory, never a result, so tests shrink them until the
// rare paths run all the time.
struct Tuning {
  int shards = 1;
  size_t fan_out_commands = 512;  // A shorter run isn't worth waking the shard loops.
  size_t read_threads = 8;        // That fetch old entries for a group, its own included.

  size_t group_commands = 1024;  // A group ends at this many commands or expiries,
  size_t group_bytes = 1 << 20;  // or once its entries fill this much.
  size_t journal_tail_bytes = 32 << 20;

  int64_t key_table_size = 1 << 21;  // Keys, or entries, until the recent keys are sealed.
  int64_t key_page_size = 96;        // The most that a sealed page holds on average.
  int64_t key_step_size = 1 << 20;   // Keys that one step of a merge or regrowth handles.
  int key_hash_bits = 48;            // Fixed for the life of a ledger.

  int64_t checkpoint_entries = 1 << 21;  // The least between two; more accounts stretch it.
  size_t replay_bytes = 512 << 20;       // Or this much journal, which seals the keys too.
  int64_t close_entries = 1 << 13;       // A clean stop leaves no more than this to be replayed.
  size_t checkpoint_step_pages = 32;     // Account pages copied at a time, between two groups.
  int64_t anchor_versions = 128;         // An account's history has a way in this often: 2^n.
};

}  // namespace hotledger

#endif  // ENGINE_TUNING_H_
