#ifndef TESTS_SUPPORT_RANDOM_HISTORY_H_
#define TESTS_SUPPORT_RANDOM_HISTORY_H_

#include <string>
#include <vector>

#include "hotledger/feed.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/random_commands.h"
#include "tests/support/testing.h"

namespace hotledger {

// Makes a ledger with entries of every kind, over about three days from 2021-03-13 UTC.
inline void WriteRandomHistory(const std::string& folder, uint64_t seed) {
  const auto store = OpenStore(folder, {.create = true}).value();
  const auto engine = Engine::Open(*store, {}).value();
  Dice dice(seed);
  RandomCommands source(dice, /*short_times=*/true);
  ClockReading now{std::chrono::sys_days(std::chrono::year(2021) / 3 / 13), {}};
  std::vector<Group> groups(1500);
  for (size_t i = 0; i < groups.size(); ++i) {
    // Some entries fall exactly on the hour, and so on some zone's midnight.
    now.wall = i % 20 == 19
                   ? std::chrono::floor<std::chrono::hours>(now.wall) + std::chrono::hours(1)
                   : now.wall + std::chrono::milliseconds(1);
    const auto job = std::make_shared<Job>(
        BatchOf({source.Next(0, now.wall), source.Next(0, now.wall)}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    ASSERT_OK(engine->Apply({&job, 1}, now, groups[i]));
  }
  groups.emplace_back();
  now.wall += std::chrono::days(2);  // No hold is left to expire under a test.
  ASSERT_OK(engine->Apply({}, now, groups.back()));
  ASSERT_OK(engine->Commit(groups));
}

// Visits all entries after `after`, and returns where they end.
inline FeedPosition ReadFeed(Ledger& ledger, Seq after,
                             absl::FunctionRef<void(const FeedEntry&)> visit) {
  Feed feed(ledger, {after});
  absl::Status status;
  do {
    status = feed.Next(visit);
  } while (status.ok() && feed.position().seq < feed.ledger_seq());
  EXPECT_EQ(status, absl::OkStatus());
  return feed.position();
}

inline Seq LastSeq(Ledger& ledger) { return ledger.Run(Entries{kMaxAmount}).page->last_seq; }

}  // namespace hotledger

#endif  // TESTS_SUPPORT_RANDOM_HISTORY_H_
