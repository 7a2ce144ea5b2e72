#include "storage/cluster/leader_link.h"

#include <fmt/core.h>

#include "engine/history/archive_check.h"
#include "storage/backup/history_source.h"
#include "storage/backup/node_objects.h"
#include "storage/folder.h"

namespace hotledger {
namespace {

// Deletes what an interrupted CopyBase left in a store that is still empty.
absl::Status DeleteSnapshots(ObjectStore& local) {
  for (const std::string_view folder : {kSnapshotFolder, kKeptFolder}) {
    ASSIGN_OR_RETURN(const std::vector<ObjectInfo> tables, ListTables(local, folder));
    for (const ObjectInfo& table : tables) RETURN_IF_ERROR(local.Delete(table.name));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::string> LeaderLink::Fetch(const ClusterHead& leader, Seq from) {
  if (leader_ == nullptr || term_ != leader.term) {
    ASSIGN_OR_RETURN(leader_, connect_(leader));
    term_ = leader.term;
  }
  absl::StatusOr<std::string> blocks = FetchConnected(leader, from);
  if (!blocks.ok() && !IsNeedsSnapshot(blocks.status())) leader_ = nullptr;
  return blocks;
}

absl::StatusOr<std::string> LeaderLink::FetchConnected(const ClusterHead& leader, Seq from) {
  ASSIGN_OR_RETURN(const Seq base_seq, NodeObjects(*leader_, leader.format).BaseSeq());
  if (from <= base_seq) return NeedsSnapshot(from);
  ASSIGN_OR_RETURN(const auto piece, FetchPiece(*leader_, Blocks{from}));
  return piece->blocks;
}

absl::StatusOr<Seq> LeaderLink::CopyBase(Store& store) {
  NodeObjects objects(*leader_, kFormatVersion);
  ASSIGN_OR_RETURN(const Seq seq, objects.BaseSeq());
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::FirstFrom(objects, seq));
  if (snapshot == nullptr) return absl::NotFoundError("the leader has no snapshot");
  RETURN_IF_ERROR(CopySnapshot(objects, snapshot->object(), store.history().local()));
  RETURN_IF_ERROR(store.history().InstallBase(BaseOf(*snapshot)));
  return snapshot->seq();
}

absl::StatusOr<Member> JoinWithSnapshot(const std::filesystem::path& folder, SharedLog& log,
                                        const StoreOptions& options, LeaderLink& leader,
                                        const std::function<void(const std::string&)>& tell) {
  const FetchBlocks fetch = [&](const ClusterHead& head, Seq from) {
    return leader.Fetch(head, from);
  };
  StoreOptions again = options;
  again.on_create = nullptr;
  ASSIGN_OR_RETURN(Member member, JoinCluster(folder, log, options));
  for (int attempt = 1;; ++attempt) {
    ASSIGN_OR_RETURN(const Seq had, HeadSeq(member.store->history()));
    if (had == 0) RETURN_IF_ERROR(DeleteSnapshots(member.store->history().local()));
    // Any other failure is the Replica's to report.
    const absl::Status missing = ReadMissing(log, member.membership, had, fetch).status();
    if (!IsNeedsSnapshot(missing)) return member;
    if (had > 0) tell(std::string(missing.message()));

    // Even a store without entries may have derived state, which a base must not meet.
    member.store = nullptr;
    RETURN_IF_ERROR(std::exchange(member.folder, nullptr)->Unpublish());
    ASSIGN_OR_RETURN(member, JoinCluster(folder, log, again));
    const absl::StatusOr<Seq> base_seq = leader.CopyBase(*member.store);
    if (base_seq.ok()) {
      tell(fmt::format("starting from the leader's snapshot at entry {}", *base_seq));
      return member;
    }
    // The leader may have failed, or moved its base on and deleted that snapshot.
    constexpr int kAttempts = 5;
    const std::string problem =
        "can't copy the leader's snapshot: " + std::string(base_seq.status().message());
    if (attempt == kAttempts) return absl::UnavailableError(problem);
    tell(problem);
  }
}

}  // namespace hotledger
