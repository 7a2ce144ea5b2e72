// Keeps bulk work on the disk from holding up the journal's syncs.
//
// A sync waits for all that the disk has been given, by anyone: a flush that is written at full
// speed adds milliseconds to each, and freeing a large file can stop a disk that discards for
// twenty. So while the journal is in use, bulk work goes in small steps with rests between.

#ifndef STORAGE_ROCKSDB_IO_PACER_H_
#define STORAGE_ROCKSDB_IO_PACER_H_

#include <rocksdb/file_system.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <string>

namespace hotledger {

// For any thread. It must outlive the files that it wraps.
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
