#include "engine/history/archive_extent.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "engine/base/check.h"

namespace hotledger {
namespace {

constexpr size_t kListedAtOnce = 1000;

// Moves `end` on to the end of `table`, if no seq lies between them.
void Extend(Seq& end, const ObjectInfo& table) {
  const TableName seqs = SeqsOf(table);
  if (seqs.first_seq <= end + 1) end = std::max(end, seqs.last_seq);
}

absl::Status SurveyOnce(ObjectStore& store, ArchiveExtent& extent) {
  // The tail is listed first, because an object leaves it only after a segment has taken its place.
  ASSIGN_OR_RETURN(std::vector<ObjectInfo> tail, ListTables(store, kTailFolder));
  ASSIGN_OR_RETURN(std::vector<ObjectInfo> page,
                   ListTables(store, kSegmentFolder, extent.segments_end, kListedAtOnce));
  const bool resumes = extent.segments_end > extent.start_seq && !page.empty() &&
                       SeqsOf(page.front()).last_seq == extent.segments_end;
  if (!resumes) {
    if (extent.segments_end > 0) {
      ASSIGN_OR_RETURN(page, ListTables(store, kSegmentFolder, 0, kListedAtOnce));
    }
    ASSIGN_OR_RETURN(extent.start_seq, ArchiveStart(store));
    extent.segments_end = extent.start_seq;
  }
  extent.end_seq = extent.furthest_seq = extent.segments_end;
  extent.last_segments.clear();
  extent.tail.clear();
  for (;;) {
    for (const ObjectInfo& segment : page) extent.Add(segment);
    if (page.size() < kListedAtOnce) break;
    ASSIGN_OR_RETURN(
        page, ListTables(store, kSegmentFolder, SeqsOf(page.back()).last_seq, kListedAtOnce));
  }
  for (const ObjectInfo& segment : tail) extent.Add(segment);

  ASSIGN_OR_RETURN(const auto beyond,
                   ListTables(store, kSnapshotFolder, extent.furthest_seq + 1, 1));
  if (!beyond.empty()) extent.furthest_seq = SeqsOf(beyond.front()).last_seq;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Seq> ArchiveStart(ObjectStore& store) {
  Seq start = std::numeric_limits<Seq>::max();
  for (const std::string_view folder : {kTailFolder, kSegmentFolder}) {
    ASSIGN_OR_RETURN(const auto first, ListTables(store, folder, 0, kListedAtOnce));
    for (const ObjectInfo& table : first) start = std::min(start, SeqsOf(table).first_seq - 1);
  }
  if (start == 0) return 0;
  ASSIGN_OR_RETURN(const auto snapshots, ListTables(store, kSnapshotFolder, 0, kListedAtOnce));
  // Without a snapshot just before the first block, the archive's first segments are missing.
  const bool no_blocks = start == std::numeric_limits<Seq>::max();
  for (const ObjectInfo& snapshot : snapshots) {
    if (no_blocks || SeqsOf(snapshot).last_seq == start) return SeqsOf(snapshot).last_seq;
  }
  return 0;
}

absl::Status ArchiveExtent::Survey(ObjectStore& store) {
  // Listings are not atomic, so uploads and merges can show a gap where there is none.
  constexpr int kAttempts = 3;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    ArchiveExtent next = *this;
    RETURN_IF_ERROR(SurveyOnce(store, next));
    *this = std::move(next);
    if (end_seq == furthest_seq) break;
  }
  return absl::OkStatus();
}

void ArchiveExtent::Add(const ObjectInfo& segment) {
  constexpr size_t kLastSegments = 16;
  furthest_seq = std::max(furthest_seq, SeqsOf(segment).last_seq);
  if (segment.name.starts_with(kTailFolder)) {
    const auto place = std::partition_point(tail.begin(), tail.end(), [&](const ObjectInfo& other) {
      return other.name < segment.name;
    });
    if (place == tail.end() || place->name != segment.name) tail.insert(place, segment);
  } else {
    Extend(segments_end, segment);
    last_segments.push_back(segment);
    if (last_segments.size() > kLastSegments) last_segments.pop_front();
  }
  Extend(end_seq, segment);
}

absl::Status ArchiveExtent::CheckWhole(const ObjectStore& store) const {
  if (end_seq == furthest_seq) return absl::OkStatus();
  return store.Damage(kSegmentFolder,
                      fmt::format("is missing the segment that holds seq {}", end_seq + 1));
}

}  // namespace hotledger
