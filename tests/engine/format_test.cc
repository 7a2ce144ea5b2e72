#include <filesystem>

#include "absl/strings/escaping.h"
#include "engine/format/command_codec.h"
#include "engine/format/reply_codec.h"
#include "engine/format/uuid.h"
#include "engine/json/json_reader.h"
#include "tests/support/fake_disk.h"
#include "tests/support/raw_socket.h"
#include "tests/support/stepping.h"
#include "tests/support/testing.h"

namespace hotledger {
namespace {

std::string Hex(const std::string& bytes) { return absl::BytesToHexString(bytes); }

// If this fails, a format has changed: see "Changing a format" in docs/storage.md.
TEST(Format, WireAndJournalBytesAreThoseOfTheGoldenFile) {
  FakeDisk disk;
  const auto store = disk.Open().value();
  const auto engine = Engine::Open(*store, {}).value();
  Time now(std::chrono::seconds(1'800'000'000));
  const std::string folder = HOTLEDGER_SOURCE_DIR "/tests/golden/";
  std::istringstream lines(ReadFile(folder + "commands.jsonl"));
  std::string transcript;
  JsonReader reader;
  for (std::string line; std::getline(lines, line); now += std::chrono::seconds(1)) {
    Command command;
    ASSERT_EQ(reader.Read(line, command), std::nullopt) << line;
    const auto job = std::make_shared<Job>(BatchOf({command}).bytes(), engine->hasher());
    job->caller = std::make_shared<Caller>();
    Group group;
    ASSERT_OK(ApplyAndCommit(*engine, job, now, group));
    ASSERT_OK(engine->Resolve(group.answers.at(0)));
    const std::string& reply = group.answers[0].replies;
    transcript += JsonOf(command) + '\n' + JsonOf(*Replies(reply, 1).begin()) + "\n  command " +
                  Hex(job->bytes) + "\n  reply   " + Hex(reply) + '\n';
    if (group.entries != nullptr) transcript += "  block   " + Hex(group.entries->bytes) + '\n';
  }
  if (Setting("HOTLEDGER_REWRITE_GOLDEN", 0) != 0) WriteFile(folder + "bytes.txt", transcript);
  EXPECT_EQ(transcript, ReadFile(folder + "bytes.txt"));
}

TEST(Format, TheProtocolManualShowsRealFrames) {
  std::string manual = ReadFile(HOTLEDGER_SOURCE_DIR "/docs/protocol.md");
  std::erase_if(manual, [](char c) { return c == ' ' || c == '\n'; });
  std::string reply;
  AppendReply(reply, {.seq = 3,
                      .time = Time(std::chrono::seconds(1'800'000'000)),
                      .amounts = {80},
                      .accounts = {{"alice", 20, 20, 2}}});
  for (const std::string& frame :
       {HelloFrame("secret"), FrameOf(FrameType::kWelcome, Encode(Welcome{})),
        CommandsFrame(BatchOf({Deduct{"order-17", "alice", 80}})),
        FrameOf(FrameType::kReplies, reply)}) {
    EXPECT_TRUE(manual.find(Hex(frame)) != std::string::npos) << Hex(frame);
  }
}

TEST(Format, IntegersRoundTripAtEveryWidth) {
  for (int bits = 0; bits < 64; ++bits) {
    for (const int64_t value :
         {INT64_MAX >> bits, INT64_MIN >> bits, (INT64_MAX >> bits) / 2 + 1}) {
      int64_t read = 0;
      EXPECT_TRUE(Decode(Encode(value), read) && read == value) << value;
    }
  }
}

// A short record is written in another way than a long one, and a long mask than a short one.
TEST(Format, RecordsOfEverySizeRoundTrip) {
  for (size_t size = 0; size < 3000; ++size) {
    const Reply reply{.seq = kMaxAmount,
                      .amounts = std::vector<Amount>(size % 100, INT64_MIN),
                      .accounts = std::vector<AccountState>(
                          size % 7, {.account = std::string(size / 50, 'a'), .scale = 2}),
                      .message = std::string(size / 3, 'm'),
                      .more = size % 2 == 0};
    std::string bytes = "before";
    AppendReply(bytes, reply);
    Reader record(std::string_view(bytes).substr(6));
    Reply read;
    ASSERT_TRUE(DecodeReply(record.Record(), read) && record.finished()) << size;
    ASSERT_EQ(JsonOf(read), JsonOf(reply));
  }
}

TEST(Format, EveryCutOfACommandIsMalformed) {
  const std::string bytes =
      EncodeCommand(Hold{"key", {{"a", "b", 300}, {"c", "d", 1}}, 5000, "memo"});
  Hold hold;
  ASSERT_TRUE(DecodeCommand(bytes, hold));
  for (size_t size = 1; size < bytes.size(); ++size)
    EXPECT_FALSE(DecodeCommand(bytes.substr(0, size), hold)) << size;
  EXPECT_FALSE(DecodeCommand(bytes + 'x', hold));
}

TEST(Format, TheSameCommandMayBeEncodedInAnotherWay) {
  const std::string usual = EncodeCommand(Deduct{"k", "a", 1});
  std::string with_empty_memo = usual + '\0';
  with_empty_memo[1] |= 1 << 5;
  EXPECT_TRUE(SameCommand(usual, with_empty_memo));
  EXPECT_FALSE(SameCommand(usual, EncodeCommand(Deduct{"k", "a", 2})));
}

TEST(Format, OnlyLowerCaseUuidsArePacked) {
  const std::string uuid = "0123abcd-ef45-4678-9abc-def012345678";
  for (size_t at = 0; at < uuid.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::string text = uuid;
      text[at] = static_cast<char>(byte);
      const bool digit = (byte >= '0' && byte <= '9') || (byte >= 'a' && byte <= 'f');
      PackedUuid packed;
      ASSERT_EQ(packed.Pack(text), uuid[at] == '-' ? byte == '-' : digit) << text;
      std::string back(uuid.size(), ' ');
      packed.Unpack(back.data());
      ASSERT_TRUE(!packed.Pack(text) || back == text) << text;
    }
  }
}

TEST(Format, AControlCharacterIsFoundWhereverItIs) {
  for (size_t size = 1; size < 20; ++size) {
    for (size_t at = 0; at < size; ++at) {
      for (int byte = 0; byte < 256; ++byte) {
        std::string name(size, at % 2 == 0 ? ' ' : '~');
        name[at] = static_cast<char>(byte);
        ASSERT_EQ(IsPrintable(name), byte >= ' ' && byte <= '~')
            << size << ' ' << at << ' ' << byte;
      }
    }
  }
  EXPECT_TRUE(IsPrintable("主播:小雨 é"));
  EXPECT_FALSE(IsPrintable("next line \xC2\x85"));
  EXPECT_FALSE(IsPrintable("a surrogate \xED\xA0\x80"));
}

TEST(Json, ABadCommandsMessageNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"op":"deduct","key":"k","account":"a","amount":1e2})",
       "\"amount\" must be a whole number"},
      {R"({"op":"deduct","key":"k","account":"a","amount":1.0})",
       "\"amount\" must be a whole number"},
      {R"({"op":"deduct","key":"k","account":"a","amount":"+1"})",
       "\"amount\" must be a whole number"},
      {R"({"op":"deduct","key":"k","account":"a","amount":""})",
       "\"amount\" must be a whole number"},
      {R"({"op":"deduct","key":"k","account":"a","amount":[1]})",
       "\"amount\" must be a whole number"},
      {R"({"op":"deduct","key":"k","account":"a"})", "\"amount\" is missing"},
      {R"({"op":"deduct","key":7,"account":"a","amount":1})",
       R"("key" must be a string, not a number: write "7")"},
      {R"({"op":"open","account":10001})", R"("account" must be a string, not a number)"},
      {R"({"op":"open","account":true})", R"("account" must be a string of 1 to 128 bytes)"},
      {R"({"op":"deduct","key":"k","account":"a","amount":1,"up_to":"true"})",
       "\"up_to\" must be true or false"},
      {R"({"op":"deduct","key":"k","account":"a","amount":1,"expected_version":-0})",
       "\"expected_version\""},
      {R"({"op":"deduct","key":"k","account":"a","amount":null})", "\"amount\" is missing"},
      {R"({"op":"deduct","key":"k","key":"k"})", "\"key\" is given twice"},
      {R"({"op":"totals","op":"totals"})", "\"op\" is given twice"},
      {R"({"op":"cancel","key":"k","memo":"m"})", "\"memo\" is not a field of cancel"},
      {R"({"op":"expire","hold":"h"})", "\"op\" must be one of"},
      {R"({"op":"open","account":"a","asset":""})", "\"asset\" must be a string of 1 to 32 bytes"},
      {R"({"op":"transfer","key":"k","legs":[]})", "\"legs\" must be a list of 1 to 256"},
      {R"({"op":"transfer","key":"k","legs":[{"from":"a","to":"b","amount":1},{"to":"b","amount":1}]})",
       "legs[1]: \"from\" is missing"},
      {R"({"op":"refund","key":"k","of":"o","amounts":[]})", "\"amounts\" must be a list"},
      {R"({"op":"refund","key":"k","of":"o","amounts":[0,0]})", "must not all be 0"},
      {R"({"op":"configure","key":"k","account":"a"})", "at least one of"},
      {R"({"op":"configure","key":"k","account":"a","max_debit":9223372036854775807})",
       "\"max_debit\""},
      {R"({"op":"configure","key":"k","account":"a","frozen":true})", "none, debits or all"},
      {R"({"op":"balance","account":"a","at_time":"2027-01-02 08:00"})", "RFC 3339"},
      {R"({"op":"balance","account":"a","at_time":"infinite-future"})", "RFC 3339"},
      {R"({"op":"statement","account":"a","limit":10001})", "from 1 to 10000"},
      {R"([{"op":"totals"}])", "must be a JSON object"},
      {R"({"op":"totals"} {"op":"totals"})", "extra data"},
      {"{\"op\":\"open\",\"account\":\"caf\xE9\"}", "UTF-8"},
      {std::string(100'000, '['), "too deep"},
      {std::string(kMaxJsonBytes + 1, ' '), "at most 1048576 bytes"},
  };
  JsonReader reader;
  Command command;
  for (const auto& [json, cause] : cases)
    EXPECT_HAS(reader.Read(json, command).value_or("accepted " + json), cause);
}

TEST(Json, FieldsMayComeInAnyOrderAndTimesInAnyZone) {
  JsonReader reader;
  Command command;
  ASSERT_EQ(
      reader.Read(
          R"({"since":"2027-01-02 08:00:00.0000001+08:00","account":"\u4e3b","op":"statement"})",
          command),
      std::nullopt);
  EXPECT_EQ(
      JsonOf(command),
      R"({"op":"statement","account":"主","limit":100,"since":"2027-01-02T00:00:00.000001Z"})");
}

TEST(Json, EachTimeOfOneSecondHasItsOwnFraction) {
  for (const int64_t micros : {999'999, 42, 0, 1'000'000, -1, -999'999}) {
    const Time time{std::chrono::microseconds(micros)};
    EXPECT_EQ(JsonOf(Position{.at_time = time}),
              fmt::format(R"({{"op":"position","at_time":"{}"}})", TimeText(time)));
  }
}

}  // namespace
}  // namespace hotledger
