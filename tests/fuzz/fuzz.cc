// A libFuzzer target for each parser. HOTLEDGER_FUZZ names the one to run, and tools/fuzz runs all.

#include <fmt/ranges.h>
#include <rocksdb/env.h>

#include <boost/json/parse.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "engine/engine.h"
#include "engine/json/json_reader.h"
#include "hotledger/batch.h"
#include "net/client/calls.h"
#include "net/server/binary/binary_session.h"
#include "net/server/http/http_session.h"
#include "net/server/policy/policy_requests.h"
#include "net/server/policy/token_requests.h"
#include "net/server/resp/resp_session.h"
#include "storage/files.h"
#include "storage/rocksdb/page_files.h"
#include "storage/rocksdb/torn_manifest.h"
#include "tests/support/fake_disk.h"
#include "tests/support/json_text.h"
#include "tests/support/raw_requests.h"
#include "tests/support/stepping.h"
#include "tools/cli/for_people.h"
#include "tools/common/line_reader.h"

namespace hotledger {
namespace {

// What a valid command becomes in JSON must be read as the same command.
void CheckJsonRoundTrip(const Command& command) {
  const std::string json = JsonOf(command);
  JsonReader reader;
  Command again;
  INVARIANT(!reader.Read(json, again) && JsonOf(again) == json);
}

void FuzzJson(std::string_view input) {
  LineReader lines(200);
  JsonReader reader;
  const auto read = [&](std::string_view line) {
    Command command;
    const Problem problem = reader.Read(line, command);
    INVARIANT(!problem || IsUtf8(*problem));

    if (!problem) CheckJsonRoundTrip(command);
  };
  for (const std::string_view piece :
       {input.substr(0, input.size() / 2), input.substr(input.size() / 2), {}}) {
    lines.Feed(piece, read);
  }
}

// A connection whose commands go straight to a new engine.
class FuzzLink final : public Link {
 public:
  std::string& output() override { return output_; }
  Address local_address() override { return {"127.0.0.1", 7412}; }
  bool LogIn(std::string_view token) override { return logged_in_ = token == "token"; }
  void Pace() override {}
  void AllowStandby(bool /*allowed*/) override {}
  bool is_ready_standby() override { return false; }
  void StreamFeed(StreamRequest /*request*/) override { INVARIANT(logged_in_); }
  void Finish(Status /*status*/, std::string /*message*/) override { finished = true; }

  void Submit(std::string commands) override {
    INVARIANT(logged_in_);
    if (engine_ == nullptr)
      engine_ = Engine::Open(*store_, {.group_commands = 64, .key_table_size = 64}).value();
    const auto job = std::make_shared<Job>(std::move(commands), engine_->hasher());
    job->caller = std::make_shared<Caller>();
    while (job->remaining() > 0) {
      Group group;
      now_ += std::chrono::milliseconds(1);
      INVARIANT(ApplyAndCommit(*engine_, job, now_, group).ok());
      for (Answer& answer : group.answers) {
        INVARIANT(engine_->Resolve(answer).ok());
        size_t count = 0;
        for (const Reply& reply : Replies(answer.replies, answer.count)) {
          INVARIANT(IsFinal(reply.status) && IsUtf8(JsonOf(reply)));
          ++count;
        }
        INVARIANT(count == answer.count);
        replies.push_back(answer.replies);
      }
    }
  }

  bool finished = false;
  std::vector<std::string> replies;
  FakeDisk disk;

