// Compares the mirror's entries, legs and grants with the ledger's.

#ifndef TOOLS_MIRROR_HISTORY_CHECK_H_
#define TOOLS_MIRROR_HISTORY_CHECK_H_

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "hotledger/feed.h"
#include "tools/mirror/database.h"
#include "tools/mirror/mirror.h"

namespace hotledger {

// How the rows of one table compare.
struct TableFindings {
  std::string table{};
  int64_t same = 0;
  int64_t different = 0;
  int64_t missing = 0;                  // Rows that the mirror lacks.
  int64_t extra = 0;                    // Rows that only the mirror has.
  int64_t deleted = 0;                  // Absent, but older than all rows, which is allowed.
  std::vector<std::string> examples{};  // Descriptions of the first few differences.
};

using HistoryFindings = std::array<TableFindings, 3>;  // The entries, the legs and the grants.

// What was read from the mirror in one transaction.
struct MirrorState {
  FeedPosition cursor{};
  Seq snapshot_seq = 0;
  SqlCells grants{};
};

// Compares every cell of the three tables with the ledger's entries after `start` and up to the
// mirror's cursor, and also passes each entry to `visit`. It keeps the grants and a few thousand
// entries in memory and holds no transaction, so the mirror may go on writing.
absl::StatusOr<HistoryFindings> CheckHistory(Ledger& ledger, const MirrorPlace& place, Seq start,
                                             const MirrorState& mirror,
                                             absl::FunctionRef<void(const FeedEntry&)> visit);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_HISTORY_CHECK_H_
