// The ordinary commands that take an account from one balance and overdraft to another. An import
// sends them, and a reconciliation writes them down.

#ifndef TOOLS_CSV_ADJUSTMENT_H_
#define TOOLS_CSV_ADJUSTMENT_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "tools/csv/balance_table.h"

namespace hotledger {

// In the order in which they must take effect.
enum class Step : uint8_t { kRaiseOverdraft, kMove, kSetOverdraft };
inline constexpr std::array kSteps = {Step::kRaiseOverdraft, Step::kMove, Step::kSetOverdraft};

struct Adjustment {
  // Of a new account. Its keys come from its name alone, and even a balance of 0 is recorded under
  // one, so that a later file with another balance is known for a conflict.
  static Adjustment Opening(const Row& to, bool guarded = true) {
    return {.to = to, .guarded = guarded};
  }

  // Overwrites `key` with the step's, and returns it.
  std::string_view KeyFor(Step step, std::string& key) const;

  // Empty if the step isn't needed. The command views `key`, which is overwritten.
  std::optional<Command> CommandFor(Step step, std::string& key) const;

  const Row& to;
  const Row* from = nullptr;  // Its version goes into the keys.
  bool guarded = true;        // The money moves only if the account is still as `from` has it.
  int attempt = 1;            // A move that was refused has used up the keys of its attempt.
};

}  // namespace hotledger

#endif  // TOOLS_CSV_ADJUSTMENT_H_
