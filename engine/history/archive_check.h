// Decides whether an archive holds a node's history, and how much of it.

#ifndef ENGINE_HISTORY_ARCHIVE_CHECK_H_
#define ENGINE_HISTORY_ARCHIVE_CHECK_H_

#include <algorithm>
#include <set>
#include <string>

#include "engine/history/archive_extent.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {

// The last seq of the journal, or 0.
absl::StatusOr<Seq> HeadSeq(JournalStore& journal);

// The error, of code kFailedPrecondition, for an archive that can't be this node's.
absl::Status ForeignArchive(const ObjectStore& archive, std::string_view why);

// Not thread-safe. It remembers what it has checked, so that a later run is cheap.
class ArchiveCheck {
 public:
  ArchiveCheck(TieredJournal& journal, ObjectStore& archive)
      : journal_(journal), archive_(archive) {}

  // See TieredJournal::CheckArchive. It passes an archive with a gap that the node can fill.
  absl::Status Run(bool may_lag);

  // These take note of what the node has done itself since the last run.
  void NoteUpload(const ObjectInfo& segment);
  void NoteDeletion(const ObjectInfo& segment) { std::erase(extent_.tail, ObjectInfo(segment)); }

  // These hold after a run that passed.
  const ArchiveExtent& extent() const { return extent_; }
  bool has_current_label() const { return label_format_ == kFormatVersion; }
  Seq archived_seq() const { return std::min(extent_.end_seq, compared_seq_); }

 private:
  absl::Status CheckLabel();
  absl::Status CompareLatest(Seq head);
  absl::Status CompareSegment(const ObjectInfo& object, Seq head);
  absl::Status CompareBlock(Seq seq, uint64_t checksum, const ObjectInfo& object);

  TieredJournal& journal_;
  ObjectStore& archive_;

  int label_format_ = 0;  // 0 until a label has been seen.
  ArchiveExtent extent_;
  std::set<std::string> compared_;  // Those of the latest objects that are on the node's chain.
  Seq compared_seq_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_CHECK_H_
