#include "engine/sequencer/job.h"

#include <fmt/core.h>
#include <algorithm>

#include "engine/books/permissions.h"
#include "engine/format/command_codec.h"

namespace hotledger {
namespace {

Problem ProblemWithCode(std::string_view bytes) {
  if (bytes.empty()) return "the command is empty or cut short";
  if (OpOf(bytes) == kUnparsedOp) {
    const auto message = Abridged(Reader(bytes.substr(1)).Record(), kMaxMessageBytes);
    return std::string(message.empty() ? "the sender could not build this command" : message);
  }
  if (OpOf(bytes) == kControlOp) return "only a daemon takes control requests";
  return fmt::format("\"op\" has the unknown code {}", static_cast<int>(OpOf(bytes)));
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

// A standby that lacks this entry would give a stale answer, or refuse what the leader would not.
template <Read T>
Seq SeqNeededBy(const T& query) {
  Seq seq = 0;
  if constexpr (requires { query.from_seq; }) {
    if (query.from_seq != kMaxAmount) seq = query.from_seq - 1;  // That one asks for the end.
  }
  if constexpr (std::is_same_v<T, ReadFeed>) seq = query.after;
  if constexpr (requires { query.at_seq; }) seq = query.at_seq.value_or(0);
  if constexpr (requires { query.min_seq; }) seq = std::max(seq, query.min_seq.value_or(0));
  return seq;
}

}  // namespace

Job::Job(std::string batch, const Hasher& hasher, std::shared_ptr<const Scope> scope)
    : bytes(std::move(batch)), scope_(std::move(scope)) {
  constexpr size_t kUsualCommandBytes = 44;
  requests.reserve(bytes.size() / kUsualCommandBytes + 1);
  account_hashes.reserve(requests.capacity());
  for (Reader records(bytes); !records.empty();) {
    Request& request = requests.emplace_back();
    request.first_account = static_cast<uint32_t>(account_hashes.size());
    Examine(records.Record(), request, hasher);
  }
  INVARIANT(account_hashes.size() <= std::numeric_limits<uint32_t>::max());
}

Problem Job::Examine(std::string_view command, Request& request, const Hasher& hasher) {
  request.command = command;
  if (command.empty() || !IsCommand(OpOf(command))) return ProblemWithCode(command);
  request.role = TraitsOf(OpOf(command)).role;
  return WithCommandType(
      OpOf(command), [&]<class T>(T && fields) __attribute__((flatten))->Problem {
        if (command.size() > kMaxCommandBytes || !DecodeCommand(command, fields)) {
          return "the command is cut short, too long, or has an unknown field";
        }
        if (Problem problem = Validate(fields)) return problem;
        Describe(fields, hasher, scope_.get(), request);
        if constexpr (SetsClockOrRetention(kOp<T>)) sets_clock_or_retention = true;
        if constexpr (Read<T>) {
          needed_seq = std::max(needed_seq, SeqNeededBy(fields));
        } else {
          writes = true;
        }
        ForEachAccount(
            fields,
            [&](std::string_view name) { AddAccount(name, /*pays=*/true, request, hasher); },
            [&](std::string_view name) { AddAccount(name, /*pays=*/false, request, hasher); });
        if constexpr (std::is_same_v<T, Atomic>) AddSteps(fields.commands, request, hasher);
        return std::nullopt;
      });
}

[[gnu::noinline]] void Job::AddSteps(std::string_view commands, Request& request,
                                     const Hasher& hasher) {
  List<std::string_view> payees;
  for (Reader records(commands); !records.empty(); ++request.step_count) {
    Request& step = steps.emplace_back(Request{.command = records.Record()});
    VisitStep(step.command, [&](const auto& fields) {
      Describe(fields, hasher, scope_.get(), step);
      ForEachAccount(
          fields, [&](std::string_view name) { AddAccount(name, /*pays=*/true, request, hasher); },
          [&](std::string_view name) { payees.push_back(name); });
    });
    request.role = std::max(request.role, step.role);
    if (request.denial == Denial::kNone) request.denial = step.denial;
  }
  for (const std::string_view name : payees) AddAccount(name, /*pays=*/false, request, hasher);
}

[[gnu::noinline]] void Job::AddAccount(std::string_view name, bool pays, Request& request,
                                       const Hasher& hasher) {
  account_hashes.push_back(hasher.OfAccount(name));
  ++request.account_count;
  if (pays) ++request.payer_count;
}

std::span<const Request> Job::StepsOf(const Request& request) const {
  const auto first = std::partition_point(steps.begin(), steps.end(), [&](const Request& step) {
    return step.command.data() < request.command.data();
  });
  return {first, request.step_count};
}

Problem ProblemWith(std::string_view command) {
  const Hasher hasher(0, 64);
  Request request;
  return Job("", hasher).Examine(command, request, hasher);
}

}  // namespace hotledger
