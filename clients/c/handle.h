// What stands behind a hotledger_ledger.

#ifndef CLIENTS_C_HANDLE_H_
#define CLIENTS_C_HANDLE_H_

#include <hotledger.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "clients/c/wakers.h"
#include "net/client/shared_client.h"

namespace hotledger {

// How many forks lie between this process and the one that first called it.
int ForkDepth();

// A blocking call. Its caller and its callback share it, as either may finish first.
struct BlockingCall {
  Sleepers::Flag answered;
  Replies replies;
  // The callback's share. Capturing it would make std::function allocate.
  std::shared_ptr<BlockingCall> unanswered;
};

class Handle final : public Callers {
 public:
  // Takes the ledger that `make` returns, or keeps its failure for error(). If it is a
  // SharedClient, this handle must be its Callers.
  void Start(absl::FunctionRef<absl::StatusOr<std::unique_ptr<Ledger>>()> make);

  const std::optional<Reply>& error() const { return error_; }

  // Whether this process has only a copy of it, without its threads.
  bool inherited() const { return fork_depth_ != ForkDepth(); }

  Sleepers& sleepers() { return sleepers_; }
  Completions& completions() { return completions_; }
  const Completions& completions() const { return completions_; }

  std::shared_ptr<BlockingCall> Run(Batch batch, int wait_ms);
  bool Submit(uint64_t id, Shape shape, Batch batch);
  void Wake() override;
  bool Backlogged(size_t answered) const override {
    return !closed_ && sleepers_.Backlogged(answered);
  }
  void Close(bool wait);

 private:
  Reply WhyClosed() const;
  void Flush();

  const int fork_depth_ = ForkDepth();
  std::optional<Reply> error_;
  Sleepers sleepers_{[this] { Flush(); }};
  Completions completions_;
  std::atomic<bool> closed_ = false;  // It keeps new calls from starving Close of the mutex.
  SharedMutex mutex_;
  std::unique_ptr<Ledger> ledger_ ABSL_GUARDED_BY(mutex_);
  SharedClient* client_ ABSL_GUARDED_BY(mutex_) = nullptr;  // The same, unless it is embedded.
};

}  // namespace hotledger

struct hotledger_ledger {  // NOLINT(readability-identifier-naming)
  hotledger::Handle handle;
  std::string error;

  // What hotledger_take last returned.
  std::vector<hotledger::Completions::Item> taken;
  std::vector<hotledger_result> results;
  std::string replies;
};

namespace hotledger {

class OptionReader;

// Returns a new hotledger_ledger for what `make` makes of `options`.
hotledger_ledger* NewLedger(
    const char* options,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Ledger>>(OptionReader&, Handle&)> make);

}  // namespace hotledger

#endif  // CLIENTS_C_HANDLE_H_
