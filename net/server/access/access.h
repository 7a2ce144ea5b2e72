// Authenticates tokens, and says which commands each role may send.

#ifndef NET_SERVER_ACCESS_ACCESS_H_
#define NET_SERVER_ACCESS_ACCESS_H_

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/mutex.h"
#include "engine/format/schema.h"
#include "net/server/policy/policy.h"

namespace hotledger {

// A shorter token could be guessed. It is never accepted, even if its hash was added.
inline constexpr size_t kMinTokenBytes = 16;

// Returns 256 random bits in hex. Such a token can't be guessed, so an unsalted hash stores it
// safely.
std::string NewToken();

// Returns the SHA-256 of `token` in hex.
std::string TokenHash(std::string_view token);

// A connection holds a grant once it has authenticated, and watches it for revocation.
struct Grant {
  explicit Grant(TokenRecord record) : token(std::move(record)) {}

  const TokenRecord token;
  std::atomic<bool> revoked = false;
};

// The message for what `role` may not send.
std::string BeyondRole(Role role);

// The set of accepted tokens. It is thread-safe.
class Access {
 public:
  // Accepts these tokens from now on, and revokes the grants of all others.
  void Accept(const std::vector<TokenRecord>& tokens);

  // Returns null if `token` is not accepted. The comparison takes constant time, so timing reveals
  // nothing about the accepted tokens.
  std::shared_ptr<const Grant> Find(std::string_view token) const;

 private:
  mutable Mutex mutex_;
  std::vector<std::shared_ptr<Grant>> grants_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // NET_SERVER_ACCESS_ACCESS_H_
