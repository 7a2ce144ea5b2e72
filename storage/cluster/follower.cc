#include "storage/cluster/follower.h"
#include "storage/cluster/append_codec.h"

#include <fmt/core.h>

#include <utility>

namespace hotledger {
namespace {

// Returns `records` without the blocks that end at or before `seq`. The result is empty if there
// would be a gap between `seq` and the first block that is left.
std::string_view BlocksAfter(std::string_view records, Seq seq) {
  for (Reader rest(records); !rest.empty(); records = rest.rest()) {
    const std::string_view block = rest.Record();
    if (block.size() <= sizeof(BlockHeader)) break;  // Pipeline::Follow reports the damage.
    if (HeaderOf(block).first_seq > seq + 1) return {};
    if (LastSeqOf(block) > seq) break;
  }
  return records;
}

// A standby answers no reads while it posts blocks, so one step takes about this many bytes of
// them.
constexpr size_t kFollowBytes = size_t{8} << 20;

constexpr const char* kNeedsSnapshotPayload = "hotledger/needs-snapshot";

}  // namespace

absl::Status NeedsSnapshot(Seq next) {
  absl::Status status = absl::FailedPreconditionError(
      fmt::format("this node needs entry {}, which the leader no longer keeps, so it starts again "
                  "from the leader's snapshot",
                  next));
  status.SetPayload(kNeedsSnapshotPayload, absl::Cord());
  return status;
}

bool IsNeedsSnapshot(const absl::Status& status) {
  return status.GetPayload(kNeedsSnapshotPayload).has_value();
}

absl::StatusOr<Progress> ReadMissing(SharedLog& log, const Membership& membership, Seq had,
                                     const FetchBlocks& fetch) {
  ASSIGN_OR_RETURN(SharedLog::View view, log.Read(had));
  ASSIGN_OR_RETURN(const ClusterHead head, OwnHead(view, log, membership));
  Progress progress{head, std::move(view.policy), view.held_bytes};
  progress.roster = std::move(view.roster);
  if (had > head.seq) {
    return absl::FailedPreconditionError(
        fmt::format("this folder has {} entries, but the cluster \"{}\" only {}, so etcd has lost "
                    "data; stop every "
                    "node, and see `hotledger dissolve --help`",
                    had, log.name(), head.seq));
  }

  std::string records;
  for (const std::string& append : view.appends) {
    if (records.size() < kFollowBytes) RETURN_IF_ERROR(ReadAppend(append, records));
  }
  if (had < head.seq && BlocksAfter(records, had).empty()) {
    absl::StatusOr<std::string> fetched = head.term.empty() || !fetch
                                              ? absl::UnavailableError("no node leads")
                                              : fetch(head, had + 1);
    if (IsNeedsSnapshot(fetched.status())) return fetched.status();
    if (!fetched.ok()) {
      progress.hindrance = absl::UnavailableError(
          fmt::format("entry {} has left etcd, and can't be had from a leader: {}", had + 1,
                      std::string(fetched.status().message())));
    }
    records = std::move(fetched).value_or("");
  }
  records.erase(0, records.size() - BlocksAfter(records, had).size());
  progress.records = std::move(records);
  return progress;
}

absl::Status CheckSameHistory(const SharedLog& log, const JournalHead& own,
                              const ClusterHead& head) {
  if (own.seq != head.seq || own.checksum == head.checksum) return absl::OkStatus();
  return absl::FailedPreconditionError(fmt::format(
      "this folder holds another history than the cluster \"{}\"; join with an empty folder",
      log.name()));
}

absl::StatusOr<Progress> FollowOnce(SharedLog& log, const Membership& membership,
                                    Pipeline& pipeline, const FetchBlocks& fetch) {
  ASSIGN_OR_RETURN(Progress progress, ReadMissing(log, membership, pipeline.head().seq, fetch));
  RETURN_IF_ERROR(pipeline.Follow(progress.records));
  const JournalHead own = pipeline.head();
  RETURN_IF_ERROR(CheckSameHistory(log, own, progress.head));
  // A leader may have sent more than the head that was read.
  progress.lag = std::max<Seq>(0, progress.head.seq - own.seq);
  return progress;
}

}  // namespace hotledger
