// Which tokens are accepted, and what each role may send.

#ifndef NET_SERVER_ACCESS_ACCESS_H_
#define NET_SERVER_ACCESS_ACCESS_H_

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "engine/format/schema.h"
#include "net/server/policy/policy.h"

namespace hotledger {

// 256 random bits, in hex. With so many, a fast hash without salt is enough to store it.
std::string NewToken();

// SHA-256, in hex.
std::string TokenHash(std::string_view token);

// What a connection holds once it has shown a token.
struct Grant {
  explicit Grant(TokenRecord record) : token(std::move(record)) {}

  const TokenRecord token;
  std::atomic<bool> revoked = false;
};

// The least role that may send `op`. A transfer with a leg from outside needs Role::kAdmin too.
Role RoleFor(Op op);

// The message for what `role` may not send.
std::string BeyondRole(Role role);

// For any thread.
class Access {
 public:
  // Accepts these tokens from now on, and revokes the grants of all others.
  void Accept(const std::vector<TokenRecord>& tokens);

  // Null if `token` is not accepted. Its time tells nothing about those that are.
  std::shared_ptr<const Grant> Find(std::string_view token) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::shared_ptr<Grant>> grants_;
};

}  // namespace hotledger

#endif  // NET_SERVER_ACCESS_ACCESS_H_
