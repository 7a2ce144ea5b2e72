// `verify` and `digest` on every kind of copy, and on histories whose checksums were forged.

#include "storage/backup/verify.h"

#include <filesystem>

#include "engine/history/archive_label.h"
#include "storage/archive/folder_objects.h"
#include "storage/backup/backup.h"
#include "tests/support/fake_objects.h"
#include "tests/support/retained_ledger.h"

namespace hotledger {
namespace {

class VerifyTest : public testing::Test {
 protected:
  // Copies `copy` with the text `from` replaced, and makes every checksum, digest and name fit.
  std::string Forge(std::string_view from, std::string_view to) const {
    const auto original = OpenFolderObjects(copy, false).value();
    const auto source = OpenStoredSource(*original).value();
    const Identity& identity = source->extent().identity;
    SegmentWriter writer(identity.ledger, {});
    int changes = 0;
    const auto rewrite = [&](std::string_view genuine, const JournalPoint& /*before*/) {
      std::string block(genuine);
      if (const size_t at = block.find(from, sizeof(BlockHeader)); at != std::string::npos) {
        block.replace(at, from.size(), to);
        ++changes;
      }
      StoreFixed(&block[offsetof(BlockHeader, previous)], writer.end().checksum);
      StoreFixed(block.data(), ChecksumOf(block, identity.ledger));
      return writer.Add(block);
    };
    EXPECT_TRUE(source->Read({}, source->extent().last_seq, rewrite).ok());
    EXPECT_EQ(changes, 1);
    std::string folder = scratch / fmt::format("forged-{}", to);
    const auto forged = OpenFolderObjects(folder, true).value();
    const TableWriter::Finished segment = std::move(writer).Finish();
    EXPECT_TRUE(WriteArchiveLabel(*forged, identity).ok());
    EXPECT_TRUE(forged->Put(segment.name, segment.bytes).ok());
    return folder;
  }

