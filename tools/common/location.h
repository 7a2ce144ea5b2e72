// How a program reaches a ledger, and what its exit status means.

#ifndef TOOLS_COMMON_LOCATION_H_
#define TOOLS_COMMON_LOCATION_H_

#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "hotledger/hotledger.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {

enum class Exit : int {
  kDone = 0,
  kRefused = 1,  // Or damage or differences found.
  kBadInput = 2,
  kFailed = 3,  // Unreachable, unauthorized, storage failure or outcome unknown.
};

Exit ExitFor(Status status);

// Writes `text` to standard error, if it can: the disk under a log may be full.
void Tell(const std::string& text);

// Prints `failure` on standard error unless it is ok, and returns its exit status.
Exit Report(const absl::Status& failure);

// Like Report, for a verb whose job is to look for damage: finding some gives kRefused.
Exit ReportDamage(const absl::Status& failure);

// Writes all of `text` to standard output now.
absl::Status Print(std::string_view text);

// How to reach a ledger. Exactly one of `data` and `server` is set.
struct Location {
  std::string data;
  std::string archive;             // The archive of the ledger in `data`, or empty for none.
  std::optional<Time> test_clock;  // As in Options.
  bool read_only = false;          // Leave the folder `data` unchanged: see StoreAccess::kRead.
  int shards = 0;
  std::string server;
  std::string token_file;
  bool tls = false;
  std::string tls_ca;
  double timeout_s = 10;
  bool in_order = true;  // See ClientOptions. If false, a rate limit fails a command at once.
  bool standby = false;  // See ClientOptions.
};

// Reads the token from `file` if one is named, or else from HOTLEDGER_TOKEN. Returns "" if there is
// neither. Errors call the secret `what`.
absl::StatusOr<std::string> FindToken(const std::string& file, std::string_view what = "token");

// With `create`, a new ledger is made if there is none, and standard error says so.
StoreOptions StoreOptionsFor(const std::string& folder, bool create,
                             std::optional<Time> test_clock);

absl::StatusOr<std::unique_ptr<Ledger>> OpenOrConnect(const Location& location, bool create);

}  // namespace hotledger

#endif  // TOOLS_COMMON_LOCATION_H_
