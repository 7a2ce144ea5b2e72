// The part of etcd's API that the shared log needs. etcd_client.h implements it over gRPC, and
// tests/support/fake_etcd.h implements it in memory.

#ifndef STORAGE_CLUSTER_ETCD_H_
#define STORAGE_CLUSTER_ETCD_H_

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

// Every error is kUnavailable, except for those that a method names.
class Etcd {
 public:
  struct Item {
    std::string key;
    std::string value;
  };

  // The keys from `key` up to but not including `end`. If `end` is empty, it is `key` alone.
  struct Range {
    std::string key;
    std::string end{};
    int64_t limit = 0;  // The most keys that a read returns. 0 means all.
    bool keys_only = false;
    int64_t revision = 0;  // A read sees the keys as they were at this revision. 0 is the latest.
  };

  // Transactions are strictly serializable. A retry may run one twice, so a repeat must be
  // harmless.
  struct Transaction {
    std::vector<Item> expected{};  // An empty value expects that there is no such key.
    std::vector<Item> puts{};      // Puts and erasures happen only if all is as expected.
    std::vector<Range> erasures{};
    std::vector<Range> reads{};  // Reads always happen, and see the keys before any change.
  };

  struct Result {
    bool as_expected = false;
    int64_t revision = 0;  // The latest. It rises by one with each transaction that changes a key.
    std::vector<std::vector<Item>> reads;
  };

  // What one member of the etcd cluster reports about itself.
  struct MemberStatus {
    std::string version{};
    int64_t used_bytes = 0;   // The part of its database that is not free for reuse.
    int64_t quota_bytes = 0;  // Positive only if it reports one, as etcd does from 3.6.
  };

  virtual ~Etcd() = default;

  // Tries for about `patience`. After any error the transaction may have taken effect, or may yet.
  // - kResourceExhausted: it has puts, and etcd is out of space. Reads and erasures still work.
  // - kOutOfRange: it reads at a revision that has been compacted.
  virtual absl::StatusOr<Result> Run(const Transaction& transaction,
                                     std::chrono::milliseconds patience) = 0;

  // Returns once the space of all that was replaced or erased up to `revision` can be used again.
  // Gives kPermissionDenied if etcd reserves this for root.
  virtual absl::Status Compact(int64_t revision) = 0;

  // Asks the member that is in use. Gives kPermissionDenied if etcd reserves this for root.
  virtual absl::StatusOr<MemberStatus> Inspect() = 0;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_ETCD_H_
