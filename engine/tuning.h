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
  // Threads that fetch a group's old entries, counting the applying thread.
  size_t read_threads = 8;

  size_t group_commands = 1024;  // A group ends at this many commands or expiries,
  size_t group_bytes = 1 << 20;  // or once its entries fill this much.
  // It also ends once it has cost this much, in accounts, legs and grants that it has touched, or
  // once this many of its commands have had to read the disk. Its last caller then waits for the
  // others.
  size_t group_cost = 4096;
  size_t group_disk_reads = 128;
  size_t journal_tail_bytes = 32 << 20;

  int64_t key_table_size = 1 << 21;  // The recent keys go to disk after this many keys or entries.
  int64_t key_page_size = 48;        // The most keys that a page on disk holds on average.
  int64_t key_step_size = 1 << 20;   // Keys that one step of a merge or regrowth handles.
  int key_hash_bits = 48;            // Fixed for the life of a ledger.

  // The fewest entries between two checkpoints. More accounts stretch the interval.
  int64_t checkpoint_entries = 1 << 21;
  // This much journal also brings a checkpoint, and sends the recent keys to disk.
  size_t replay_bytes = 512 << 20;
  int64_t close_entries = 1 << 13;   // A clean stop leaves no more than this to be replayed.
  size_t checkpoint_copy_pages = 8;  // Account pages copied at a time, between two groups.
  int checkpoint_step_copies = 4;    // That many such copies are stored together.
  size_t closings_batch = 1 << 16;   // Closed grants that are stored together, between checkpoints.
  // An account gets an Anchor once in this many versions. It must be a power of two.
  int64_t anchor_versions = 128;

  size_t entry_cache_bytes = 64 << 20;  // For the entries that statements have read.
  // `sums` counts this many groups at once. With more, it reads the entries again for the rest.
  size_t sums_groups = 450'000;

  int64_t snapshot_entries =
      1 << 25;  // The most between two snapshots, unless there are many accounts.
  int64_t snapshot_step_entries =
      1 << 18;  // The entries or accounts that one step of making one handles.
};

}  // namespace hotledger

#endif  // ENGINE_TUNING_H_
