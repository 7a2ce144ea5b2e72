// A libFuzzer target for each parser. HOTLEDGER_FUZZ names the one to run, and tools/fuzz runs all.

#include <rocksdb/env.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "engine/engine.h"
#include "engine/json/json_reader.h"
#include "hotledger/batch.h"
#include "net/binary_session.h"
#include "net/calls.h"
#include "storage/files.h"
#include "storage/page_files.h"
#include "storage/torn_manifest.h"
#include "tests/support/fake_disk.h"
#include "tests/support/json_text.h"
#include "tools/for_people.h"
#include "tools/line_reader.h"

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
  void Admit() override {}
  void Finish(Status /*status*/, std::string /*message*/) override { finished = true; }

  void Submit(std::string commands) override {
    if (engine_ == nullptr)
      engine_ = Engine::Open(*store_, {.group_commands = 64, .key_table_size = 64}).value();
    const auto job = std::make_shared<Job>(std::move(commands), engine_->hasher());
    job->caller = std::make_shared<Caller>();
    while (job->remaining() > 0) {
      Group group;
      now_.wall += std::chrono::milliseconds(1);
      INVARIANT(engine_->Apply({&job, 1}, now_, group).ok() && engine_->Commit({&group, 1}).ok());
      for (Answer& answer : group.answers) {
        INVARIANT(engine_->Resolve(answer).ok());
        size_t count = 0;
        for (const Reply& reply : Replies(answer.replies, answer.count)) {
          INVARIANT(reply.status < Status::kOutcomeUnknown && IsUtf8(JsonOf(reply)));
          ++count;
        }
        INVARIANT(count == answer.count);
        replies += answer.replies;
      }
    }
  }

  bool finished = false;
  std::string replies;
  FakeDisk disk;

 private:
  std::string output_;
  std::unique_ptr<Store> store_ = disk.Open().value();
  std::unique_ptr<Engine> engine_;
  ClockReading now_{Time(std::chrono::seconds(1'800'000'000)), {}};
};

// The fuzzer can't forge a checksum, so its bytes are tried bare and inside sound frames.
void FuzzServer(std::string_view input) {
  std::string as_hello;
  AppendFrame(as_hello, FrameType::kHello, input);
  std::string as_commands;
  AppendFrame(as_commands, FrameType::kHello, Encode(Hello{.token = "token"}));
  AppendFrame(as_commands, FrameType::kCommands, input);
  for (std::string_view rest : {input, std::string_view(as_hello), std::string_view(as_commands)}) {
    FuzzLink link;
    BinarySession session("token");
    for (size_t before = SIZE_MAX;
         !link.finished && rest.size() < std::exchange(before, rest.size());) {
      session.Receive(rest, link);
    }
  }
}

void FuzzClient(std::string_view input) {
  ParseAddress(input).IgnoreError();
  Backlog backlog;
  Calls calls(backlog);
  size_t answered = 0;
  for (const size_t count : {1U, 30U}) {
    Batch batch;
    while (batch.size() < count) batch.Add(Totals{});
    backlog.Add(batch.bytes().size());
    calls.Add({batch.bytes(),
               count,
               [&](const Replies& replies) {
                 for (const Reply& reply : replies)
                   answered += static_cast<size_t>(!(JsonOf(reply) + ForPeople(reply)).empty());
               },
               {}});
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
    if (!DecodeEntry(records.Record(), 1, {}, entry)) continue;
    std::string written;
    AppendEntry(written, entry);
    Entry again;
    INVARIANT(DecodeEntry(Reader(written).Record(), 1, {}, again));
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
  link.Submit(batch.bytes());
  if (target == "server") return {batch.bytes(), Encode(Hello{.token = "token"})};
  if (target == "client") return {link.replies};
  if (target == "stored")
    return {std::string(RecordsOf(link.disk.blocks.at(1))),
            "hotledger ledger format 1\nledger 1\n"};
  return lines;
}

void (*chosen)(std::string_view) = nullptr;

}  // namespace
}  // namespace hotledger

// The last argument is the folder of the corpus.
extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
  const char* name = std::getenv("HOTLEDGER_FUZZ");  // NOLINT(concurrency-mt-unsafe)
  hotledger::chosen =
      std::map<std::string_view, void (*)(std::string_view)>{{"json", hotledger::FuzzJson},
                                                             {"server", hotledger::FuzzServer},
                                                             {"client", hotledger::FuzzClient},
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
