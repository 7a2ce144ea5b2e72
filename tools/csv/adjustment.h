// The ordinary commands that take an account from one balance and overdraft to another. An import
// sends them, and a reconciliation writes them to a file.

#ifndef TOOLS_CSV_ADJUSTMENT_H_
#define TOOLS_CSV_ADJUSTMENT_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "tools/csv/balance_table.h"

namespace hotledger {

// The steps of an adjustment, in the order in which they must take effect.
enum class AdjustmentStep : uint8_t { kPrepareDebt, kRaiseOverdraft, kMove, kSetOverdraft };
inline constexpr std::array kSteps = {AdjustmentStep::kPrepareDebt, AdjustmentStep::kRaiseOverdraft,
                                      AdjustmentStep::kMove, AdjustmentStep::kSetOverdraft};

struct Adjustment {
  // The adjustment that gives a new account its balance. The idempotency keys depend only on the
  // account's name. Even a balance of 0 is recorded under one, so that a later file with another
  // balance is detected as a conflict. It also sets the freeze and the limits, and no prefix of its
  // steps lets the account spend what they forbid.
  static Adjustment Opening(const Row& to, bool guarded = true) {
    return {.to = to, .guarded = guarded};
  }

  // Writes the step's idempotency key into `key`, and returns it.
  std::string_view KeyFor(AdjustmentStep step, std::string& key) const;

  // Returns nothing if the step isn't needed. The command's key is stored in `key`.
  std::optional<Command> CommandFor(AdjustmentStep step, std::string& key) const;

  const Row& to;
  const Row* from = nullptr;  // Its version goes into the keys.
  bool guarded = true;        // The money moves only if the account is still as `from` has it.
  int attempt = 1;            // Goes into the keys too, as a refusal uses its key up.

 private:
  std::optional<Command> RestrictedOpening(AdjustmentStep step, std::string& key) const;
};

}  // namespace hotledger

#endif  // TOOLS_CSV_ADJUSTMENT_H_
