// Each folder in tests/released holds a ledger and a backup that a release wrote, with questions
// and the answers that it gave. None may ever be changed or removed.

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <filesystem>

#include "storage/rocksdb/rocks_store.h"
#include "tests/support/program.h"
#include "tests/support/random_commands.h"
#include "tests/support/stepping.h"

namespace hotledger {
namespace {

const std::filesystem::path kReleased = HOTLEDGER_SOURCE_DIR "/tests/released";

// Leaves a calendar window, a grant that is spent, and one that a changed hold has pinned.
Atomic SignUp() {
  constexpr int64_t kYearMs = 31'622'400'000;
  return {.key = "sign-up",
          .commands = {DefineAsset{"credits", 3}, Open{"plan", "credits"},
                       Configure{.account = "plan",
                                 .window_amount = 900,
                                 .window = Window::kMonth,
                                 .window_zone = "Europe/Berlin",
                                 .window_day = 31,
                                 .alert_below = 50},
                       Credit{.key = "trial", .account = "plan", .amount = 10, .priority = 0},
                       Credit{.key = "bonus", .account = "plan", .amount = 70, .ttl_ms = kYearMs},
                       Hold{"call", {{"plan", kOutside, 20}}, 1000},
                       Adjust{.hold = "call", .amounts = {40}, .ttl_ms = kYearMs},
                       Capture{.key = "part", .hold = "call", .amounts = {15}, .keep_open = true}},
          .tags = {{"plan", "pro"}}};
}

// Writes a sample ledger. Its sizes are small, so that it has every kind of record, and its time is
// far ahead, so that its open holds stay open.
void WriteSample(const std::filesystem::path& folder) {
  const Tuning tuning = {.key_table_size = 16, .key_page_size = 16, .checkpoint_entries = 100};
  Time now = std::chrono::sys_days(std::chrono::year(2200) / 1 / 1);
  Dice dice(11);
  RandomCommands source(dice, /*short_times=*/true);
  std::string questions;
  for (int opening = 0; opening < 2; ++opening) {
    const auto store = OpenStore(folder / "ledger", {.create = true}).value();
    const auto engine = Engine::Open(*store, tuning).value();
    for (int step = 0; step < 40; ++step, now += std::chrono::milliseconds(10)) {
      std::vector<Command> commands(8);
      for (Command& command : commands) command = source.Next(0, now);
      if (step == 0)
        commands.insert(commands.end(), {Open{"hot"}, Credit{"fund", "hot", 1000},
                                         Hold{"open", {{"hot", kOutside, 5}}, 31'622'400'000}});
      if (step == 0) commands.emplace_back(SignUp());
      const std::string key = fmt::format("hot-{}-{}", opening, step);
      const std::array<std::string, 2> more = {key + "a", key + "b"};
      for (const std::string& each : more) commands.emplace_back(Deduct{each, "hot", 1});
      if (opening == 1 && step == 39) {
        now += std::chrono::hours(1);  // Past every short hold.
        commands = {Totals{}};
      }
      for (const Command& command : commands) {
        if (TraitsOf(static_cast<Op>(command.index())).effect != Effect::kReads)
          questions += JsonOf(command) + '\n';
      }
      const auto job = std::make_shared<Job>(BatchOf(commands).bytes(), engine->hasher());
      job->caller = std::make_shared<Caller>();
      job->SetAuthor(step % 2 == 0 ? "" : "ops", Role::kAdmin);
      Group group;
      INVARIANT(ApplyAndCommit(*engine, job, now, group).ok());
      while (engine->Maintain().value()) {
      }
    }
  }
  for (const Command& read : std::vector<Command>{
           Accounts{}, Accounts{.at_seq = 200}, Totals{}, Totals{250}, Holds{"hot"}, Balance{"hot"},
           Balance{"hot", 30}, Statement{"hot", 5, 100}, Statement{"a"}, Holds{"plan"},
           Lookup{"call"}, Lookup{"trial"}, Statement{"plan"}, AssetInfo{"credits"},
           Statement{.account = "a", .refusals = true}, Sums{"hot"},
           Sums{.account = "plan", .by = "tag:plan"}, Refund{"reopen", "part"}, Balance{"plan"}}) {
    questions += JsonOf(read) + '\n';
  }
  WriteFile(folder / "questions.jsonl", questions);
  const ScratchFolder scratch;
  std::filesystem::copy(folder / "ledger", scratch / "copy",
                        std::filesystem::copy_options::recursive);
  Hotledger({"backup", "--data", scratch / "copy", folder / "backup"});
  std::string answers = Hotledger({"apply", "--data", scratch / "copy"}, questions).output;
  // The refund is the one new write, so its time differs from run to run.
  const size_t time = answers.rfind(R"("time":)");
  answers.erase(time, answers.find(',', time) + 1 - time);
  WriteFile(folder / "answers.jsonl", answers);
}

// A later release may add fields, and reword messages.
bool SaysAllOf(const boost::json::value& now, const boost::json::value& then) {
  if (then.is_object() && now.is_object()) {
    return std::all_of(then.get_object().begin(), then.get_object().end(), [&](const auto& field) {
      const boost::json::value* same = now.get_object().if_contains(field.key());
      return same != nullptr && (field.key() == "message" || SaysAllOf(*same, field.value()));
    });
  }
  if (!then.is_array() || !now.is_array()) return now == then;
  return std::equal(now.get_array().begin(), now.get_array().end(), then.get_array().begin(),
                    then.get_array().end(), SaysAllOf);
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
      std::istringstream answered(answers.output);
      std::istringstream released(ReadFile(sample.path() / "answers.jsonl"));
      for (std::string then, now; std::getline(released, then);) {
        ASSERT_TRUE(std::getline(answered, now)) << answers.errors;
        ASSERT_TRUE(SaysAllOf(boost::json::parse(now), boost::json::parse(then)))
            << sample.path() << '\n'
            << now << '\n'
            << then;
      }
      EXPECT_HAS(Hotledger({"verify", "--data", ledger}).output, "sound");
    }
  }
}

// The checkpoint of format 1 has no running totals, so the first start has to work them out.
TEST(ReleasedFormats, SumsCoverTheHistoryOfFormat1) {
  const ScratchFolder scratch;
  std::filesystem::copy(kReleased / "format-1/ledger", scratch / "ledger",
                        std::filesystem::copy_options::recursive);
  for (int opening = 0; opening < 2; ++opening) {
    const auto ledger = LedgerOn(OpenStore(scratch / "ledger", {}), {.checkpoint_entries = 100});
    const std::vector<StatementLine> lines = ledger->Run(Statement{"hot", 1000}).lines;
    ASSERT_GT(lines.size(), 128U);  // It has an anchor.
    EXPECT_EQ(ledger->Run(Sums{"hot"}).groups.at(0).in, 1000);
    EXPECT_EQ(ledger->Run(Sums{.account = "hot", .until = lines.at(100).time}).groups.at(0).in,
              1000);
  }
  EXPECT_HAS(Hotledger({"verify", "--data", scratch / "ledger"}).output, "sound");
}

// Format 1 indexed only the expiry of a hold, so the journal has to tell the other two apart.
TEST(ReleasedFormats, ALookupTellsHowAHoldOfFormat1Ended) {
  const ScratchFolder scratch;
  std::filesystem::copy(kReleased / "format-1/ledger", scratch / "ledger",
                        std::filesystem::copy_options::recursive);
  const auto ledger = OpenLedger(scratch / "ledger").value();
  for (const auto& [key, state] : {std::pair("k304", "captured"),
                                   {"k265", "released"},
                                   {"k334", "expired"},
                                   {"open", "open"}}) {
    EXPECT_EQ(ledger->Run(Lookup{key}).state, state) << key;
  }
  EXPECT_EQ(ledger->Run(Lookup{"k23"}).remaining, (std::vector<Amount>{0, 0, 0}));
}

}  // namespace
}  // namespace hotledger
