// hotledger: a durable, exactly-once ledger for balances that everyone hits at once.
//
//   auto ledger = hotledger::OpenLedger("wallets").value();
//   ledger->Run(hotledger::Open{.account = "alice"});
//   ledger->Run(hotledger::Credit{.key = "top-up-1", .account = "alice", .amount = 100});
//   hotledger::Reply reply =
//       ledger->Run(hotledger::Deduct{.key = "order-17", .account = "alice", .amount = 80});
//   if (!reply.ok()) std::cerr << reply.message;
//
// <hotledger/client.h> gives the same interface to a daemon.

#ifndef HOTLEDGER_HOTLEDGER_H_
#define HOTLEDGER_HOTLEDGER_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "hotledger/batch.h"
#include "hotledger/commands.h"
#include "hotledger/reply.h"

namespace hotledger {

// Any number of threads may call a ledger at once, and their commands share disk syncs. Commands
// take effect in the order of the calls, and no reply comes before all that it reflects is on disk.
// A failure is a reply too: after Status::kOutcomeUnknown, send the same command again.
class Ledger {
 public:
  using Callback = std::function<void(Replies)>;

  // Waits for the replies to all that was submitted.
  virtual ~Ledger() = default;

  // These wait for the answer.
  Reply Run(const Command& command);
  Replies Run(Batch batch);

  // Returns at once, unless 64 MB of commands are already waiting. Callbacks run one at a time, in
  // the order of the calls, on a thread of the ledger, so keep them short. A callback may Submit.
  // It must not throw or destroy the ledger, and a Run from it is answered `invalid`.
  virtual void Submit(Batch batch, Callback done) = 0;

 private:
  virtual Replies Await(Batch batch) = 0;
};

struct Options {
  bool create = true;  // Make a new ledger if the folder is missing or empty.
  int shards = 0;      // 1 to 256, or 0 to suit the machine. Changes speed, never a result.

  // For tests: a new ledger's time starts here, and stands still until it is advanced. An existing
  // ledger is refused unless it has a test clock, whose time this then leaves as it is.
  std::optional<Time> test_clock{};
};

// Opens the ledger kept in `folder`, in this process, which has it to itself until it is destroyed.
// If storage fails later, every reply from then on is kOutcomeUnknown: destroy it and open it
// again.
absl::StatusOr<std::unique_ptr<Ledger>> OpenLedger(const std::filesystem::path& folder,
                                                   const Options& options = {});

}  // namespace hotledger

#endif  // HOTLEDGER_HOTLEDGER_H_
