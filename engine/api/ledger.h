// The parts of Ledger's behaviour that the embedded ledger and the client have in common.

#ifndef ENGINE_API_LEDGER_H_
#define ENGINE_API_LEDGER_H_

#include <condition_variable>
#include <cstddef>
#include <optional>

#include "engine/base/mutex.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// Counts the batches that were submitted and are not yet answered.
class Backlog {
 public:
  // Blocks while 64 MB of batches are unanswered. A call from a callback never blocks, because
  // those batches can't finish until the callback returns.
  void Add(size_t bytes);

  // Calls `done`, and then takes the batch off the count.
  void Finish(size_t bytes, const Ledger::Callback& done, Replies replies);

  void AwaitEmpty();

 private:
  Mutex mutex_;
  std::condition_variable shrunk_;
  size_t batches_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t bytes_ ABSL_GUARDED_BY(mutex_) = 0;
};

// Carries replies to the thread that waits for them.
class ReplySlot {
 public:
  void Fill(Replies replies);
  Replies Await();

 private:
  Mutex mutex_;
  std::condition_variable filled_;
  std::optional<Replies> replies_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // ENGINE_API_LEDGER_H_
