#include "engine/history/segment.h"

#include "engine/format/uuid.h"
#include "engine/journal/packed_block.h"
#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

// A block whose last records have one size, and differ in a few places.
std::string RegularBlock(Dice& dice) {
  std::string block(BytesOf(BlockHeader{.first_seq = 1}));
  AppendAuthor(block, kNoToken);
  std::string record(static_cast<size_t>(dice.Between(1, 300)), 'r');
  std::vector<size_t> columns(dice.Below(record.size()));
  size_t next = 0;  // Most columns follow the one before, so that some go eight at a time.
  for (size_t& column : columns)
    column = (dice.Percent(85) ? ++next : next = dice.Word()) % record.size();
  for (int64_t rows = dice.Between(1, kBlockEntries); rows > 0; --rows) {
    for (const size_t column : columns) record[column] = static_cast<char>(dice.Word());
    AppendText(block, dice.Percent(2) ? "another size" : record);
  }
  return block;
}

TEST(PackedBlockTest, UnpacksToTheSameBytes) {
  Dice dice(1);
  int shrunk = 0;
  std::string packed;
  std::string unpacked;
  for (int i = 0; i < 2000; ++i) {
    const std::string block = RegularBlock(dice);
    packed = Packed(block, unpacked).bytes;
    ASSERT_EQ(Unpacked(packed, unpacked), block);
    if (packed.size() >= block.size()) continue;
    ++shrunk;
    packed.pop_back();
    ASSERT_EQ(Unpacked(packed, unpacked), packed);
  }
  EXPECT_GT(shrunk, 400);
}

TEST(SegmentTest, AHotAccountsDeductTakesUnder25Bytes) {
  constexpr int kDeducts = 4096;
  FakeDisk disk;
  {
    const std::unique_ptr<Ledger> ledger = LedgerOn(disk.Open());
    Fund(*ledger, "bench:hot", 1'000'000'000'000);
    Dice dice(1);
    std::vector<std::string> keys(kDeducts, std::string(PackedUuid::kTextBytes, '\0'));
    std::vector<Command> deducts;
    for (std::string& key : keys) {
      PackedUuid{{dice.Word(), dice.Word()}}.Unpack(key.data());
      deducts.emplace_back(Deduct{key, "bench:hot", 1});
    }
    RunAll(*ledger, deducts);
  }
  SegmentWriter writer(TieredNode::kLedger, {});
  for (const auto& [seq, block] : disk.blocks) ASSERT_OK(writer.Add(block));
  const TableWriter::Finished table = std::move(writer).Finish();
  EXPECT_LT(table.bytes.size(), 25U * kDeducts);

  FakeObjects store;
  ASSERT_OK(store.Put(table.name, table.bytes));
  const SealedSegment segment =
      SealedSegment::Open(store, table.object(), TieredNode::kLedger).value();
  std::string read;
  for (const auto& [seq, block] : disk.blocks) {
    ASSERT_OK(segment.ReadBlock(LastSeqOf(block), read));
    ASSERT_EQ(read, block);
  }
  EXPECT_TRUE(FailsNaming(SealedSegment::Open(store, table.object(), 2).status(),
                          absl::StatusCode::kDataLoss, "another ledger"));
}

}  // namespace
}  // namespace hotledger
