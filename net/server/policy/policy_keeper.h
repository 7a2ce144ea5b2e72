// Stores the policy, and puts each version of it into effect.

#ifndef NET_SERVER_POLICY_POLICY_KEEPER_H_
#define NET_SERVER_POLICY_POLICY_KEEPER_H_

#include <boost/json/fwd.hpp>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/base/mutex.h"
#include "net/server/access/access.h"
#include "net/server/policy/token_requests.h"
#include "net/server/rate_limit/throttle.h"

namespace hotledger {

// Thread-safe. The methods that store may block on a disk or on etcd.
class PolicyKeeper {
 public:
  using Edit = std::function<absl::Status(Policy&)>;

  // `access` and `throttle` must outlive the keeper.
  PolicyKeeper(PolicyShelf shelf, std::string startup_hash, Access& access, Throttle& throttle);

  const std::string& startup_hash() const { return startup_hash_; }

  // The policy in force, with the records of changes that are not stored yet.
  Policy policy() const;

  // Applies the stored policy. In a cluster, `node` is this node's address.
  absl::Status Load(const std::string& node);

  // Applies a policy that this or another node stored, unless a later version is in force.
  absl::Status Adopt(const std::string& packed);

  // Accepts `token` as the read token of standbys, and stops accepting their previous one.
  void AcceptStandbys(const std::string& token);

  // Stores and applies what `edit` makes of the policy. If that differs, `record` is stored with
  // it, in the same write.
  absl::Status Change(const Edit& edit, const ChangeRecord& record);

  // Like Change, but the token stops working even if that can't be stored.
  absl::Status Revoke(const boost::json::object& request, const TokenContext& context,
                      const ChangeRecord& record);

  // Keeps the record of a change that has already taken effect, for the next store. It never
  // blocks.
  void Note(const ChangeRecord& record);

  // The records of the last backup and of the mirrors, with those that are not stored yet.
  std::vector<CopyRecord> copies() const;

  // Keeps `record` for the next store, and returns whether it is the first of its copy. Calls must
  // not overlap with those that store.
  absl::StatusOr<bool> NoteCopy(const CopyRecord& record);

  // A node that no longer leads must call this, or it could overwrite its successor's records.
  void DropUnstoredCopies();

  // Tries to store the revocations and records that are waiting, if there are any.
  void StoreWhatWaits();

  // Tries to store those, the records of copies, and when each token was last used, if anything
  // has changed.
  void StoreLastUses();

 private:
  // `record` is null if the edit needs none.
  absl::Status Store(const Edit& edit, const ChangeRecord* record);
  void AddUnstoredCopies(std::vector<CopyRecord>& copies) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void AcceptTokens() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const PolicyShelf shelf_;
  const std::string startup_hash_;
  Access& access_;
  Throttle& throttle_;

  mutable Mutex mutex_;
  Policy policy_ ABSL_GUARDED_BY(mutex_);
  std::string standbys_hash_ ABSL_GUARDED_BY(mutex_);
  // By name: the tokens that are refused, although storing that has failed so far.
  std::map<std::string, std::vector<TokenRecord>> unstored_revocations_ ABSL_GUARDED_BY(mutex_);
  std::vector<ChangeRecord> unstored_records_ ABSL_GUARDED_BY(mutex_);
  std::vector<CopyRecord> unstored_copies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_POLICY_KEEPER_H_
