// Which seqs an archive or a backup holds, going by the names of its objects.

#ifndef ENGINE_HISTORY_ARCHIVE_EXTENT_H_
#define ENGINE_HISTORY_ARCHIVE_EXTENT_H_

#include <deque>
#include <vector>

#include "engine/history/table.h"

namespace hotledger {

struct ArchiveExtent {
  // Lists the archive, which may be in use. A later call lists only what may have changed.
  absl::Status Survey(ObjectStore& store);

  // Takes note of a segment that has been put in `segments/` or `tail/`.
  void Add(const ObjectInfo& segment);

  bool empty() const { return furthest_seq == 0; }

  // Fails if the archive holds anything after `end_seq`, which means that an object is missing.
  absl::Status CheckWhole(const ObjectStore& store) const;

  // The archive holds every block after `start_seq`, up to `end_seq`. Unless `start_seq` is 0, it
  // has a snapshot there.
  Seq start_seq = 0;
  Seq end_seq = 0;
  Seq segments_end = 0;  // What `end_seq` would be without `tail/`.
  Seq furthest_seq = 0;  // The highest seq in any segment or snapshot.

  std::deque<ObjectInfo> last_segments;  // The last few in `segments/`.
  std::vector<ObjectInfo> tail;          // All in `tail/`, in the order of their names.
};

// The seq after which an archive's blocks should start: 0, or that of its first snapshot.
absl::StatusOr<Seq> ArchiveStart(ObjectStore& store);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_EXTENT_H_
