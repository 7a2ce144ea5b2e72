// The real store, on real files, through a file system that fails on cue.

#ifndef TESTS_SUPPORT_FAULTY_DISK_H_
#define TESTS_SUPPORT_FAULTY_DISK_H_

#include <memory>
#include <string>

#include "bench/child_process.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/disk.h"

namespace rocksdb {
class Env;
}

namespace hotledger {

class FaultyDisk final : public Disk {
 public:
  enum class Fault {
    // Strikes at a sync, and nothing works after it. Unsynced bytes are then dropped, torn or kept,
    // and so
    // are the latest unsynced changes to each folder.
    kPowerCut,
    kIoError,  // Fails one operation of any kind, reads included.
    kNoSpace,  // Fails one operation that writes, and every write after it.
  };

  explicit FaultyDisk(Fault fault);
  ~FaultyDisk() override;

  absl::StatusOr<std::unique_ptr<Store>> Open() override;
  bool faulted() const override;
  void Crash() override;
  void Restart(Dice& dice) override;
  void Arm(int64_t nth) override;

  void SetFreeBytes(uint64_t bytes);
  void SetAccess(StoreAccess access) { access_ = access; }
  std::string folder() const { return scratch_ / "ledger"; }

 private:
  class Files;

  ScratchFolder scratch_{"/dev/shm"};  // Durability is only simulated, so memory will do.
  std::shared_ptr<Files> files_;
  std::unique_ptr<rocksdb::Env> env_;
  StoreAccess access_ = StoreAccess::kWrite;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_FAULTY_DISK_H_
