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

  // With either, it uses TLS, and the server's certificate must bear the host's name or address.
  bool tls = false;           // Trusts the system's authorities.
  std::string tls_ca_file{};  // Trusts only those in this PEM file.

  // How long a call may take, reconnects and resends included. When one runs out of time, all that
  // wait behind it end too, so that none takes effect without those before it.
  std::chrono::milliseconds timeout{10'000};

  // For a bulk sender whose commands depend on earlier ones that it doesn't wait for. Flow limits
  // slow it down and never refuse it, `timeout` counts from the last reply, and once a call has run
  // out of time all later ones end too.
  bool in_order = false;

  // Run sends a batch again, after the server's hint, if flow limits refused all of it. Beyond ten
  // at once, such retries are at most this share of the calls that get through. 0 allows none.
  double retry_share = 0.1;

  // After this many timeouts in a row, calls fail at once with kUnreachable, until a probe in the
  // background is answered. 0 never does that.
  int breaker_timeouts = 2;

  // Sends reads to a standby among the addresses, if one is up. Its answers may be two seconds old,
  // unless a read has `min_seq`. A write, or a standby that is behind, moves the client to the
  // leader until it next reconnects, so give reports a client of their own.
  bool standby = false;
};

// `addresses` is HOST:PORT, or several with commas, which are tried in turn; a standby
// sends it on to the leader. Fails if none of them
// answers (kUnavailable) or the token is refused (kUnauthenticated).
//
// Share one client among all threads: it packs their commands into the same frames. When its
// connection breaks it makes another and resends what is unanswered, which keys make safe. A call
// that may have landed and has no final answer gets Status::kOutcomeUnknown, whatever stopped it.
absl::StatusOr<std::unique_ptr<Ledger>> Connect(std::string_view addresses,
                                                const ClientOptions& options);

}  // namespace hotledger

#endif  // HOTLEDGER_CLIENT_H_
