// An ObjectStore in memory, whose calls can fail, or take effect late and twice.

#ifndef TESTS_SUPPORT_FAKE_OBJECTS_H_
#define TESTS_SUPPORT_FAKE_OBJECTS_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/history/object_store.h"
#include "tests/support/dice.h"

namespace hotledger {

class FakeObjects : public ObjectStore {
 public:
  // The chances, in percent, of each fault in a call.
  struct Faults {
    int fail_before = 0;  // It fails, and does nothing. At 100, the store is away.
    int fail_after = 0;   // A Put or Delete takes effect, and fails.
    int late = 0;         // A Put or Delete fails, and takes effect at ApplyLate.
    int twice = 0;        // A Put or Delete succeeds, and takes effect again at ApplyLate.
    bool full = false;    // Every Put is refused.
  };

  explicit FakeObjects(uint64_t seed = 1, std::string location = "fake")
      : location_(std::move(location)), dice_(seed) {}

  void SetFaults(const Faults& faults);

  // Applies one of the delayed calls, in no order, and returns whether there was one.
  bool ApplyLate();

  std::string location() const override { return location_; }
  absl::Status Put(std::string_view name, std::string_view bytes) override;
  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override;
  absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder, std::string_view after,
                                               size_t limit) override;
  absl::Status Delete(std::string_view name) override;

  // For tests that steer or damage the store. They may be changed while no call is running.
  std::function<void()> before_call;  // It may call the store itself.
  std::map<std::string, std::string, std::less<>> objects;

 protected:
  // Carries out a Put or a Delete.
  virtual absl::Status Change(const std::function<void()>& change);

 private:
  absl::Status Begin();

  const std::string location_;
  Mutex mutex_;  // It also protects `objects`.
  Dice dice_ ABSL_GUARDED_BY(mutex_);
  Faults faults_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::function<void()>> delayed_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_FAKE_OBJECTS_H_
