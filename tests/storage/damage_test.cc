// Stored files that are harmed at rest.

#include <fmt/core.h>

#include <filesystem>

#include "bench/child_process.h"
#include "engine/audit.h"
#include "storage/rocksdb/rocks_store.h"
#include "tests/support/random_commands.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

namespace fs = std::filesystem;

constexpr Tuning kSmall = {.group_commands = 20,
                           .journal_tail_bytes = 0,
                           .key_table_size = 30,
                           .key_page_size = 16,
                           .checkpoint_entries = 40};

void CopyFolder(const std::string& from, const std::string& to) {
  fs::remove_all(to);
  fs::copy(from, to, fs::copy_options::recursive);
}

class DamageTest : public testing::Test {
 protected:
  // Leaves a ledger with sorted files, a live WAL, keys on disk and a checkpoint, and older copies.
  void SetUp() override {
    for (int opening = 0; opening < 3; ++opening) {
      const auto ledger = LedgerOn(OpenStore(sound, {.create = true}), kSmall);
      for (int batch = 0; batch < 8; ++batch) {
        std::vector<Command> commands(20);
        for (Command& command : commands) command = source.Next(0, {});
        RunAll(*ledger, commands);
        for (const Command& command : commands) {
          std::visit(
              [&]<class T>(const T& write) {
                if constexpr (KeyedWrite<T>) questions.emplace_back(Lookup{write.key});
                if constexpr (std::is_same_v<T, Open>)
                  questions.emplace_back(Statement{write.account});
              },
              command);
        }
        if (batch == 4) KeepOlderCopies();
      }
      questions.insert(questions.end(), {Accounts{}, Totals{}, Totals{50}});
      answers = RunAll(*ledger, questions);
    }
  }

  void KeepOlderCopies() {
    std::error_code gone_meanwhile;
    for (fs::recursive_directory_iterator at(sound); at != fs::end(at);
         at.increment(gone_meanwhile)) {
      if (at->is_regular_file(gone_meanwhile))
        older[fs::relative(*at, sound)] = ReadFile(at->path());
    }
  }

  // Either every answer is what it was, or the ledger says that it is damaged. Returns which.
  bool ServesAllOrRefuses() {
    auto store = OpenStore(harmed, {.create = true});
    auto pipeline = store.ok() ? Pipeline::Open(*std::move(store), kSmall) : store.status();
    if (!pipeline.ok()) {
      EXPECT_TRUE(absl::IsDataLoss(pipeline.status()) ||
                  absl::IsFailedPrecondition(pipeline.status()))
          << pipeline.status();
      return false;
    }
    const std::vector<Reply> replies = RunAll(*Embed(*std::move(pipeline)), questions);
    for (size_t i = 0; i < replies.size(); ++i) {
      if (replies[i].status == Status::kOutcomeUnknown) {
        EXPECT_HAS(replies[i].message, "damage");
        return false;
      }
      EXPECT_EQ(JsonOf(replies[i]), JsonOf(answers[i]));
    }
    return true;
  }

  absl::Status Rebuild(bool trust_journal_end = false) const {
    return RebuildStore(harmed, trust_journal_end, [](Store& store) {
      return Audit::Run(store, kSmall, true, nullptr).status();
    });
  }

  fs::path LiveWal() const {
    for (const auto& file : fs::directory_iterator(harmed + "/journal")) {
      if (file.path().extension() == ".log" && file.file_size() > 0) return file;
    }
    return {};
  }

  Dice dice{3};
  RandomCommands source{dice, /*short_times=*/false};
  ScratchFolder scratch{"/dev/shm"};
  std::string sound = scratch / "sound";
  std::string harmed = scratch / "harmed";
  std::map<fs::path, std::string> older;
  std::vector<Command> questions;
  std::vector<Reply> answers;
};

