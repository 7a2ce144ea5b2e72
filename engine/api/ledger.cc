#include "engine/api/ledger.h"

#include <utility>

#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

constexpr size_t kMaxBacklogBytes = size_t{64} << 20;
constexpr size_t kBatchOverheadBytes = 512;

thread_local bool in_callback = false;

}  // namespace

Reply Ledger::Run(const Command& command) {
  Batch batch;
  batch.Add(command);
  const Replies replies = Run(std::move(batch));
  return *replies.begin();
}

Replies Ledger::Run(Batch batch) {
  if (batch.empty()) return {};
  if (!in_callback) return Await(std::move(batch));
  std::string bytes;
  AppendRefusal(bytes, Status::kInvalid, "Run would wait forever in a callback; use Submit",
                batch.size());
  return {std::move(bytes), batch.size()};
}

void Backlog::Add(size_t bytes) {
  MutexLock lock(mutex_);
  while (!in_callback && bytes_ >= kMaxBacklogBytes) shrunk_.wait(lock);
  ++batches_;
  bytes_ += bytes + kBatchOverheadBytes;
}

void Backlog::Finish(size_t bytes, const Ledger::Callback& done, Replies replies) {
  in_callback = true;
  if (done) done(std::move(replies));
  in_callback = false;
  const MutexLock lock(mutex_);
  --batches_;
  bytes_ -= bytes + kBatchOverheadBytes;
  shrunk_.notify_all();
}

void Backlog::AwaitEmpty() {
  MutexLock lock(mutex_);
  while (batches_ != 0) shrunk_.wait(lock);
}

void ReplySlot::Fill(Replies replies) {
  const MutexLock lock(mutex_);
  replies_ = std::move(replies);
  filled_.notify_one();
}

Replies ReplySlot::Await() {
  MutexLock lock(mutex_);
  while (!replies_) filled_.wait(lock);
  return *std::move(replies_);
}

}  // namespace hotledger
