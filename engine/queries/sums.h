// What came into an account and went out of it in a period. The whole period, and each day of it,
// is the difference of two running totals. Other groups need a scan of the period's entries.

#ifndef ENGINE_QUERIES_SUMS_H_
#define ENGINE_QUERIES_SUMS_H_

#include "engine/queries/group_ranking.h"
#include "engine/queries/history.h"

namespace hotledger {

// A long scan asks `must_stop` now and then, and answers `unreachable` once that is true.
absl::StatusOr<Reply> ReadSums(const Sums& query, const PinnedRead& read, PastReader& past,
                               const GroupRanking::Options& options,
                               absl::FunctionRef<bool()> must_stop);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_SUMS_H_
