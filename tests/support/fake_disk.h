// A Store in memory that loses, in a crash, everything that the Store interface allows it to lose.

#ifndef TESTS_SUPPORT_FAKE_DISK_H_
#define TESTS_SUPPORT_FAKE_DISK_H_

#include <atomic>
#include <functional>
#include <map>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "tests/support/disk.h"
#include "tests/support/fake_objects.h"

namespace hotledger {

// A fault strikes at a write, which fails and may land anyway; so do all later ones.
class FakeDisk final : public Disk {
 public:
  // The node's own objects, whose writes are among the disk's.
  class Objects final : public FakeObjects {
   public:
    explicit Objects(FakeDisk& disk) : FakeObjects(1, "history"), disk_(disk) {}

   private:
    absl::Status Change(const std::function<void()>& change) override {
      return disk_.Write(change);
    }

    FakeDisk& disk_;
  };

  absl::StatusOr<std::unique_ptr<Store>> Open() override;
  bool faulted() const override { return faulted_; }
  void Crash() override { faulted_ = true; }
  void Restart(Dice& dice) override;
  void Arm(int64_t nth) override { writes_left_ = nth; }

  // For tests that steer or damage a store. The maps may be changed while none is open.
  std::function<void()> before_append;
  std::optional<Time> test_clock;
  std::atomic<int64_t> spare_bytes = INT64_MAX;
  std::atomic<int64_t> spare_memory_bytes = INT64_MAX;
  std::atomic<int64_t> blocks_read = 0;
  std::map<Seq, std::string> blocks;
  std::map<std::string, std::string, std::less<>> records;
  std::map<std::pair<Store::PageSet, int64_t>, std::string> pages;
  Objects local{*this};

 private:
  class View;
  using RecordMap = std::map<std::string, std::string, std::less<>>;

  absl::Status Write(const std::function<void()>& change);

  std::shared_mutex mutex_;
  RecordMap synced_records_;
  std::vector<std::function<void(RecordMap&)>> unsynced_;
  std::map<Seq, std::string> trimmed_;  // What the last trim took, which a crash may bring back.
  std::function<void()> in_doubt_;      // The write that failed.
  std::atomic<bool> faulted_ = false;
  std::atomic<int64_t> writes_left_ = 0;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_FAKE_DISK_H_
