#include "net/server/access/access.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <utility>

#include "absl/strings/escaping.h"
#include "engine/base/check.h"

namespace hotledger {
namespace {

using Bits256 = std::array<unsigned char, 32>;

std::string HexOf(const Bits256& bits) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(bits.data()), bits.size()});
}

}  // namespace

std::string NewToken() {
  Bits256 bits{};
  INVARIANT(RAND_bytes(bits.data(), bits.size()) == 1);
  return HexOf(bits);
}

std::string TokenHash(std::string_view token) {
  // Look the algorithm up once. That costs more than hashing, and every HTTP request needs a hash.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  Bits256 bits{};
  INVARIANT(EVP_Digest(token.data(), token.size(), bits.data(), nullptr, sha256, nullptr) == 1);
  return HexOf(bits);
}

std::string BeyondRole(Role role) {
  return role == Role::kRead
             ? "a read token may only read the ledger, its status and its rate limits"
             : "a spend token can't bring money from outside, change settings, use force unless it "
               "is given that, use a key that starts with import: or reconcile-, or manage the "
               "daemon";
}

void Access::Accept(const std::vector<TokenRecord>& tokens) {
  const MutexLock lock(mutex_);
  std::vector<std::shared_ptr<Credential>> accepted;
  for (const TokenRecord& token : tokens) {
    std::shared_ptr<Credential> same;
    std::shared_ptr<Throttle::TokenRate> rate;  // The secrets of one token share it.
    for (const auto* list : {&credentials_, &accepted}) {
      for (const std::shared_ptr<Credential>& known : *list) {
        const TokenRecord& old = known->token_;
        if (old.role != token.role || old.rate != token.rate || old.scope != token.scope) continue;
        if (old.sha256 == token.sha256) same = known;
        if (old.name == token.name) rate = known->rate_;
      }
    }
    if (token.rate && rate == nullptr) {
      rate = std::make_shared<Throttle::TokenRate>(Throttle::TokenRate{*token.rate});
    }
    if (same == nullptr) same = std::make_shared<Credential>(token, std::move(rate));
    same->expires_at_ = token.expires_at.value_or(Time::max());
    same->replaced_ = token.replaced;
    accepted.push_back(std::move(same));
  }
  for (const std::shared_ptr<Credential>& old : credentials_) {
    old->revoked_ = std::count(accepted.begin(), accepted.end(), old) == 0;
  }
  credentials_ = std::move(accepted);
}

std::shared_ptr<const Credential> Access::Find(std::string_view token) const {
  if (token.size() < kMinTokenBytes) return nullptr;
  const std::string hash = TokenHash(token);
  const MutexLock lock(mutex_);
  std::shared_ptr<const Credential> found;
  for (const auto& credential : credentials_) {
    const std::string& known = credential->token_.sha256;
    if (known.size() == hash.size() && CRYPTO_memcmp(known.data(), hash.data(), hash.size()) == 0) {
      found = credential;
    }
  }
  return found;
}

void Access::DateUses(Time now) {
  const MutexLock lock(mutex_);
  for (const auto& credential : credentials_) {
    if (credential->used_.exchange(false)) credential->last_used_ = now;
  }
}

TokenUse Access::UseOf(const TokenRecord& token) const {
  const MutexLock lock(mutex_);
  for (const auto& credential : credentials_) {
    if (credential->token_.sha256 != token.sha256) continue;
    return {std::max(token.last_used, credential->last_used_), credential->unauthorized_,
            credential->rate_limited_};
  }
  return {token.last_used};
}

}  // namespace hotledger
