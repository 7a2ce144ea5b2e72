// A Ledger that lives in a daemon.
//
//   auto ledger = hotledger::Connect("127.0.0.1:7411", {.token = token}).value();
//   hotledger::Reply reply =
//       ledger->Run(hotledger::Deduct{.key = "order-17", .account = "alice", .amount = 80});

#ifndef HOTLEDGER_CLIENT_H_
#define HOTLEDGER_CLIENT_H_

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "hotledger/hotledger.h"

namespace hotledger {

struct ClientOptions {
  std::string token{};

  // How long a call may take, reconnects and resends included. When one runs out of time, all that
  // wait behind it end too, so that none takes effect without those before it.
  std::chrono::milliseconds timeout{10'000};

  // Once a call has run out of time, ends all later ones too. For a sender whose commands depend on
  // earlier ones that it doesn't wait for.
  bool stay_failed = false;
};

// `addresses` is HOST:PORT, or several with commas, which are tried in turn. Fails if none of them
// answers (kUnavailable) or the token is refused (kUnauthenticated).
//
// Share one client among all threads: it packs their commands into the same frames. When its
// connection breaks it makes another and resends what is unanswered, which keys make safe. A call
// that runs out of time gets Status::kOutcomeUnknown, or kUnreachable if it was never sent.
absl::StatusOr<std::unique_ptr<Ledger>> Connect(std::string_view addresses,
                                                const ClientOptions& options);

}  // namespace hotledger

#endif  // HOTLEDGER_CLIENT_H_
