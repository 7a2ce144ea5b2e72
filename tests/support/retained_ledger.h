// Writes a ledger on a test clock whose retention drops history, for the tests of its copies.

#ifndef TESTS_SUPPORT_RETAINED_LEDGER_H_
#define TESTS_SUPPORT_RETAINED_LEDGER_H_

#include <fmt/core.h>

#include "storage/backup/node_objects.h"
#include "tests/support/program.h"

namespace hotledger {

inline const Words kOnTestClock = {"--test-clock", "2030-01-01T00:00:00Z"};
inline constexpr int64_t kHourMs = 3'600'000;

// Opens "a", with a kept key, an open hold, and a retention of `history_hours`.
inline void StartRetained(Ledger& ledger, int64_t history_hours, bool discard) {
  Fund(ledger, "a", 1'000'000);
  for (const Reply& reply :
       RunAll(ledger, {Deduct{.key = "kept", .account = "a", .amount = 1, .keep_key = true},
                       Hold{"held", {{"a", kOutside, 7}}, 8000 * kHourMs},
                       Retain{"retain", kHourMs, history_hours * kHourMs, discard}})) {
    EXPECT_TRUE(reply.ok()) << JsonOf(reply);
  }
}

// Makes 50 deducts, whose keys are "HOUR-0" and so on, in each of the hours from `first` to `last`.
// After each hour it waits for the snapshot that is then due. Returns the last seq.
inline Seq SpendForHours(Ledger& ledger, int first, int last) {
  Seq seq = 0;
  for (int hour = first; hour <= last; ++hour) {
    Batch batch;
    for (int i = 0; i < 50; ++i) batch.Add(Deduct{fmt::format("{}-{}", hour, i), "a", 1});
    ledger.Run(std::move(batch));
    seq = ledger.Run(AdvanceClock{kHourMs}).seq;
    EXPECT_TRUE(Eventually([&] {
      NodeObjects objects(ledger, kFormatVersion);
      return !ListTables(objects, kSnapshotFolder, seq - 1).value().empty();
    }));
  }
  return seq;
}

// Waits until the ledger has dropped the entry at `seq`, and returns its base's seq.
inline Seq AwaitDropOf(Ledger& ledger, Seq seq) {
  Seq base_seq = 0;
  EXPECT_TRUE(Eventually([&] {
    base_seq = NodeObjects(ledger, kFormatVersion).BaseSeq().value();
    return base_seq >= seq;
  }));
  return base_seq;
}

// Checks what must outlive the history that StartRetained wrote, and the keys of the hour `recent`.
inline void ExpectRemembers(Ledger& ledger, int recent) {
  EXPECT_TRUE(
      ledger.Run(Deduct{.key = "kept", .account = "a", .amount = 1, .keep_key = true}).replayed);
  EXPECT_TRUE(ledger.Run(Deduct{fmt::format("{}-3", recent), "a", 1}).replayed);
  EXPECT_EQ(ledger.Run(Balance{"a"}).accounts.at(0).held, 7);
  EXPECT_EQ(BalanceOf(ledger, "a"), 1'000'000 - 1 - 50 * recent);
}

// Runs `hotledger digest`, which must succeed, and returns its line.
inline std::string DigestOf(const Words& place) {
  const Outcome outcome = Hotledger(Words{"digest"} + place);
  EXPECT_EQ(outcome.status, 0) << outcome.errors;
  return outcome.output.substr(0, outcome.output.find('\n'));
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_RETAINED_LEDGER_H_
