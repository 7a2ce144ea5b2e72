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
             : "a spend token can't bring money from outside, change settings, use a key that "
               "starts with import: or reconcile-, or manage the daemon";
}

void Access::Accept(const std::vector<TokenRecord>& tokens) {
  const MutexLock lock(mutex_);
  const auto same = [](const TokenRecord& a, const TokenRecord& b) {
    return a.sha256 == b.sha256 && a.role == b.role;
  };
  std::erase_if(grants_, [&](const std::shared_ptr<Grant>& grant) {
    return grant->revoked =
               std::none_of(tokens.begin(), tokens.end(),
                            [&](const TokenRecord& token) { return same(token, grant->token); });
  });
  for (const TokenRecord& token : tokens) {
    const auto granted = [&](const std::shared_ptr<Grant>& grant) {
      return same(token, grant->token);
    };
    if (std::none_of(grants_.begin(), grants_.end(), granted))
      grants_.push_back(std::make_shared<Grant>(token));
  }
}

std::shared_ptr<const Grant> Access::Find(std::string_view token) const {
  if (token.size() < kMinTokenBytes) return nullptr;
  const std::string hash = TokenHash(token);
  const MutexLock lock(mutex_);
  std::shared_ptr<const Grant> found;
  for (const auto& grant : grants_) {
    const std::string& known = grant->token.sha256;
    if (known.size() == hash.size() && CRYPTO_memcmp(known.data(), hash.data(), hash.size()) == 0) {
      found = grant;
    }
  }
  return found;
}

}  // namespace hotledger
