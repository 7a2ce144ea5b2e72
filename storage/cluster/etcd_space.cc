#include "storage/cluster/etcd_space.h"

#include "engine/base/check.h"

namespace hotledger {
namespace {

constexpr std::chrono::minutes kCompactionExpectedEvery{10};

}  // namespace

absl::StatusOr<EtcdSpace::Reading> EtcdSpace::Reclaim(const SharedLog::View& view,
                                                      Clock::time_point now) {
  bool compacted = true;
  if (const absl::Status status = log_.etcd().Compact(view.revision); !status.ok()) {
    if (!absl::IsPermissionDenied(status)) return status;
    ASSIGN_OR_RETURN(compacted, log_.IsCompacted(watched_revision_));
  }
  if (compacted) {
    watched_revision_ = view.revision;
    compaction_due_ = now + kCompactionExpectedEvery;
  }
  Reading reading{.compaction_overdue = now >= compaction_due_};

  const absl::StatusOr<Etcd::MemberStatus> member = log_.etcd().Inspect();
  if (absl::IsPermissionDenied(member.status())) return reading;
  RETURN_IF_ERROR(member.status());
  reading.used_bytes = member->used_bytes;
  // The quota applies to the size of etcd's file, so a quarter is left for fragmentation, and for
  // the heartbeats that go on while writes are refused.
  if (member->quota_bytes > 0 && view.head) {
    reading.append_limit = view.head->bytes + member->quota_bytes / 4 * 3 - member->used_bytes;
  }
  return reading;
}

}  // namespace hotledger
