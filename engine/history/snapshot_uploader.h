// Copies a node's snapshots to its archive, each after the kept tables that it needs.

#ifndef ENGINE_HISTORY_SNAPSHOT_UPLOADER_H_
#define ENGINE_HISTORY_SNAPSHOT_UPLOADER_H_

#include <set>
#include <string>

#include "engine/history/table.h"

namespace hotledger {

// Each call uploads at most one object. Not thread-safe.
class SnapshotUploader {
 public:
  SnapshotUploader(ObjectStore& local, ObjectStore& archive) : local_(local), archive_(archive) {}

  // Works on the oldest snapshot from `first` to `last` that the archive lacks. It returns false if
  // there is none.
  absl::StatusOr<bool> Step(Seq first, Seq last);

  // Works on `snapshot`, and returns whether the archive now has one at its seq. It fails with
  // kNotFound if the node has deleted it.
  absl::StatusOr<bool> Upload(const ObjectInfo& snapshot);

 private:
  ObjectStore& local_;
  ObjectStore& archive_;
  Seq done_seq_ = 0;
  std::set<std::string> kept_;  // The archive has these, which the latest snapshot needs.
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_SNAPSHOT_UPLOADER_H_
