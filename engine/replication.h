// What the engine needs from a cluster. A ledger that runs alone has none of this.

#ifndef ENGINE_REPLICATION_H_
#define ENGINE_REPLICATION_H_

#include <span>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "engine/store.h"

namespace hotledger {

// Why new writes can't be taken now.
struct Obstacle {
  std::string_view why{};       // Empty if there is no obstacle. The text is static.
  bool stops_expiries = false;  // Any append would fail, even that of an expiry.
};

// How the leader writes to a journal that several nodes share. Once another node may have added to
// that journal, Append and ConfirmEnd fail with LostLead.
class Replication {
 public:
  virtual ~Replication() = default;

  // Commits `blocks` in the cluster, and then in this node's store.
  virtual absl::Status Append(std::span<const StoredBlock> blocks) = 0;

  // Takes the place of an append when a group only reads, so that no read is stale.
  virtual absl::Status ConfirmEnd() = 0;

  // Says why writes can't be taken now, if they can't. Any thread may call it, and it doesn't wait
  // for the cluster.
  virtual Obstacle obstacle() = 0;
};

inline constexpr const char* kLostLeadPayload = "hotledger/lost-lead";

// The error for a node that is no longer the leader. It is the one failure that a node survives:
// the node forgets what it had not committed, and stands by.
inline absl::Status LostLead(absl::string_view why) {
  absl::Status status = absl::UnavailableError(why);
  status.SetPayload(kLostLeadPayload, absl::Cord());
  return status;
}
inline bool IsLostLead(const absl::Status& status) {
  return status.GetPayload(kLostLeadPayload).has_value();
}

}  // namespace hotledger

#endif  // ENGINE_REPLICATION_H_
