// Faults that no checksum shows, as a bug would leave them.

#include "engine/audit.h"

#include <fmt/core.h>

#include "engine/records.h"
#include "tests/support/fake_disk.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

class AuditTest : public testing::Test {
 protected:
  static constexpr Tuning kTuning = {
      .key_table_size = 8, .key_page_size = 2, .checkpoint_entries = 8, .anchor_versions = 4};

  void SetUp() override {
    auto ledger = LedgerOn(disk.Open(), kTuning);
    Fund(*ledger, "a", 1000);
    Fund(*ledger, "b", 1000);
    ledger->Run(Hold{"hold", {{"b", "a", 5}}, 86'400'000});
    for (int i = 10; i < 70; ++i) {
      if (i % 20 == 0) {
        ledger.reset();  // Closing writes the key runs and the checkpoint that are due.
        ledger = LedgerOn(disk.Open(), kTuning);
      }
      ledger->Run(Deduct{fmt::format("key{}", i), "a", 1});
    }
  }

  std::string Verdict() {
    const auto report = Audit::Run(*disk.Open().value(), kTuning, /*settle=*/false, nullptr);
    return report.ok()
               ? fmt::format("sound: {} entries, {} holds", report->entries, report->open_holds)
               : report.status().ToString();
  }

  // Changes the entry at `seq` and mends the chain, then lets the derived state follow.
  void Forge(Seq seq, const std::function<void(Entry&)>& change) {
    uint64_t previous = 0;
    for (auto& [first_seq, block] : disk.blocks) {
      BlockHeader header = HeaderOf(block);
      std::string records = block.substr(sizeof(BlockHeader));
      if (first_seq == seq) {
        Entry entry;
        BlockReader reader(block);
        ASSERT_TRUE(reader.Next() && reader.entry().Decode(entry));
        change(entry);
        records.clear();
        AppendAuthor(records, entry.author);
        AppendEntry(records, entry);
      }
      header.previous = previous;
      block = std::string(BytesOf(header)) + records;
      previous = ChecksumOf(block, disk.Open().value()->identity().ledger);
      StoreFixed(block.data(), previous);
    }
    disk.records.clear();
  }

  FakeDisk disk;
};

TEST_F(AuditTest, PassesASoundLedger) { EXPECT_EQ(Verdict(), "sound: 65 entries, 1 holds"); }

TEST_F(AuditTest, FindsAnEntryThatTheRulesWouldNotMake) {
  Forge(20, [](Entry& entry) { entry.postings[0].balance += 1; });
  EXPECT_HAS(Verdict(), "seq 20: the entry is not what the rules decide");
}

TEST_F(AuditTest, FindsAnEntryThatClaimsTheOlderRules) {
  Forge(20, [](Entry& entry) { entry.author = {}; });
  EXPECT_HAS(Verdict(), "seq 20: the entry has no author");
}

TEST_F(AuditTest, FindsAKeyChargedTwice) {
  const std::string again = EncodeCommand(Deduct{"key10", "a", 1});
  Forge(60, [&](Entry& entry) { entry.command = again; });
  EXPECT_HAS(Verdict(), "its key is also that of seq");
}

TEST_F(AuditTest, FindsAMissingOrReorderedBlock) {
  disk.blocks.erase(7);
  EXPECT_HAS(Verdict(), "damaged at seq 7");
}

TEST_F(AuditTest, FindsAWrongAccount) {
  std::string& page = disk.records.at(RecordKey(RecordKind::kAccountPage, 0));
  page.replace(page.find("\1b"), 2, "\1c");
  EXPECT_HAS(Verdict(), "account \"b\" differs");
}

TEST_F(AuditTest, FindsALostHold) {
  std::string& record = disk.records.at(RecordKey(RecordKind::kCheckpoint));
  Checkpoint checkpoint;
  ASSERT_TRUE(Decode(record, checkpoint));
  checkpoint.hold_gaps.clear();
  record = Encode(checkpoint);
  EXPECT_HAS(Verdict(), "open holds differ");
}

TEST_F(AuditTest, FindsALostKey) {
  ASSERT_TRUE(disk.pages.contains({disk.pages.begin()->first.first, 1}));
  for (auto& [place, page] : disk.pages) {
    if (disk.pages.contains({place.first, place.second + 1})) page.clear();
  }
  EXPECT_HAS(Verdict(), "the key index differs");
}

TEST_F(AuditTest, FindsALostAnchor) {
  disk.records.erase(disk.records.lower_bound(RecordKey(RecordKind::kAnchor)));
  EXPECT_HAS(Verdict(), "the index of statements differs");
}

TEST_F(AuditTest, FindsAWrongRunningTotal) {
  std::string& record = disk.records.lower_bound(RecordKey(RecordKind::kAnchor))->second;
  Anchor anchor;
  ASSERT_TRUE(Decode(record, anchor));
  anchor.inflow += 1;
  record = Encode(anchor);
  EXPECT_HAS(Verdict(), "the index of statements differs");
}

TEST_F(AuditTest, FindsWrongPastTotals) {
  disk.records.lower_bound(RecordKey(RecordKind::kTotals))->second = Encode(List<Amount>{});
  EXPECT_HAS(Verdict(), "the totals at seq");
}

}  // namespace
}  // namespace hotledger
