// Data of format 1 moves up whole, wherever the process that moves it is killed.

#include <filesystem>

#include "tests/support/folder_contents.h"
#include "tests/support/retained_ledger.h"

namespace hotledger {
namespace {

class UpgradeTest : public testing::Test {
 protected:
  // For each system call that changes a name or syncs, starts from a new copy of the sample, runs
  // the program with `words` under strace, which kills it at that call, and then calls `check`.
  void KillAtEveryStep(const Words& words, const std::function<void()>& check) {
    int kills = 0;
    for (const char* calls : {"?rename,?renameat,?renameat2", "?unlink,?unlinkat"}) {
      for (int step = 1;; ++step, ++kills) {
        SCOPED_TRACE(fmt::format("{} {}", calls, step));
        Reset();
        const Outcome outcome = RunProgram(
            Words{"strace", "-fqq", "-o", "/dev/null", "-e", fmt::format("trace={}", calls), "-e",
                  fmt::format("inject={}:signal=KILL:when={}", calls, step),
                  // The leak checker can't work under a tracer.
                  "-E", "ASAN_OPTIONS=detect_leaks=0", kProgram} +
            words);
        if (outcome.status == 0) break;
        ASSERT_EQ(outcome.status, 128 + SIGKILL) << outcome.errors;
        check();
      }
    }
    EXPECT_GE(kills, 5);
  }

  void Reset() const {
    std::filesystem::remove_all(scratch / "sample");
    std::filesystem::copy(HOTLEDGER_SOURCE_DIR "/tests/released/format-1", scratch / "sample",
                          std::filesystem::copy_options::recursive);
  }

  static void ExpectSound(const Words& place, const std::string& digest) {
    const Outcome outcome = Hotledger(Words{"verify", "--expect", digest} + place);
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
  }

  ScratchFolder scratch;
  std::string ledger = scratch / "sample/ledger";
  std::string backup = scratch / "sample/backup";
};

TEST_F(UpgradeTest, ALedgerIsWholeAfterAKillAtAnyStep) {
  Reset();
  const std::string digest = DigestOf({"--data", ledger});
  const Words write = {"open", "new", "--data", ledger};
  KillAtEveryStep(write, [&] {
    ExpectSound({"--data", ledger}, digest);
    EXPECT_EQ(Hotledger(write).status, 0);
    EXPECT_HAS(ReadFile(ledger + "/LEDGER"), fmt::format("format {}", kFormatVersion));
  });
}

TEST_F(UpgradeTest, ABackupIsWholeAfterAKillAtAnyStep) {
  Reset();
  const std::string old_digest = DigestOf({backup});
  const std::string newer = scratch / "newer";
  ASSERT_EQ(Hotledger({"restore", backup, "--data", newer}).status, 0);
  ASSERT_EQ(Hotledger({"open", "new", "--data", newer}).status, 0);
  const std::string new_digest = DigestOf({"--data", newer});
  const Words extend = {"backup", backup, "--data", newer};
  KillAtEveryStep(extend, [&] {
    ExpectSound({backup}, old_digest);
    EXPECT_EQ(Hotledger(extend).status, 0);
    EXPECT_EQ(DigestOf({backup}), new_digest);
    for (const auto& [name, hash] : ContentsOf(backup)) {
      EXPECT_FALSE(name.starts_with("BACKUP") || name.ends_with(".blocks")) << name;
    }
  });
}

TEST_F(UpgradeTest, AFirstBackupThatWasKilledIsNotRestoredUntilItIsFinished) {
  const std::string fresh = scratch / "sample/fresh";
  const Words back_up = {"backup", fresh, "--data", ledger};
  KillAtEveryStep(back_up, [&] {
    EXPECT_EQ(Hotledger({"restore", fresh, "--data", scratch / "restored"}).status, 2);
    EXPECT_EQ(Hotledger(back_up).status, 0);
    EXPECT_EQ(DigestOf({fresh}), DigestOf({"--data", ledger}));
  });
}

TEST_F(UpgradeTest, ABackupThatIsDamagedOrAnotherLedgersIsLeftAsItIs) {
  Reset();
  ASSERT_EQ(Hotledger({"open", "a", "--data", scratch / "other"}).status, 0);
  std::string blocks = ReadFile(backup + "/000001.blocks");
  blocks[blocks.size() / 2] ^= 1;
  WriteFile(backup + "/000001.blocks", blocks);
  const auto before = ContentsOf(backup);
  EXPECT_HAS(Hotledger({"backup", backup, "--data", scratch / "other"}).errors, "another ledger");
  for (const Words& words : {Words{"backup", backup, "--data", ledger}, Words{"verify", backup},
                             Words{"restore", backup, "--data", scratch / "restored"}}) {
    const Outcome outcome = Hotledger(words);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_HAS(outcome.errors, "000001.blocks");
  }
  EXPECT_EQ(ContentsOf(backup), before);
}

}  // namespace
}  // namespace hotledger
