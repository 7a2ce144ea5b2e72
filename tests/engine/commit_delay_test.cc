// When a cluster's commit waits for its callers.

#include "engine/runtime/commit_delay.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

using std::chrono::microseconds;

class CommitDelayTest : public testing::Test {
 protected:
  // Commits for `time`, and returns for how long the next commit may then wait.
  microseconds Commit(size_t requests, microseconds time = microseconds(1000)) {
    delay.BeforeCommit(now);
    delay.AfterCommit(requests, now += time);
    return std::chrono::floor<microseconds>(std::max(delay.until(), now) - now);
  }

  CommitDelay delay;
  Instant now{std::chrono::hours(1)};
};

TEST_F(CommitDelayTest, ItEndsWhenTheCallersAreBackOrAfterAsLongAsACommit) {
  EXPECT_EQ(Commit(50).count(), 1000);
  delay.NoteArrival(49);
  EXPECT_FALSE(delay.gathered());
  delay.NoteArrival(1);
  EXPECT_TRUE(delay.gathered());
  EXPECT_EQ(Commit(50, std::chrono::seconds(1)).count(), 2000);
}

TEST_F(CommitDelayTest, CallersThatDoNotComeBackAreSeldomWaitedFor) {
  int waits = 0;
  for (int commit = 0; commit < 170; ++commit) waits += static_cast<int>(Commit(10).count() > 0);
  EXPECT_EQ(waits, 10);
}

TEST_F(CommitDelayTest, BulkLoadsAreNotWaitedFor) { EXPECT_EQ(Commit(4096).count(), 0); }

}  // namespace
}  // namespace hotledger
