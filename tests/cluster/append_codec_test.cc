// The form in which etcd holds blocks.

#include "storage/cluster/append_codec.h"
#include "engine/journal/block.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

// Returns the append of `count` blocks, and adds a record for each to `records`.
std::string AppendOf(int count, bool one_length, std::string& records) {
  AppendWriter writer;
  for (Seq first = 1; first <= count * kBlockEntries; first += kBlockEntries) {
    std::string block(BytesOf(BlockHeader{.first_seq = first}));
    for (Seq seq = first; seq < first + kBlockEntries; ++seq)
      AppendText(block, fmt::format("{:{}}", seq, one_length ? 60 : 60 + seq % 2));
    writer.Add(block);
    AppendText(records, block);
  }
  return writer.Finish();
}

TEST(AppendCodec, BlocksShrinkAndComeBackTheSame) {
  for (const auto& [count, one_length] : {std::pair(1, true), {100, true}, {100, false}}) {
    std::string records;
    const std::string append = AppendOf(count, one_length, records);
    EXPECT_LT(append.size(), records.size() / 4);
    std::string read;
    ASSERT_OK(ReadAppend(append, read));
    EXPECT_EQ(read, records);
    EXPECT_TRUE(absl::IsDataLoss(ReadAppend(append.substr(0, append.size() - 1), read)));
  }
}

TEST(AppendCodec, PlainRecordsAsFormat1WroteThemAreRead) {
  std::string records;
  AppendOf(3, /*one_length=*/true, records);
  std::string read;
  ASSERT_OK(ReadAppend(records, read));
  EXPECT_EQ(read, records);
}

}  // namespace
}  // namespace hotledger
