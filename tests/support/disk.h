#ifndef TESTS_SUPPORT_DISK_H_
#define TESTS_SUPPORT_DISK_H_

#include <memory>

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

  // Strikes now.
  virtual void Crash() = 0;

  // After the store is destroyed: loses what a crash may lose, and works again.
  virtual void Restart(Dice& dice) = 0;

  // Lets the next fault strike at the `nth` step that it could. 0 is never.
  virtual void Arm(int64_t nth) = 0;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_DISK_H_
