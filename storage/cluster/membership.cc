#include "storage/cluster/membership.h"

#include <fmt/core.h>

#include <utility>

#include "engine/base/random_word.h"
#include "engine/history/tiered_journal.h"
#include "engine/journal/journal.h"
#include "storage/folder.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

namespace fs = std::filesystem;

Label LabelOf(Membership& membership) {
  return {"cluster", {{"cluster", &membership.cluster}, {"node", &membership.node}}};
}

absl::StatusOr<Membership> ReadMembership(const fs::path& folder) {
  Membership membership{.node = RandomWord() | 1};
  if (Exists(folder / kClusterFile)) {
    RETURN_IF_ERROR(LabelOf(membership).Read(*rocksdb::Env::Default(), folder / kClusterFile));
  }
  return membership;
}

absl::Status WriteMembership(const fs::path& folder, Membership membership) {
  rocksdb::Env& env = *rocksdb::Env::Default();
  const std::string unfinished = (folder / kClusterFile).string() + ".new";
  RETURN_IF_ERROR(LabelOf(membership).Write(env, unfinished));
  return Publish(env, unfinished, folder / kClusterFile);
}

ClusterHead FirstHead(const Identity& identity, const JournalHead& end) {
  return {.format = kFormatVersion,
          .cluster = static_cast<int64_t>(RandomWord() | 1),
          .ledger = static_cast<int64_t>(identity.ledger),
          .history = static_cast<int64_t>(identity.history),
          .seq = end.seq,
          .checksum = end.checksum,
          .test_clock = identity.test_clock};
}

// Several new nodes may start at once. The cluster is created first, so that every folder takes
// the identity chosen by the node that won.
absl::StatusOr<std::unique_ptr<Store>> CreateForCluster(const fs::path& folder, SharedLog& log,
                                                        StoreOptions options) {
  ASSIGN_OR_RETURN(SharedLog::View view, log.Read());
  // A node that is starting again from a snapshot has no ledger, but still belongs to its cluster.
  ASSIGN_OR_RETURN(const Membership membership, ReadMembership(folder));
  if (!view.head && membership.cluster == 0) {
    RETURN_IF_ERROR(log.Found(std::nullopt,
                              FirstHead({.ledger = RandomWord(),
                                         .history = RandomWord(),
                                         .test_clock = options.test_clock},
                                        {}),
                              "")
                        .status());
    ASSIGN_OR_RETURN(view, log.Read());
  }
  ASSIGN_OR_RETURN(const ClusterHead head, OwnHead(view, log, membership));
  RETURN_IF_ERROR(CheckTestClock(options.test_clock, head.test_clock,
                                 fmt::format("the cluster \"{}\"", log.name())));
  options.identity = {.ledger = static_cast<uint64_t>(head.ledger),
                      .history = static_cast<uint64_t>(head.history),
                      .test_clock = head.test_clock};
  return OpenStore(folder, options);
}

// Founds the cluster from `store`, or checks that `store` can join it. Returns the cluster's head.
absl::StatusOr<ClusterHead> FoundOrEnter(const fs::path& folder, Store& store, SharedLog& log,
                                         const Membership& membership) {
  Journal journal(store, 0);
  RETURN_IF_ERROR(journal.Open());
  const ClusterHead own = FirstHead(store.identity(), journal.head());
  ASSIGN_OR_RETURN(SharedLog::View view, log.Read());
  if (!view.head || view.head->dissolved) {
    ASSIGN_OR_RETURN(const std::optional<std::string> policy, ReadSmallFile(folder / kPolicyFile));
    // Mark the folder first, so that after a crash it can't be served apart from the new cluster.
    RETURN_IF_ERROR(WriteMembership(folder, membership));
    RETURN_IF_ERROR(log.Found(view.head, own, policy.value_or("")).status());
    ASSIGN_OR_RETURN(view, log.Read());
  }
  ASSIGN_OR_RETURN(ClusterHead head, OwnHead(view, log, membership));
  if (head.ledger == own.ledger && head.history == own.history && own.seq <= head.seq) return head;
  return absl::FailedPreconditionError(fmt::format(
      "{} holds {} than the cluster \"{}\"; join with an empty folder, or name another cluster",
      WithReadablePaths(folder.string()),
      head.ledger != own.ledger ? "another ledger" : "another history", log.name()));
}

}  // namespace

absl::StatusOr<Member> JoinCluster(const fs::path& folder, SharedLog& log, StoreOptions options) {
  Member member;
  options.access = StoreAccess::kWrite;  // A node that can't write can't follow the log.
  options.on_lock = [&](const std::shared_ptr<const Folder>& locked) {
    member.folder = locked;
    return absl::OkStatus();
  };
  absl::StatusOr<std::unique_ptr<Store>> store =
      OpenStore(folder, {.test_clock = options.test_clock, .on_lock = options.on_lock});
  if (absl::IsNotFound(store.status()) && options.create && member.folder == nullptr)
    store = CreateForCluster(folder, log, std::move(options));
  ASSIGN_OR_RETURN(member.store, std::move(store));
  member.store->history().SetLeading(false);
  const fs::path& locked = member.folder->path();
  ASSIGN_OR_RETURN(member.membership, ReadMembership(locked));
  if (member.membership.cluster == 0) {
    ASSIGN_OR_RETURN(const ClusterHead head,
                     FoundOrEnter(locked, *member.store, log, member.membership));
    member.membership.cluster = static_cast<uint64_t>(head.cluster);
    RETURN_IF_ERROR(WriteMembership(locked, member.membership));
  }
  return member;
}

absl::StatusOr<ClusterHead> OwnHead(const SharedLog::View& view, const SharedLog& log,
                                    const Membership& membership) {
  const auto refuse = [&](std::string_view why) {
    return absl::FailedPreconditionError(fmt::format("the cluster \"{}\" {}", log.name(), why));
  };
  if (!view.head) {
    return refuse(
        "is not in this etcd, though this folder belongs to one; check --etcd and --cluster. If "
        "etcd has "
        "lost its data, see `hotledger dissolve --help`");
  }
  if (membership.cluster != 0 && membership.cluster != static_cast<uint64_t>(view.head->cluster)) {
    return refuse("is not the one that this folder belongs to; check --etcd and --cluster");
  }
  if (view.head->dissolved) {
    return refuse("was dissolved; only the folder that took over its ledger can found it again");
  }
  return *view.head;
}

absl::Status ForgetCluster(const fs::path& folder) {
  RETURN_IF_ERROR(RemoveAll(folder / kClusterFile));
  return SyncFolder(*rocksdb::Env::Default(), folder);
}

absl::Status AbandonCluster(const fs::path& folder, const StoreOptions& options) {
  ASSIGN_OR_RETURN(const std::shared_ptr<Folder> opened, Folder::Open(folder, options));
  RETURN_IF_ERROR(opened->StartNewHistory());
  return ForgetCluster(opened->path());
}

}  // namespace hotledger
