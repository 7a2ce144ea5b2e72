// Authenticates tokens, and keeps track of their use.

#ifndef NET_SERVER_ACCESS_ACCESS_H_
#define NET_SERVER_ACCESS_ACCESS_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/mutex.h"
#include "net/server/access/credential.h"

namespace hotledger {

// A shorter token could be guessed. It is never accepted, even if its hash was added.
inline constexpr size_t kMinTokenBytes = 16;

// Returns 256 random bits in hex. Such a token can't be guessed, so an unsalted hash stores it
// safely.
std::string NewToken();

// Returns the SHA-256 of `token` in hex.
std::string TokenHash(std::string_view token);

// How a token has been used.
struct TokenUse {
  std::optional<Time> last_used;
  // The requests that this daemon has refused it since it started.
  int64_t unauthorized = 0;
  int64_t rate_limited = 0;
};

// The message for what `role` may not send.
std::string BeyondRole(Role role);

// The set of accepted tokens. It is thread-safe.
class Access {
 public:
  // Accepts these tokens from now on, and revokes the credentials of all others.
  void Accept(const std::vector<TokenRecord>& tokens);

  // Returns null if `token` is not accepted, but not if it has only expired. The comparison takes
  // constant time, so timing reveals nothing about the accepted tokens.
  std::shared_ptr<const Credential> Find(std::string_view token) const;

  // Takes `now` as the last use of every token that was used since the previous call.
  void DateUses(Time now);

  // Its last use is the later of the one in `token` and the one that this daemon has dated.
  TokenUse UseOf(const TokenRecord& token) const;

 private:
  mutable Mutex mutex_;
  std::vector<std::shared_ptr<Credential>> credentials_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // NET_SERVER_ACCESS_ACCESS_H_
