// Something that is measured: hotledger through one of its interfaces, or a peer.

#ifndef BENCH_TARGET_H_
#define BENCH_TARGET_H_

#include <memory>
#include <string>
#include <vector>

#include "bench/trial.h"
#include "tools/common/location.h"

namespace hotledger {

inline constexpr Amount kOpeningBalance = 1'000'000'000'000;

class Target {
 public:
  virtual ~Target() = default;

  virtual std::string name() const = 0;

  // Null for a peer.
  virtual Ledger* ledger() { return nullptr; }

  // Whether the target is one of the daemon's interfaces.
  virtual bool is_protocol() const { return false; }

  virtual bool Runs(Mix /*mix*/) const { return true; }

  // Makes sure that the first `count` accounts exist, and funds all but kEmptyAccount.
  virtual absl::Status Fund(int32_t count) = 0;

  // Reads the standing of each of the first `count` accounts.
  virtual absl::StatusOr<std::vector<Standing>> Standings(int32_t count) = 0;

  virtual void Drive(Trial& trial) = 0;

  // Checks whatever it can besides standings, such as that the receipts are on record.
  virtual absl::Status CheckRecords(const Trial& trial) = 0;
};

// Measures hotledger. If `protocol` is binary, resp or http, the traffic goes to `address`. It can
// also go through the C++ client, or through `hotledger apply`.
absl::StatusOr<std::unique_ptr<Target>> LedgerTarget(const Location& location,
                                                     const std::string& protocol,
                                                     const std::string& address);

// Starts redis-server on loopback, with its files in `folder`. `fsync` is its appendfsync. If
// `replicated`, it has two replicas, and a reply counts once one of them has synced it too.
absl::StatusOr<std::unique_ptr<Target>> RedisTarget(const std::string& folder,
                                                    const std::string& fsync, bool replicated);

// Starts PostgreSQL on loopback, in a new folder under `scratch`. `design` is postgres-update,
// postgres-lock or postgres-version.
absl::StatusOr<std::unique_ptr<Target>> PostgresTarget(const std::string& scratch,
                                                       const std::string& design);

}  // namespace hotledger

#endif  // BENCH_TARGET_H_