 private:
  std::string output_;
  bool logged_in_ = false;
  std::unique_ptr<Store> store_ = disk.Open().value();
  std::unique_ptr<Engine> engine_;
  Time now_{std::chrono::seconds(1'800'000'000)};
};

// The bytes arrive in two pieces.
void Converse(Session& session, std::string_view bytes) {
  FuzzLink link;
  size_t used = 0;
  for (const size_t arrived : {bytes.size() / 2, bytes.size()}) {
    for (size_t before = SIZE_MAX;
         !link.finished && used < arrived && std::exchange(before, used) != used;) {
      std::string_view rest = bytes.substr(used, arrived - used);
      session.Receive(rest, link);
      used = arrived - rest.size();
      for (const std::string& replies : std::exchange(link.replies, {}))
        session.Reply(replies, link);
      INVARIANT(!session.waiting());
    }
  }
}

void FuzzResp(std::string_view input) {
  for (const std::string& first : {std::string(), RespOf({"AUTH", "token"})}) {
    RespNode node;
    RespSession session(node);
    Converse(session, first + std::string(input));
  }
}

void FuzzHttp(std::string_view input) {
  const auto ok = [] { return Reply{}; };
  const HttpProbes probes{[] { return "metrics"; }, ok, ok, ok};
  for (const std::string& bytes : {std::string(input), HttpPost(input, "token")}) {
    Converse(*NewHttpSession(probes), bytes);
  }
}

void FuzzControl(std::string_view input) {
  UnpackPolicy(input).IgnoreError();
  boost::system::error_code malformed;
  const boost::json::value request = boost::json::parse(input, malformed);
  if (!request.is_object()) return;
  Policy policy;
  SetFlow(request.get_object(), policy).IgnoreError();
  policy.tokens.push_back({"a", Role::kSpend, "other"});
  for (const auto edit : {AddToken, RotateToken, RevokeToken}) {
    edit(request.get_object(), {{"admin", Role::kAdmin}, "hash"}, policy).IgnoreError();
  }
  INVARIANT(Encode(UnpackPolicy(PackPolicy(policy)).value()) == Encode(policy));
}

// The fuzzer can't forge a checksum, so its bytes are tried bare and inside valid frames.
void FuzzServer(std::string_view input) {
  std::string as_hello;
  AppendFrame(as_hello, FrameType::kHello, input);
  std::string as_commands;
  AppendFrame(as_commands, FrameType::kHello, Encode(Hello{.token = "token"}));
  AppendFrame(as_commands, FrameType::kCommands, input);
  for (std::string_view rest : {input, std::string_view(as_hello), std::string_view(as_commands)}) {
    BinarySession session;
    Converse(session, rest);
  }
}

void FuzzClient(std::string_view input) {
  ParseAddress(input).IgnoreError();
  size_t answered = 0;
  Calls calls([&](Call& call) {
    for (const Reply& reply : call.TakeReplies())
      answered += static_cast<size_t>(!(JsonOf(reply) + ForPeople(reply)).empty());
  });
  for (const size_t count : {1U, 30U}) {
    Batch batch;
    while (batch.size() < count) batch.Add(Totals{});
    calls.Add({batch.bytes(), count, nullptr, {}});
  }
  std::string frame;
  calls.AppendNextFrame(frame);
  calls.Receive(input).IgnoreError();
  calls.FailAll(Status::kUnreachable, "the end");
  INVARIANT(answered == 31);
}

void FuzzStored(std::string_view input) {
  std::string block = std::string(BytesOf(BlockHeader{.first_seq = 1})).append(input);
  StoreFixed(block.data(), ChecksumOf(block, 1));
  Chain(1).Add(input).IgnoreError();
  Chain(1).Add(block).IgnoreError();
  Entry entry;
  for (Reader records(input); !records.empty();) {
    if (!EncodedEntry{.seq = 1, .record = records.Record()}.Decode(entry)) continue;
    std::string written;
    AppendEntry(written, entry);
    Entry again;
    INVARIANT((EncodedEntry{.seq = 1, .record = Reader(written).Record()}.Decode(again)));
    INVARIANT(again.command == entry.command && Encode(again) == Encode(entry));
  }
  Checkpoint checkpoint;
  Decode(input, checkpoint);
  KeyManifest manifest;
  Decode(input, manifest);

  const std::unique_ptr<rocksdb::Env> files(rocksdb::NewMemEnv(rocksdb::Env::Default()));
  INVARIANT(rocksdb::WriteStringToFile(files.get(), input, "/none/MANIFEST-1").ok() &&
            rocksdb::WriteStringToFile(files.get(), "MANIFEST-1\n", "/none/CURRENT").ok());
  INVARIANT(rocksdb::WriteStringToFile(files.get(), input, "/none/000000.pages").ok());
  std::string page;
  PageFiles::Open(*files, "/none").value()->Get(0, 0, page).IgnoreError();
  uint64_t number = 0;
  Label{"ledger", {{"ledger", &number}}}.Read(*files, "/none/MANIFEST-1").IgnoreError();
  OpenDespiteTornManifest(*files, "/none", [] {
    return absl::DataLossError("torn");
  }).IgnoreError();
}

// Real inputs for `target`, made from the commands of the golden file.
std::vector<std::string> Seeds(std::string_view target) {
  std::ifstream file(HOTLEDGER_SOURCE_DIR "/tests/golden/commands.jsonl");
  std::vector<std::string> lines;
  JsonReader reader;
  Batch batch;
  for (std::string line; std::getline(file, line); lines.push_back(line)) {
    Command command;
    INVARIANT(!reader.Read(line, command));
    batch.Add(command);
  }
  FuzzLink link;
  link.LogIn("token");
  link.Submit(batch.bytes());
  if (target == "resp") {
    for (std::string& line : lines) line = RespOf({"LEDGER", line});
    lines.push_back(
        RespOf({"HELLO", "3", "AUTH", "u", "token", "SETNAME", "n"}) +
        "OPEN a\r\nCREDIT a 5 k\r\nCLIENT GETNAME\r\nMULTI\r\nBALANCE a\r\nEXEC\r\nQUIT\r\n");
    lines.push_back(RespOf({"EVAL", std::string(kPublishedScript), "1", "a", "open"}) +
                    "FCALL deduct 1 a 5 k\r\nSCRIPT EXISTS a\r\nSENTINEL master hotledger\r\n"
                    "PSUBSCRIBE *\r\nPING\r\nPUNSUBSCRIBE\r\n");
  }
  if (target == "http") {
    return {HttpPost(fmt::format("[{}]", fmt::join(lines, ",")), "token"),
            HttpPost(lines.front(), "token") + "GET /healthz HTTP/1.1\r\n\r\n",
            "POST /v1/commands HTTP/1.1\r\nAuthorization: Bearer token\r\nExpect: 100-continue\r\n"
            "Transfer-Encoding: chunked\r\n\r\n2\r\n[]\r\n0\r\n\r\n"};
  }
  if (target == "control") {
    return {R"({"rate":5,"in_flight":"none","accounts":{"a":"7","b":"default"}})",
            R"({"name":"n","role":"spend","sha256":")" + std::string(64, 'a') + "\"}",
            PackPolicy({})};
  }
  if (target == "server") return {batch.bytes(), Encode(Hello{.token = "token"})};
  if (target == "client") return link.replies;
  if (target == "stored") {
    lines = {"hotledger ledger format 1\nledger 1\n"};
    for (const auto& [seq, block] : link.disk.blocks)
      lines.push_back(block.substr(sizeof(BlockHeader)));
  }
  return lines;
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace
}  // namespace hotledger

// The last argument is the folder of the corpus.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("HOTLEDGER_FUZZ");  // NOLINT(concurrency-mt-unsafe)
  hotledger::chosen =
      std::map<std::string_view, void (*)(std::string_view)>{
          {"json", hotledger::FuzzJson},       {"server", hotledger::FuzzServer},
          {"resp", hotledger::FuzzResp},       {"http", hotledger::FuzzHttp},
          {"control", hotledger::FuzzControl}, {"client", hotledger::FuzzClient},
          {"stored", hotledger::FuzzStored}}
          .at(name != nullptr ? name : "");
  const std::filesystem::path corpus = (*argv)[*argc - 1];
  int count = 0;
  for (const std::string& seed : hotledger::Seeds(name)) {
    std::ofstream(corpus / ("seed-" + std::to_string(count++)), std::ios::binary) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  hotledger::chosen({reinterpret_cast<const char*>(data), size});
  return 0;
}
