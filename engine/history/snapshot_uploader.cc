#include "engine/history/snapshot_uploader.h"

#include <algorithm>
#include <utility>

#include "engine/base/check.h"
#include "engine/history/snapshot.h"

namespace hotledger {

absl::StatusOr<bool> SnapshotUploader::Step(Seq first, Seq last) {
  const auto list_next = [&] {
    return ListTables(local_, kSnapshotFolder, std::max(first, done_seq_ + 1), 1);
  };
  ASSIGN_OR_RETURN(const std::vector<ObjectInfo> next, list_next());
  if (next.empty() || SeqsOf(next.front()).last_seq > last) return false;
  const absl::StatusOr<bool> done = Upload(next.front());
  if (absl::IsNotFound(done.status())) {
    // The node has deleted the snapshot, unless it is one of its kept tables that is missing.
    ASSIGN_OR_RETURN(const std::vector<ObjectInfo> still, list_next());
    if (still != next) return true;
  }
  RETURN_IF_ERROR(done.status());
  if (*done) done_seq_ = SeqsOf(next.front()).last_seq;
  return true;
}

absl::StatusOr<bool> SnapshotUploader::Upload(const ObjectInfo& snapshot) {
  const Seq seq = SeqsOf(snapshot).last_seq;
  ASSIGN_OR_RETURN(const auto there, ListTables(archive_, kSnapshotFolder, seq, 1));
  if (!there.empty() && SeqsOf(there.front()).last_seq == seq) return true;

  ASSIGN_OR_RETURN(const auto opened, Snapshot::Open(local_, snapshot));
  std::set<std::string> needed;
  for (const ObjectInfo& kept : opened->header().kept) {
    needed.insert(kept.name);
    if (kept_.contains(kept.name)) continue;
    const std::string_view before(kept.name.data(), kept.name.size() - 1);
    ASSIGN_OR_RETURN(const std::vector<ObjectInfo> listed, archive_.List(kKeptFolder, before, 1));
    const bool missing = listed.empty() || listed.front() != kept;
    if (missing) RETURN_IF_ERROR(CopyTable(local_, kept, archive_));
    kept_.insert(kept.name);
    if (missing) return false;
  }
  RETURN_IF_ERROR(CopyTable(local_, snapshot, archive_));
  kept_ = std::move(needed);
  return true;
}

}  // namespace hotledger