  ScratchFolder scratch;
  std::string copy = scratch / "copy";
};

TEST_F(VerifyTest, ExpectCatchesAHistoryThatWasRewrittenWithValidChecksums) {
  TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", 100);
  const std::string early = DigestOf(daemon.location());
  RunAll(*ledger, {Deduct{.key = "order-1", .account = "a", .amount = 5, .memo = "to alice"},
                   Deduct{"order-2", "a", 5}, Deduct{"order-3", "a", 5}});
  const std::string inside = DigestOf(Words{"--at-seq", "4"} + daemon.location());
  const std::string last = DigestOf(daemon.location());
  EXPECT_EQ(last.size(), 2U + 64U);
  EXPECT_TRUE(last.starts_with("5:"));
  daemon.Tell({"backup", copy});
  EXPECT_HAS(daemon.Tell({"verify", "--expect", inside, "--expect", last}), "digest " + last);
  EXPECT_HAS(Hotledger({"verify", "--expect", inside, copy}).output, "sound: 5 entries");

  const std::string forged = Forge("to alice", "to mallo");
  daemon.Stop(SIGTERM);
  std::filesystem::remove_all(daemon.data());
  ASSERT_EQ(Hotledger({"restore", forged, "--data", daemon.data()}).status, 0);
  const auto expect_caught = [&](const Words& place) {
    EXPECT_EQ(Hotledger(Words{"verify", "--expect", early} + place).status, 0);
    for (const std::string& digest : {inside, last}) {
      const Outcome outcome = Hotledger(Words{"verify", "--expect", digest} + place);
      EXPECT_EQ(outcome.status, 1);
      EXPECT_HAS(outcome.errors, "was rewritten");
    }
    const Outcome cut = Hotledger(Words{"verify", "--expect", "6" + last.substr(1)} + place);
    EXPECT_EQ(cut.status, 1);
    EXPECT_HAS(cut.errors, "ends at seq 5");
  };
  expect_caught({forged});
  expect_caught({"--data", daemon.data()});
  daemon.Start();
  expect_caught(daemon.location());

  // A forgery that breaks a rule needs no digest.
  const Outcome repeated = Hotledger({"verify", Forge("order-2", "order-1")});
  EXPECT_EQ(repeated.status, 1);
  EXPECT_HAS(repeated.errors, "its key is also that of seq 3");
}

TEST_F(VerifyTest, BadInputIsNamed) {
  const std::string data = scratch / "ledger";
  ASSERT_EQ(Hotledger({"open", "a", "--data", data}).status, 0);
  ASSERT_EQ(Hotledger({"backup", copy, "--data", data}).status, 0);
  for (const auto& [words, problem] : std::vector<std::pair<Words, std::string>>{
           {{"verify", copy, "--expect", "1:abc"}, "64 hex digits"},
           {{"verify", copy, "--expect", ":" + std::string(64, '0')}, "64 hex digits"},
           {{"verify", copy, "--data", data}, "either"},
           {{"verify", data}, "--data"},
           {{"verify", "--data", data, "--from-seq", "1"}, "audited whole"},
           {{"verify"}, "say where"},
           {{"verify", scratch / "missing"}, "no backup or archive"},
           {{"digest", copy, "--at-seq", "2"}, "after the last entry"},
           {{"digest", "--data", data, "--at-seq", "2"}, "after the last entry"},
           {{"backup", "gs://bucket", "--data", data}, "s3://BUCKET"}}) {
    const Outcome outcome = Hotledger(words);
    EXPECT_EQ(outcome.status, 2) << problem;
    EXPECT_HAS(outcome.errors, problem);
  }
}

TEST_F(VerifyTest, AnAuditOfADaemonHoldsWhileWritesGoOn) {
  const TestDaemon daemon;
  const auto ledger = daemon.Client();
  Fund(*ledger, "a", kMaxAmount);
  const std::jthread writer([&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) ledger->Run(Deduct{std::to_string(i), "a", 1});
  });
  EXPECT_HAS(daemon.Tell({"verify", "--scratch", scratch / ""}), "sound");
  EXPECT_TRUE(std::filesystem::is_empty(scratch / ""));
}

TEST_F(VerifyTest, PassesRunFromSnapshotToSnapshotAndEachIsCheckedAgainstTheReplay) {
  const TestDaemon daemon(kOnTestClock);
  const auto ledger = daemon.Client();
  StartRetained(*ledger, /*history_hours=*/8, /*discard=*/true);
  const SeqDigest early = SeqDigest::Parse(DigestOf(daemon.location())).value();
  const Seq last = SpendForHours(*ledger, 1, 4);
  FakeObjects backup;
  ASSERT_OK(Backup(*ledger, backup, {.segment_bytes = 1000}).status());
  VerifyOptions options{.expected = {early}, .scratch = scratch / "", .pass_entries = 60};
  const auto verify = [&] { return VerifySource(*OpenStoredSource(backup).value(), options); };
  ASSERT_OK(verify().status());
  EXPECT_EQ(verify()->audit.entries, last);
  EXPECT_GT(verify()->audit.base_seq, 0) << "the last pass starts from a snapshot";

  options.from_seq = last - 5;
  EXPECT_EQ(verify().value().start_seq, last - 52);
  options.expected[0].digest[0] ^= 1;
  EXPECT_HAS(verify().status().ToString(), "was rewritten");

  // Replace each snapshot in turn with a well-formed one that has lost the open hold.
  options = {.scratch = scratch / "", .pass_entries = 60};
  for (const ObjectInfo& object : ListTables(backup, kSnapshotFolder).value()) {
    const auto genuine = backup.objects;
    const auto table = Table::Open(backup, object).value();
    TableWriter writer;
    ASSERT_OK(table->Scan(0, SnapshotKey(SnapshotSection::kHolds, 0),
                          [&](int64_t key, std::string_view value) {
                            writer.Add(key, value);
                            return absl::OkStatus();
                          }));
    auto forged = std::move(writer).Finish(kSnapshotFolder, SeqsOf(object), table->header());
    backup.objects.erase(object.name);
    backup.objects[forged.name] = forged.bytes;
    EXPECT_HAS(verify().status().ToString(), forged.name);
    backup.objects = genuine;
  }
}

}  // namespace
}  // namespace hotledger
