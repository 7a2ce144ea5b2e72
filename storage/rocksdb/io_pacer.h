// Keeps background disk work, such as flushes and deletions, from delaying the journal's syncs.
//
// A sync waits for everything that the disk has been given, by any writer. A flush at full speed
// adds milliseconds to each sync, and freeing a large file can stall a disk that discards freed
// blocks for 20 ms. So while the journal is in use, background work is done in small steps, with
// pauses between them.

#ifndef STORAGE_ROCKSDB_IO_PACER_H_
#define STORAGE_ROCKSDB_IO_PACER_H_

#include <rocksdb/file_system.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace hotledger {

// Thread-safe. It must outlive the files that it wraps.
class IoPacer {
 public:
  void NoteJournalSync(size_t bytes);

  // Makes `file` write in steps.
  void Pace(std::unique_ptr<rocksdb::FSWritableFile>& file) const;

  // Calls `unlink`, and if that leaves the file without a name, frees its space in steps.
  rocksdb::IOStatus Delete(const std::string& path,
                           const std::function<rocksdb::IOStatus()>& unlink) const;

 private:
  using Clock = std::chrono::steady_clock;
  class Steps;
  class PacedFile;

  bool journal_in_use() const;

  std::atomic<size_t> journal_bytes_ = 0;
  std::atomic<Clock::time_point> last_sync_{};
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_IO_PACER_H_
