// An etcd cluster in memory, for tests and simulations. It has no threads, clock or randomness, so
// the same calls always give the same results.
//
//   FakeEtcd etcd;
//   auto log = SharedLog::Make(etcd.Connect(), "test").value();
//   auto unlucky = SharedLog::Make(
//       etcd.Connect([](const Etcd::Transaction&) { return FakeEtcd::Fault::kLoseReply; }),
//       "test");

#ifndef TESTS_SUPPORT_FAKE_ETCD_H_
#define TESTS_SUPPORT_FAKE_ETCD_H_

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "storage/cluster/etcd.h"

namespace hotledger {

// Not thread-safe: it and all of its clients must be used by one thread at a time.
class FakeEtcd {
 public:
  // What goes wrong with one transaction. The real client retries by itself, so a failure here
  // stands for a call whose retries have all failed.
  enum class Fault : uint8_t {
    kNone,
    kLoseRequest,  // It fails with kUnavailable before it takes effect.
    kLoseReply,    // It takes effect, and then fails with kUnavailable.
    kDelay,        // It fails with kUnavailable, and runs when DeliverDelayed is called.
    kRepeat,       // It runs twice, as after a retry, and the caller sees the second result.
    kFillUp,       // It takes effect, raises the NOSPACE alarm, and fails with kResourceExhausted.
    kStaleRead,    // If it only reads, it sees the revision before the latest, where that is kept.
  };

  // Called before each transaction of a client. It may itself use other clients, which lets a test
  // put their calls between two calls of this one.
  using Hook = std::function<Fault(const Etcd::Transaction&)>;

  // Returns a new client, which must not outlive this object.
  std::unique_ptr<Etcd> Connect(Hook hook = nullptr);

  // Runs the oldest transaction that Fault::kDelay held back. Returns false if there is none.
  bool DeliverDelayed();

  // Drops the history before `revision`, as etcd's own automatic compaction does.
  void Compact(int64_t revision);

  int64_t revision() const { return revision_; }

  // The size of all keys and values, including the history that has not been compacted.
  int64_t used_bytes() const;

  // A test may change these at any time.
  bool out_of_space = false;        // The NOSPACE alarm: a transaction with a put is refused.
  bool only_root_compacts = false;  // A client's Compact gives kPermissionDenied.
  bool only_root_inspects = false;  // A client's Inspect gives kPermissionDenied.
  int64_t quota_bytes = 0;          // Inspect reports it, but nothing enforces it.

 private:
  class Client;

  // The values that one key has had, by revision. An empty optional marks a deletion.
  using History = std::map<int64_t, std::optional<std::string>>;

  absl::StatusOr<Etcd::Result> Run(const Etcd::Transaction& transaction, Fault fault);
  absl::StatusOr<Etcd::Result> Apply(const Etcd::Transaction& transaction, int64_t visible);
  std::vector<Etcd::Item> Read(const Etcd::Range& range, int64_t revision) const;

  std::map<std::string, History> keys_;
  std::deque<Etcd::Transaction> delayed_;
  int64_t revision_ = 1;  // A new etcd starts at 1 too.
  int64_t oldest_revision_ = 1;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_FAKE_ETCD_H_
