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
  Time now = std::chrono::sys_days(std::chrono::year(2021) / 3 / 13);
  std::vector<std::shared_ptr<const Segment>> segments;
  const auto apply = [&](std::span<const std::shared_ptr<Job>> jobs) {
    Group group;
    ASSERT_OK(engine->Apply(jobs, {.ledger = now}, group));
    if (group.entries != nullptr) segments.push_back(group.entries);
  };
  for (int i = 0; i < 1500; ++i) {
    // Some entries fall exactly on the hour, and so on some zone's midnight.
    now = i % 20 == 19 ? std::chrono::floor<std::chrono::hours>(now) + std::chrono::hours(1)
                       : now + std::chrono::milliseconds(1);
    const auto job = std::make_shared<Job>(
        BatchOf({source.Next(0, now), source.Next(0, now)}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    apply({&job, 1});
  }

  now += std::chrono::days(2);  // No hold is left to expire under a test.
  apply({});
  ASSERT_OK(engine->Commit(segments));
}

// Visits all entries after `after`, and returns where they end.
inline FeedPosition WalkFeed(Ledger& ledger, Seq after,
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
