// The two threads that seal a store's history and upload it.

#ifndef STORAGE_ARCHIVE_HISTORY_THREADS_H_
#define STORAGE_ARCHIVE_HISTORY_THREADS_H_

#include <condition_variable>
#include <functional>
#include <thread>

#include "engine/base/mutex.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {

class HistoryThreads {
 public:
  // `halt` gets the error that ends sealing, if there is one. Nothing is uploaded until the next
  // SetLeading(true), so that a standby doesn't take itself for a leader while it starts.
  HistoryThreads(TieredJournal& history, const TierTuning& tuning,
                 std::function<void(const absl::Status&)> halt);

  // Gives the archive up to two seconds to take the last entries, and then cancels its calls.
  ~HistoryThreads();

 private:
  void Seal(const std::stop_token& stop);
  void Archive(const std::stop_token& stop);
  void Pause(const std::stop_token& stop, bool busy = false);

  TieredJournal& history_;
  const TierTuning tuning_;
  const std::function<void(const absl::Status&)> halt_;

  Mutex mutex_;
  std::condition_variable_any wake_;
  bool archiving_ ABSL_GUARDED_BY(mutex_) = false;
  std::jthread sealer_;
  std::jthread archiver_;
};

}  // namespace hotledger

#endif  // STORAGE_ARCHIVE_HISTORY_THREADS_H_
