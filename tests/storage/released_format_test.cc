// Each folder in tests/released holds a ledger and a backup that a release wrote, with questions
// and the answers that it gave. None may ever be changed or removed.

#include <fmt/core.h>

#include <filesystem>

#include "storage/rocksdb/rocks_store.h"
#include "tests/support/program.h"
#include "tests/support/random_commands.h"

namespace hotledger {
namespace {

const std::filesystem::path kReleased = HOTLEDGER_SOURCE_DIR "/tests/released";

// With small sizes, so that it has every kind of record, and as of a time far ahead, so that its
// open holds stay open.
void WriteSample(const std::filesystem::path& folder) {
  const Tuning tuning = {.key_table_size = 16, .key_page_size = 16, .checkpoint_entries = 100};
  ClockReading now{std::chrono::sys_days(std::chrono::year(2200) / 1 / 1), {}};
  Dice dice(11);
  RandomCommands source(dice, /*short_times=*/true);
  std::string questions;
  for (int opening = 0; opening < 2; ++opening) {
    const auto store = OpenStore(folder / "ledger", {.create = true}).value();
    const auto engine = Engine::Open(*store, tuning).value();
    for (int step = 0; step < 40; ++step, now.wall += std::chrono::milliseconds(10)) {
      std::vector<Command> commands(8);
      for (Command& command : commands) command = source.Next(0, now.wall);
      if (step == 0)
        commands.insert(commands.end(), {Open{"hot"}, Credit{"fund", "hot", 1000},
                                         Hold{"open", {{"hot", kOutside, 5}}, 31'622'400'000}});
      const std::string key = fmt::format("hot-{}-{}", opening, step);
      const std::array<std::string, 2> more = {key + "a", key + "b"};
      for (const std::string& each : more) commands.emplace_back(Deduct{each, "hot", 1});
      if (opening == 1 && step == 39) {
        now.wall += std::chrono::hours(1);  // Past every short hold.
        commands = {Totals{}};
      }
      for (const Command& command : commands) {
        if (static_cast<Op>(command.index()) < kOp<Expire>) questions += JsonOf(command) + '\n';
      }
      const auto job = std::make_shared<Job>(BatchOf(commands).bytes(), engine->hasher());
      job->caller = std::make_shared<Caller>();
      Group group;
      INVARIANT(engine->Apply({&job, 1}, now, group).ok() && engine->Commit({&group, 1}).ok());
      while (engine->Maintain().value()) {
      }
    }
  }
  for (const Command& read : std::vector<Command>{
           Accounts{}, Accounts{.at_seq = 200}, Totals{}, Totals{250}, Holds{"hot"}, Balance{"a"},
           Balance{"hot", 30}, Statement{"hot", 5, 100}, Statement{"a"}}) {
    questions += JsonOf(read) + '\n';
  }
  WriteFile(folder / "questions.jsonl", questions);
  const ScratchFolder scratch;
  std::filesystem::copy(folder / "ledger", scratch / "copy",
                        std::filesystem::copy_options::recursive);
  WriteFile(folder / "answers.jsonl",
            Hotledger({"apply", "--data", scratch / "copy"}, questions).output);
  Hotledger({"backup", "--data", scratch / "copy", folder / "backup"});
}

TEST(ReleasedFormats, OpenWholeAndAnswerAsTheyDid) {
  const std::filesystem::path current = kReleased / fmt::format("format-{}", kFormatVersion);
  if (Setting("HOTLEDGER_WRITE_SAMPLE", 0) != 0 && !std::filesystem::exists(current))
    WriteSample(current);
  ASSERT_TRUE(std::filesystem::exists(current))
      << "a new format needs a sample: see docs/storage.md";

  for (const auto& sample : std::filesystem::directory_iterator(kReleased)) {
    const ScratchFolder scratch;
    std::filesystem::copy(sample.path() / "ledger", scratch / "opened",
                          std::filesystem::copy_options::recursive);
    ASSERT_EQ(
        Hotledger({"restore", sample.path() / "backup", "--data", scratch / "restored"}).status, 0);
    for (const std::string& ledger : {scratch / "opened", scratch / "restored"}) {
      const Outcome answers =
          Hotledger({"apply", "--data", ledger, sample.path() / "questions.jsonl"});
      EXPECT_TRUE(answers.output == ReadFile(sample.path() / "answers.jsonl"))
          << ledger << answers.errors;
      EXPECT_HAS(Hotledger({"verify", "--data", ledger}).output, "sound");
    }
  }
}

}  // namespace
}  // namespace hotledger
