// Failures are absl::Status values, passed up. A broken invariant aborts, in every build.

#ifndef ENGINE_BASE_CHECK_H_
#define ENGINE_BASE_CHECK_H_

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace hotledger {

[[noreturn]] inline void AbortOnBrokenInvariant(const char* file, int line, const char* condition) {
  std::fprintf(stderr, "hotledger has a bug: %s:%d: %s does not hold\n", file, line, condition);
  std::abort();
}

}  // namespace hotledger

#define INVARIANT(condition) \
  ((condition) ? void() : ::hotledger::AbortOnBrokenInvariant(__FILE__, __LINE__, #condition))

#define HOTLEDGER_JOIN_EXPANDED(a, b) a##b
#define HOTLEDGER_JOIN(a, b) HOTLEDGER_JOIN_EXPANDED(a, b)
#define HOTLEDGER_UNIQUE_NAME HOTLEDGER_JOIN(result_, __COUNTER__)

// NOLINTBEGIN(bugprone-macro-parentheses): `result` and `target` are declarations.
#define HOTLEDGER_RETURN_IF_ERROR(result, expression)                    \
  do {                                                                   \
    if (absl::Status result = (expression); !result.ok()) return result; \
  } while (false)
#define HOTLEDGER_ASSIGN_OR_RETURN(result, target, expression)       \
  auto result = (expression);                                        \
  if (!result.ok()) return absl::Status(std::move(result).status()); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)

#define RETURN_IF_ERROR(expression) HOTLEDGER_RETURN_IF_ERROR(HOTLEDGER_UNIQUE_NAME, expression)
#define ASSIGN_OR_RETURN(target, expression) \
  HOTLEDGER_ASSIGN_OR_RETURN(HOTLEDGER_UNIQUE_NAME, target, expression)

#endif  // ENGINE_BASE_CHECK_H_
