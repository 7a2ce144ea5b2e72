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
  std::unique_lock lock(mutex_);
  shrunk_.wait(lock, [&] { return in_callback || bytes_ < kMaxBacklogBytes; });
  ++batches_;
  bytes_ += bytes + kBatchOverheadBytes;
}

void Backlog::Finish(size_t bytes, const Ledger::Callback& done, Replies replies) {
  in_callback = true;
  if (done) done(std::move(replies));
  in_callback = false;
  const std::scoped_lock lock(mutex_);
  --batches_;
  bytes_ -= bytes + kBatchOverheadBytes;
  shrunk_.notify_all();
}

void Backlog::AwaitEmpty() {
  std::unique_lock lock(mutex_);
  shrunk_.wait(lock, [&] { return batches_ == 0; });
}

void ReplySlot::Fill(Replies replies) {
  const std::scoped_lock lock(mutex_);
  replies_ = std::move(replies);
  filled_.notify_one();
}

Replies ReplySlot::Await() {
  std::unique_lock lock(mutex_);
  filled_.wait(lock, [&] { return replies_.has_value(); });
  return *std::move(replies_);
}

}  // namespace hotledger
