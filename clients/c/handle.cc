#include "clients/c/handle.h"

#include <pthread.h>

#include <climits>
#include <exception>
#include <utility>

#include "engine/format/reply_codec.h"

namespace hotledger {

int ForkDepth() {
  static std::atomic<int> depth = 0;
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth;
}

void Handle::Start(absl::FunctionRef<absl::StatusOr<std::unique_ptr<Ledger>>()> make) {
  absl::StatusOr<std::unique_ptr<Ledger>> made =
      absl::UnavailableError("this process has no file descriptor left");
  try {
    if (completions_.fd() >= 0) made = make();
  } catch (const std::exception& failure) {  // Such as when no thread can be started.
    made = absl::UnavailableError(failure.what());
  }
  if (made.ok()) {
    const WriterLock lock(mutex_);
    ledger_ = *std::move(made);
    client_ = dynamic_cast<SharedClient*>(ledger_.get());
    return;
  }
  const absl::Status& why = made.status();
  const bool bad_input = absl::IsInvalidArgument(why) || absl::IsNotFound(why);
  error_ = Reply{.status = absl::IsUnauthenticated(why) ? Status::kUnauthorized
                           : bad_input                  ? Status::kInvalid
                                                        : Status::kUnreachable,
                 .message = std::string(why.message())};
  Close(/*wait=*/false);
}

Reply Handle::WhyClosed() const {
  return error_.value_or(
      Reply{.status = Status::kUnreachable,
            .message = inherited() ? "this ledger belongs to the process that forked this one"
                                   : "the ledger is closed"});
}

std::shared_ptr<BlockingCall> Handle::Run(Batch batch, int wait_ms) {
  using std::chrono::milliseconds;
  auto call = std::make_shared<BlockingCall>();
  const size_t count = batch.size();
  call->unanswered = call;
  const auto end = [this, pending = call.get()](Replies replies) {
    const std::shared_ptr<BlockingCall> kept = std::move(pending->unanswered);
    kept->replies = std::move(replies);
    sleepers_.Set(kept->answered);
  };
  const Sleepers::Deadline deadline = Sleepers::DeadlineIn(wait_ms);
  bool sent = false;
  if (!closed_ && !inherited()) {
    const ReaderLock lock(mutex_);
    sent = ledger_ != nullptr;
    if (client_ != nullptr) {
      client_->Ask(std::move(batch), end, milliseconds(wait_ms < 0 ? INT_MAX : wait_ms));
    } else if (sent) {
      end(ledger_->Run(std::move(batch)));
    }
  }
  if (!sent) {
    std::string refusals;
    AppendReply(refusals, WhyClosed(), count);
    end({std::move(refusals), count});
  }
  if (wait_ms != 0) sleepers_.Await(call->answered, deadline);
  return call;
}

bool Handle::Submit(uint64_t id, Shape shape, Batch batch) {
  if (closed_ || inherited()) return false;
  const ReaderLock lock(mutex_);
  const auto end = [this, id, shape, embedded = client_ == nullptr](Replies replies) {
    completions_.Add({id, shape, std::move(replies)});
    if (embedded) completions_.Wake();
  };
  if (client_ != nullptr) {
    client_->Ask(std::move(batch), end, {});
  } else if (ledger_ != nullptr) {
    ledger_->Submit(std::move(batch), end);
  }
  return ledger_ != nullptr;
}

void Handle::Flush() {
  if (closed_) return;
  const ReaderLock lock(mutex_);
  if (client_ != nullptr) client_->Flush();
}

void Handle::Wake() {
  completions_.Wake();
  sleepers_.Wake();
}

void Handle::Close(bool wait) {
  if (inherited()) return;
  closed_ = true;
  if (const ReaderLock lock(mutex_); client_ != nullptr)
    wait ? client_->Flush() : client_->Abandon();
  const WriterLock lock(mutex_);
  client_ = nullptr;
  ledger_ = nullptr;
  Wake();
  completions_.Close();
}

}  // namespace hotledger
