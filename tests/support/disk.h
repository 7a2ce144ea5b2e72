#ifndef TESTS_SUPPORT_DISK_H_
#define TESTS_SUPPORT_DISK_H_

#include <memory>

#include "engine/history/tiered_journal.h"
#include "engine/store.h"
#include "tests/support/dice.h"

namespace hotledger {

// Where a store lives between crashes.
class Disk {
 public:
  virtual ~Disk() = default;

  virtual absl::StatusOr<std::unique_ptr<Store>> Open() = 0;

  // Whether a fault has struck since the last Restart. If not, an error is a bug.
  virtual bool faulted() const = 0;

  // Crashes the disk now.
  virtual void Crash() = 0;

  // Call this after the store is destroyed. The disk loses what a crash may lose, and works again.
  virtual void Restart(Dice& dice) = 0;

  // Schedules the next fault for the `nth` operation at which one could strike. 0 means never.
  virtual void Arm(int64_t nth) = 0;

  // These count from the next Open. The store has no threads: a test takes its history's steps.
  ObjectStore* archive = nullptr;
  TierTuning tiers;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_DISK_H_
