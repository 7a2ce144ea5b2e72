// What `hotledger backup` and `hotledger mirror` have told the daemon about their progress. They
// run elsewhere, so the daemon could not otherwise show that one of them has stopped.

#ifndef NET_SERVER_POLICY_COPY_RECORDS_H_
#define NET_SERVER_POLICY_COPY_RECORDS_H_

#include <boost/json/fwd.hpp>
#include <optional>
#include <vector>

#include "engine/format/field_schema.h"
#include "net/server/policy/policy.h"

namespace hotledger {

inline constexpr size_t kMaxMirrorRecords = 64;
inline constexpr FieldSchema kMirrorName{"name", Kind::kName, 1, 64, ""};

// Reads a `backed_up` or `mirrored` request that the token `sender` sent. The ledger's time is
// `now`, and its last entry is `last_seq`.
absl::StatusOr<CopyRecord> ReadCopyRecord(const boost::json::object& request,
                                          const std::string& sender, Time now, Seq last_seq);

// Replaces the record of the same copy, or adds `record` and returns true. It fails if that would
// be one mirror too many.
absl::StatusOr<bool> KeepCopyRecord(const CopyRecord& record, std::vector<CopyRecord>& records);

// Applies a `forget_mirror` request.
absl::Status ForgetMirror(const boost::json::object& request, Policy& policy);

// The time since the copy was complete. It is unknown if the ledger's clock was rewound past that.
std::optional<int64_t> SecondsBehind(const CopyRecord& record, Time now);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_COPY_RECORDS_H_
