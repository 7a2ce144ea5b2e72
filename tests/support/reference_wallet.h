// An account of the reference ledger: its plain money, its grants and its windows.

#ifndef TESTS_SUPPORT_REFERENCE_WALLET_H_
#define TESTS_SUPPORT_REFERENCE_WALLET_H_

#include <string>
#include <vector>

#include "absl/time/civil_time.h"
#include "hotledger/reply.h"

namespace hotledger::reference {

// Some money, and where it was drawn from.
struct Part {
  Seq grant = 0;  // 0 for plain money and the overdraft.
  Amount amount = 0;
};

// In the order in which they were drawn.
using Parts = std::vector<Part>;

Amount Sum(const Parts& parts);

// Removes the last `amount` from `parts`, and returns it.
Parts CutLast(Parts& parts, Amount amount);

struct Grant {
  Amount remaining() const { return free + pinned; }

  Seq seq = 0;
  int64_t priority = 0;
  Time deadline = Time::max();
  Amount free = 0;
  Amount pinned = 0;
  Amount lapsed = 0;
};

struct Wallet {
  Amount Balance() const;
  Amount Available() const { return Balance() - held + settings.overdraft; }
  bool HasWindow() const {
    return settings.window_amount != kNoLimit || settings.window_count != kNoLimit;
  }
  const Grant* FindGrant(Seq grant) const;
  Grant& GrantOf(Seq grant);

  // Turns `amount` of the plain money into a grant.
  void AddGrant(const Grant& grant, Amount amount);

  // All money that leaves is pinned first. Pin adds to `parts` until they come to `amount`, and
  // PinOnly takes what it can of one grant.
  void Pin(Amount amount, Time now, Parts& parts);
  Part PinOnly(Seq grant, Amount amount);
  void Spend(const Parts& parts);
  void Unpin(const Parts& parts, Time now);

  // Returns `parts`, which have arrived as plain money, to where they were drawn from.
  void GiveBack(const Parts& parts, Time now);
  void PayDebt(Time now);

  std::string asset{};
  Seq opened = 0;
  Seq seq = 0;       // The entry that left the wallet like this,
  Seq previous = 0;  // and its entry before that.
  int64_t version = 0;
  Amount plain = 0;
  Amount held = 0;
  Amount lapsed = 0;            // In the entry at `seq` alone.
  std::vector<Grant> grants{};  // All that it ever had, in the order of spending.
  Settings settings{};
  Amount spent = 0;  // This and `commands` count the window of the entry at `seq`.
  int64_t commands = 0;
};

// When the window that contains `time` ends.
Time EndOfWindow(const Settings& settings, Time time);

// The day that a clock in `zone` shows at `time`.
absl::CivilDay LocalDay(const std::string& zone, Time time);

}  // namespace hotledger::reference

#endif  // TESTS_SUPPORT_REFERENCE_WALLET_H_
