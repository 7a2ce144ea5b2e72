#include "engine/sequencer/job.h"

#include <fmt/core.h>

#include <algorithm>
#include "engine/books/permissions.h"
#include "engine/format/command_codec.h"

namespace hotledger {
namespace {

// Calls `use` with the command in `bytes` if it is valid, and says why not otherwise.
template <class Use>
Problem Inspect(std::string_view bytes, Use use) {
  if (bytes.empty()) return "the command is empty or cut short";
  if (OpOf(bytes) == kUnparsedOp) {
    const auto message = Abridged(Reader(bytes.substr(1)).Record(), kMaxMessageBytes);
    return std::string(message.empty() ? "the sender could not build this command" : message);
  }
  if (OpOf(bytes) == kControlOp) return "only a daemon takes control requests";
  if (!IsCommand(OpOf(bytes))) {
    return fmt::format("\"op\" has the unknown code {}", static_cast<int>(OpOf(bytes)));
  }
  return WithCommandType(
      OpOf(bytes), [&](auto&& command) __attribute__((flatten))->Problem {
        if (bytes.size() > kMaxCommandBytes || !DecodeCommand(bytes, command)) {
          return "the command is cut short, too long, or has an unknown field";
        }
        Problem problem = Validate(command);
        if (!problem) use(command);
        return problem;
      });
}

template <class T>
void Describe(const T& command, const Hasher& hasher, const Scope* scope, Request& request) {
  request.valid = true;
  request.role = RoleNeededFor(command, scope);
  if (scope != nullptr) request.denial = scope->Judge(command);
  if constexpr (RefersBack<T>) {
    request.refers_back = true;
    request.original_hash = hasher.OfKey(OriginalKeyOf(command));
  }
  if constexpr (requires { command.key; }) {
    request.has_key = !command.key.empty();
    if (request.has_key) request.key_hash = hasher.OfKey(command.key);
  }
}

}  // namespace

Job::Job(std::string batch, const Hasher& hasher, std::shared_ptr<const Scope> scope)
    : bytes(std::move(batch)), scope_(std::move(scope)) {
  constexpr size_t kUsualCommandBytes = 44;
  requests.reserve(bytes.size() / kUsualCommandBytes + 1);
  account_hashes.reserve(requests.capacity());
  for (Reader records(bytes); !records.empty();) {
    Request& request = requests.emplace_back();
    request.command = records.Record();
    request.first_account = static_cast<uint32_t>(account_hashes.size());
    const auto add_payee = [&](std::string_view name) {
      account_hashes.push_back(hasher.OfAccount(name));
      ++request.account_count;
    };
    const auto add_payer = [&](std::string_view name) {
      add_payee(name);
      ++request.payer_count;
    };
    Inspect(request.command, [&]<class T>(const T& command) {
      Describe(command, hasher, scope_.get(), request);
      if constexpr (SetsClockOrRetention(kOp<T>)) sets_clock_or_retention = true;
      ForEachAccount(command, add_payer, add_payee);
      if constexpr (std::is_same_v<T, Atomic>) {
        List<std::string_view> payees;
        for (Reader inner(command.commands); !inner.empty(); ++request.step_count) {
          Request& step = steps.emplace_back(Request{.command = inner.Record()});
          VisitStep(step.command, [&](const auto& fields) {
            Describe(fields, hasher, scope_.get(), step);
            ForEachAccount(fields, add_payer,
                           [&](std::string_view name) { payees.push_back(name); });
          });
          request.role = std::max(request.role, step.role);
          if (request.denial == Denial::kNone) request.denial = step.denial;
        }
        std::for_each(payees.begin(), payees.end(), add_payee);
      }
    });
    if (!request.valid && !request.command.empty() && IsCommand(OpOf(request.command))) {
      request.role = TraitsOf(OpOf(request.command)).role;
    }
  }
  INVARIANT(account_hashes.size() <= std::numeric_limits<uint32_t>::max());
}

std::span<const Request> Job::StepsOf(const Request& request) const {
  const auto first = std::partition_point(steps.begin(), steps.end(), [&](const Request& step) {
    return step.command.data() < request.command.data();
  });
  return {first, request.step_count};
}

Problem ProblemWith(std::string_view command) {
  return Inspect(command, [](const auto& /*valid*/) {});
}

}  // namespace hotledger
