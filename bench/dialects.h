// How one connection's commands and replies look on the wire.

#ifndef BENCH_DIALECTS_H_
#define BENCH_DIALECTS_H_

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bench/trial.h"

namespace hotledger {

class Dialect {
 public:
  virtual ~Dialect() = default;

  // Greeting is what a connection sends first. TakeWelcome returns whether `input` holds the
  // server's answer to it, and removes that answer.
  virtual std::string Greeting() { return ""; }
  virtual absl::StatusOr<bool> TakeWelcome(std::string_view& /*input*/) { return true; }

  virtual void AppendCommands(Lane& lane, std::string& out) = 0;

  // Takes the whole replies off `input`.
  virtual absl::Status TakeReplies(std::string_view& input, Lane& lane) = 0;
};

std::unique_ptr<Dialect> NewBinaryDialect(const std::string& token);

// DEDUCT and BALANCE in their short forms, and all else through LEDGER.
std::unique_ptr<Dialect> NewRespDialect(const std::string& token);

// One request at a time, with an array of all that may be in flight.
std::unique_ptr<Dialect> NewHttpDialect(const std::string& token);

// Deducts for Redis, through the script with this hash. If `replicated`, each batch ends with
// a WAITAOF for one replica.
std::unique_ptr<Dialect> NewRedisDialect(const std::string& script, bool replicated);

// Gives `lane` the reply, or the array of replies, in `json`.
absl::Status TakeJsonReplies(std::string_view json, Lane& lane);

// Fails if no status has that name.
absl::StatusOr<Status> StatusNamed(std::string_view name);

}  // namespace hotledger

#endif  // BENCH_DIALECTS_H_
