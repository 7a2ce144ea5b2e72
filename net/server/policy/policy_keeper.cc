#include "net/server/policy/policy_keeper.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "net/server/policy/change_records.h"
#include "net/server/policy/policy_requests.h"
#include "net/server/policy/token_list.h"

namespace hotledger {
namespace {

absl::Status EditNothing(Policy& /*policy*/) { return absl::OkStatus(); }

// The log has every change, also those that the policy no longer has room for.
void LogChange(const ChangeRecord& record) {
  spdlog::info("the token \"{}\" sent {} {}", record.by, record.op, record.details);
}

}  // namespace

PolicyKeeper::PolicyKeeper(PolicyShelf shelf, std::string startup_hash, Access& access,
                           Throttle& throttle)
    : shelf_(std::move(shelf)),
      startup_hash_(std::move(startup_hash)),
      access_(access),
      throttle_(throttle) {}

Policy PolicyKeeper::policy() const {
  const MutexLock lock(mutex_);
  Policy policy = policy_;
  for (const ChangeRecord& record : unstored_records_) KeepChange(record, policy.changes);
  return policy;
}

absl::Status PolicyKeeper::Load(const std::string& node) {
  const auto share = [&](Policy& policy) {
    if (!node.empty()) ShareStartupToken(node, startup_hash_, policy);
    return absl::OkStatus();
  };
  return Store(share, nullptr);
}

absl::Status PolicyKeeper::Change(const Edit& edit, const ChangeRecord& record) {
  return Store(edit, &record);
}

absl::Status PolicyKeeper::Store(const Edit& edit, const ChangeRecord* record) {
  while (true) {
    ASSIGN_OR_RETURN(const std::string before, shelf_.load());
    ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(before));
    const std::string stored = Encode(policy);
    MutexLock lock(mutex_);
    for (const auto& [name, tokens] : unstored_revocations_) RevokeAll(tokens, policy);
    const std::vector<ChangeRecord> waiting = unstored_records_;
    lock.Unlock();
    for (const ChangeRecord& earlier : waiting) KeepChange(earlier, policy.changes);
    for (TokenRecord& token : policy.tokens) token.last_used = access_.UseOf(token).last_used;

    const std::string unedited = Encode(policy);
    RETURN_IF_ERROR(edit(policy));
    const bool recorded = record != nullptr && Encode(policy) != unedited;
    if (recorded) KeepChange(*record, policy.changes);
    // Without a change nothing is written, so that a node can start while writes are refused.
    std::string after = before;
    if (Encode(policy) != stored) {
      ++policy.version;
      after = PackPolicy(policy);
      ASSIGN_OR_RETURN(const bool replaced, shelf_.replace(before, after));
      if (!replaced) continue;
    }
    RETURN_IF_ERROR(Adopt(after));
    if (recorded) LogChange(*record);

    lock.Lock();
    for (const ChangeRecord& earlier : waiting) std::erase(unstored_records_, earlier);
    for (const auto& [name, tokens] : std::exchange(unstored_revocations_, {})) {
      spdlog::info("the revocation of the token \"{}\" is now stored", name);
    }
    return absl::OkStatus();
  }
}

// A token is revoked because it may have leaked, so it stops working even if that can't be stored.
absl::Status PolicyKeeper::Revoke(const boost::json::object& request, const TokenContext& context,
                                  const ChangeRecord& record) {
  const std::string name(TextField(request, "name"));
  MutexLock lock(mutex_);
  const auto earlier = unstored_revocations_.find(name);
  const bool repeated =
      earlier != unstored_revocations_.end() && MayManage(context.sender, earlier->second.front());
  lock.Unlock();
  const auto no_such_token = [](const absl::Status& status) {
    return absl::IsNotFound(status) || absl::IsPermissionDenied(status);
  };
  absl::Status status = Change(
      [&](Policy& policy) {
        absl::Status revoked = RevokeToken(request, context, policy);
        return repeated && no_such_token(revoked) ? absl::OkStatus() : revoked;
      },
      record);
  if (status.ok() || absl::IsInvalidArgument(status) || no_such_token(status)) return status;

  lock.Lock();
  Policy policy = policy_;
  if (RevokeToken(request, context, policy).ok()) {
    for (TokenRecord& token : NewlyRevoked(policy_, policy, startup_hash_))
      unstored_revocations_[name].push_back(std::move(token));
    KeepChange(record, unstored_records_);
    LogChange(record);
    policy_ = std::move(policy);
    AcceptTokens();
  } else if (!repeated) {
    return status;
  }
  const std::string message = fmt::format(
      "this daemon now refuses the token \"{}\", but could not store that ({}); it tries again "
      "every second, and a restart before it succeeds would make the token valid again",
      name, std::string(status.message()));
  if (!repeated) spdlog::warn("{}", message);
  return {status.code(), message};
}

void PolicyKeeper::Note(const ChangeRecord& record) {
  LogChange(record);
  const MutexLock lock(mutex_);
  KeepChange(record, unstored_records_);
}

void PolicyKeeper::StoreWhatWaits() {
  if (const MutexLock lock(mutex_); unstored_revocations_.empty() && unstored_records_.empty())
    return;
  Store(EditNothing, nullptr).IgnoreError();
}

void PolicyKeeper::StoreLastUses() { Store(EditNothing, nullptr).IgnoreError(); }

absl::Status PolicyKeeper::Adopt(const std::string& packed) {
  ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(packed));
  const MutexLock lock(mutex_);
  if (policy.version < policy_.version) return absl::OkStatus();
  if (policy.flow != policy_.flow) throttle_.Set(policy.flow);
  for (const auto& [name, tokens] : unstored_revocations_) RevokeAll(tokens, policy);
  policy_ = std::move(policy);
  AcceptTokens();
  return absl::OkStatus();
}

void PolicyKeeper::AcceptStandbys(const std::string& token) {
  const MutexLock lock(mutex_);
  standbys_hash_ = TokenHash(token);
  AcceptTokens();
}

void PolicyKeeper::AcceptTokens() {
  std::vector<TokenRecord> tokens = AcceptedTokens(policy_, startup_hash_);
  if (!standbys_hash_.empty()) tokens.push_back({"standby", Role::kRead, standbys_hash_});
  access_.Accept(tokens);
}

}  // namespace hotledger
