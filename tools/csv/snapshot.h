#ifndef TOOLS_CSV_SNAPSHOT_H_
#define TOOLS_CSV_SNAPSHOT_H_

#include <optional>
#include <string>

#include "hotledger/feed.h"
#include "tools/csv/asset_scales.h"
#include "tools/csv/balance_table.h"

namespace hotledger {

// A point in a ledger's history, from --at-seq or --at-time. With neither, it is the present.
struct Moment {
  bool is_present() const { return !seq && time.empty(); }

  std::optional<Seq> seq{};
  std::string time{};
};

// Parses the `text` of a flag, which is an RFC 3339 time, or "now" for the ledger's present.
// `field` is "at_time", "since" or "until".
absl::StatusOr<Time> TimeFrom(Ledger& ledger, std::string_view field, const std::string& text);

// A seq inside an atomic group stands for the group's end. By the present moment, all that is
// overdue has expired.
absl::StatusOr<FeedPosition> Locate(Ledger& ledger, const Moment& moment);

// The accounts whose names start with `prefix`, in name order, exactly as they were at `at`,
// whatever is written meanwhile. Their assets' scales are noted in `scales`.
absl::StatusOr<BalanceTable> BalancesAt(Ledger& ledger, const FeedPosition& at,
                                        std::string_view prefix, AssetScales& scales);

}  // namespace hotledger

#endif  // TOOLS_CSV_SNAPSHOT_H_