TEST_F(DamageTest, EachFileHarmedInEachWayIsServedInFullOrRefused) {
  std::array<int, 2> served{};
  for (const auto& file : fs::recursive_directory_iterator(sound)) {
    if (!file.is_regular_file()) continue;
    const fs::path name = fs::relative(file, sound);
    const std::string bytes = ReadFile(file.path());
    std::map<std::string, std::optional<std::string>> harms = {{"deleted", std::nullopt},
                                                               {"emptied", ""}};
    if (older.contains(name)) harms["swapped for an older copy"] = older[name];
    for (int64_t i = 0; i < Setting("HOTLEDGER_HARMS", 3) && !bytes.empty(); ++i) {
      const size_t at = i == 0 ? bytes.size() - 1 : dice.Below(bytes.size());
      std::string flipped = bytes;
      flipped[at] = static_cast<char>(flipped[at] ^ (1 << dice.Below(8)));
      harms[fmt::format("flipped at {}", at)] = flipped;
      harms[fmt::format("cut at {}", at)] = bytes.substr(0, at);
    }
    for (const auto& [how, contents] : harms) {
      SCOPED_TRACE(name.string() + ' ' + how);
      CopyFolder(sound, harmed);
      contents ? WriteFile(harmed / name, *contents) : void(fs::remove(harmed / name));
      const bool whole = ServesAllOrRefuses();
      ++served.at(whole ? 1 : 0);
      if (!whole && *name.begin() == "derived") {
        ASSERT_OK(Rebuild());
        EXPECT_TRUE(ServesAllOrRefuses());
      }
      ASSERT_FALSE(HasFailure());
    }
  }
  std::cout << served[1] << " served in full, " << served[0] << " refused\n";
  EXPECT_GT(std::min(served[0], served[1]), 20);
}

// RocksDB by itself would open each of these, with less in it.
TEST_F(DamageTest, AWalThatLostAcknowledgedWritesIsRefusedAndLeftAsItWas) {
  CopyFolder(sound, harmed);
  const fs::path wal = LiveWal();
  const std::string bytes = ReadFile(wal);
  std::string flipped = bytes;
  flipped[bytes.find_last_not_of('\0') / 2] ^= 1;
  for (const std::string& left : {older.at(fs::relative(wal, harmed)), flipped, std::string()}) {
    WriteFile(wal, left);
    for (int attempt = 0; attempt < 2; ++attempt)
      EXPECT_HAS(OpenLedger(harmed).status().ToString(), "were acknowledged");
    EXPECT_FALSE(Rebuild().ok());
    EXPECT_EQ(ReadFile(wal), left);
  }
  WriteFile(wal, bytes);
  EXPECT_TRUE(ServesAllOrRefuses());
}

TEST_F(DamageTest, ALostNoteOfTheJournalsEndNeedsTheOperatorsWord) {
  CopyFolder(sound, harmed);
  const uint64_t history = OpenStore(sound, {}).value()->identity().history;
  fs::remove(harmed + "/HEAD");
  EXPECT_HAS(Rebuild().ToString(), "HEAD");
  ASSERT_OK(Rebuild(/*trust_journal_end=*/true));
  EXPECT_NE(OpenStore(harmed, {}).value()->identity().history, history);
  EXPECT_TRUE(ServesAllOrRefuses());
}

TEST_F(DamageTest, MissingDerivedStateIsMadeAgainAndAnotherLedgersIsRefused) {
  CopyFolder(sound, harmed);
  fs::remove_all(harmed + "/derived");
  EXPECT_TRUE(ServesAllOrRefuses());

  const std::string other = scratch / "other";
  LedgerOn(OpenStore(other, {.create = true}), {.checkpoint_entries = 1})->Run(Open{"a"});
  CopyFolder(other + "/derived", harmed + "/derived");
  EXPECT_HAS(OpenLedger(harmed).status().ToString(), "another history");
}

TEST(Damage, ZerosAheadOfTheWalAreNone) {
  const ScratchFolder scratch;
  for (Seq seq = 0; seq < 600;) {
    const auto ledger = OpenLedger(scratch / "ledger").value();
    for (int i = 0; i < 200; ++i, ++seq)
      ASSERT_EQ(ledger->Run(Cancel{std::to_string(seq)}).seq, seq + 1);
    EXPECT_TRUE(
        std::any_of(fs::directory_iterator(scratch / "ledger/journal"), {}, [](const auto& file) {
          return file.path().extension() == ".log" && file.file_size() > 128 << 10;
        }));
  }
}

TEST(Damage, AHoleAmidTheWalIsRefusedEvenIfTheNoteIsStale) {
  const ScratchFolder scratch;
  const std::string folder = scratch / "ledger";
  auto ledger = OpenLedger(folder).value();
  const std::string stale_note = ReadFile(folder + "/HEAD");
  const std::string name(128, 'n');
  for (int i = 0; i < 10; ++i)
    ledger->Run(Transfer{std::to_string(i), List<Leg>(200, {kOutside, name, 1})});
  ledger.reset();
  WriteFile(folder + "/HEAD", stale_note);
  for (const auto& file : fs::directory_iterator(folder + "/journal")) {
    std::string bytes = ReadFile(file.path());
    if (file.path().extension() == ".log")
      WriteFile(file.path(), bytes.replace(bytes.size() / 2, 1, "?"));
  }
  EXPECT_HAS(OpenLedger(folder).status().ToString(), "are gone from");
}

}  // namespace
}  // namespace hotledger
