// The one Lua script that hotledger recognizes. No Lua is run: the session does what it would do.

#ifndef NET_SERVER_RESP_SCRIPTS_H_
#define NET_SERVER_RESP_SCRIPTS_H_

#include <deque>
#include <string>
#include <string_view>

#include "engine/base/mutex.h"

namespace hotledger {

// Runs the command that the first argument names, with the keys and then the other arguments.
// docs/redis.md publishes this text, and applications hold copies of it, so it can never change.
inline constexpr std::string_view kPublishedScript =
    "for i, key in ipairs(KEYS) do table.insert(ARGV, i + 1, key) end "
    "return redis.call(unpack(ARGV))";

// Whether `text` is the published script, with any white space around and between its words.
bool IsPublishedScript(std::string_view text);

// The SHA-1 digests by which EVALSHA may name the published script. A client hashes its own copy,
// so each way to space the script has a digest of its own. Thread-safe.
class ScriptDigests {
 public:
  ScriptDigests();

  // Returns the digest of `text`, a copy of the published script, and remembers it.
  std::string Add(std::string_view text);

  bool Has(std::string_view digest) const;

 private:
  mutable SharedMutex mutex_;
  std::deque<std::string> digests_ ABSL_GUARDED_BY(mutex_);  // Oldest first.
};

}  // namespace hotledger

#endif  // NET_SERVER_RESP_SCRIPTS_H_
