// Compacts etcd's history for a cluster's leader, and watches how full etcd is.
//
// Deleting a key frees nothing until etcd's history is compacted. The leader compacts it if it may.
// Newer releases of etcd let only root do so. etcd must then compact by itself, and the leader
// checks that it does. A refused compaction never holds up writes. Only a lack of space does.

#ifndef STORAGE_CLUSTER_ETCD_SPACE_H_
#define STORAGE_CLUSTER_ETCD_SPACE_H_

#include <chrono>
#include <cstdint>
#include <limits>

#include "storage/cluster/shared_log.h"

namespace hotledger {

inline constexpr int64_t kNoAppendLimit = std::numeric_limits<int64_t>::max();

// One thread uses an instance, for the length of one term.
class EtcdSpace {
 public:
  using Clock = std::chrono::steady_clock;

  struct Reading {
    // The value of ClusterHead::bytes at which etcd would be nearly full. Refusing writes from
    // there on ends by itself at the next compaction, whereas the NOSPACE alarm needs an operator.
    // There is no limit if etcd doesn't report its quota, because a guess could be too low.
    int64_t append_limit = kNoAppendLimit;

    int64_t used_bytes = 0;  // As etcd reports it, or 0 if it tells only root.

    // This user may not compact, and nobody else has done so, either ever or for ten minutes.
    bool compaction_overdue = false;
  };

  // `log` must outlive this object.
  explicit EtcdSpace(SharedLog& log) : log_(log) {}

  // Compacts etcd up to the revision of `view`, if etcd allows that, and then measures it.
  absl::StatusOr<Reading> Reclaim(const SharedLog::View& view, Clock::time_point now);

 private:
  SharedLog& log_;

  // A revision that the next compaction will remove, and the time by which that should happen.
  int64_t watched_revision_ = 1;
  Clock::time_point compaction_due_ = Clock::time_point::min();
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_ETCD_SPACE_H_
