#include "engine/history/table.h"

#include <openssl/sha.h>

#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

using TableValues = std::map<int64_t, std::string>;

TableValues NoiseValues(int count, size_t most_bytes, uint64_t seed = 1) {
  Dice dice(seed);
  TableValues values;
  for (int64_t key = 5; std::ssize(values) < count; key += dice.Between(1, 1000)) {
    std::string& value = values[key];
    for (size_t size = dice.Below(most_bytes); value.size() < size;) value += BytesOf(dice.Word());
  }
  return values;
}

ObjectInfo PutTable(ObjectStore& store, const TableValues& values, std::string_view header = "") {
  TableWriter writer;
  for (const auto& [key, value] : values) writer.Add(key, value);
  const TableWriter::Finished table = std::move(writer).Finish(kKeptFolder, {3, 70}, header);
  EXPECT_TRUE(store.Put(table.name, table.bytes).ok());
  return table.object();
}

absl::StatusOr<TableValues> ScanTable(ObjectStore& store, const ObjectInfo& object,
                                      int64_t first = 0, int64_t last = INT64_MAX) {
  ASSIGN_OR_RETURN(const auto table, Table::Open(store, object));
  TableValues values;
  RETURN_IF_ERROR(table->Scan(first, last, [&](int64_t key, std::string_view value) {
    EXPECT_TRUE(values.empty() || values.rbegin()->first < key);
    values[key] = value;
    return absl::OkStatus();
  }));
  return values;
}

TEST(TableTest, FindsAndScansWhatWasAdded) {
  FakeObjects store;
  TableValues values = NoiseValues(2000, 1000);
  values[INT64_MAX] = std::string(1 << 20, 'x');
  const std::string header(200'000, 'h');
  const ObjectInfo object = PutTable(store, values, header);
  const auto table = Table::Open(store, object).value();
  EXPECT_EQ(table->header(), header);
  EXPECT_TRUE(ScanTable(store, object).value() == values);

  std::string value;
  EXPECT_EQ(table->Find(4, value).value(), std::nullopt);
  Dice dice(2);
  for (int i = 0; i < 100; ++i) {
    const int64_t key = dice.Between(5, 1'000'000);
    const auto& [wanted_key, wanted] = *std::prev(values.upper_bound(key));
    EXPECT_EQ(table->Find(key, value).value(), wanted_key);
    EXPECT_EQ(value, wanted);
    EXPECT_TRUE(ScanTable(store, object, key, key + 50'000).value() ==
                TableValues(values.lower_bound(key), values.upper_bound(key + 50'000)));
  }
}

TEST(TableTest, MayBeEmpty) {
  FakeObjects store;
  EXPECT_TRUE(ScanTable(store, PutTable(store, {})).value().empty());
}

TEST(TableTest, ARandomReadTakesOneRequestAndANearbyOneTakesNone) {
  FakeObjects store;
  const auto table = Table::Open(store, PutTable(store, NoiseValues(2000, 1000))).value();
  int calls = 0;
  store.before_call = [&] { ++calls; };
  std::string value;
  const int64_t key = table->Find(500'000, value).value().value_or(0);
  ASSERT_OK(table->Find(key, value).status());
  EXPECT_EQ(calls, 1);
}

TEST(TableTest, EveryChangedByteAndEveryCutIsRefusedByName) {
  FakeObjects store;
  const ObjectInfo object = PutTable(store, NoiseValues(10, 40), "header");
  std::string& bytes = store.objects.at(object.name);
  const std::string sound = bytes;
  const auto expect_refused = [&](const ObjectInfo& listed) {
    const std::string name = "fake/" + object.name;
    EXPECT_TRUE(FailsNaming(ScanTable(store, listed).status(), absl::StatusCode::kDataLoss, name));
    EXPECT_TRUE(FailsNaming(GetTable(store, listed).status(), absl::StatusCode::kDataLoss, name));
  };
  for (size_t i = 0; i < sound.size(); ++i) {
    bytes = sound;
    bytes[i] ^= 0x10;
    expect_refused(object);
    bytes = sound.substr(0, i);
    expect_refused(object);
    expect_refused({object.name, std::ssize(bytes)});
  }
  bytes = store.objects.at(PutTable(store, NoiseValues(10, 40, 2), "header").name);
  expect_refused({object.name, std::ssize(bytes)});
}

TEST(TableTest, NamesSortByLastSeqAndOtherObjectsAreNotListed) {
  FakeObjects store;
  for (const Seq last : {9, 10, 1000}) {
    const TableWriter::Finished table = TableWriter().Finish(kSegmentFolder, {2, last}, "");
    ASSERT_OK(store.Put(table.name, table.bytes));
  }
  ASSERT_OK(store.Put(NameBefore(kSegmentFolder, 10) + "-notes.txt", ""));
  const std::vector<ObjectInfo> listed = ListTables(store, kSegmentFolder, 10, 2).value();
  ASSERT_EQ(listed.size(), 2U);
  EXPECT_EQ(SeqsOf(listed[0]).first_seq, 2);
  EXPECT_EQ(SeqsOf(listed[0]).last_seq, 10);
  EXPECT_EQ(SeqsOf(listed[1]).last_seq, 1000);
}

TEST(DigestTest, IsSha256OfTheDigestBeforeAndTheBlockUpToTheEntry) {
  std::string block(BytesOf(BlockHeader{1, 2, 7, Time(std::chrono::seconds(3))}));
  AppendAuthor(block, kNoToken);
  AppendText(block, "first");
  const std::string up_to_first = block;
  AppendText(block, "second");
  const HistoryDigest before{9, 8, 7};
  const auto expected = [&](const std::string& bytes) {
    const std::string hashed = std::string(BytesOf(before)) + bytes.substr(16);
    HistoryDigest digest{};
    SHA256(reinterpret_cast<const unsigned char*>(hashed.data()), hashed.size(), digest.data());
    return digest;
  };
  EXPECT_EQ(ExtendDigest(before, block, 7), expected(up_to_first));
  EXPECT_EQ(ExtendDigest(before, block, 8), expected(block));
  EXPECT_EQ(ExtendDigest(before, block), expected(block));
  EXPECT_EQ(DigestText(before), "090807" + std::string(58, '0'));
}

}  // namespace
}  // namespace hotledger
