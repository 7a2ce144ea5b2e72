// Microbenchmarks of each stage that a command goes through. Times are for one command, key or
// entry.

#include <benchmark/benchmark.h>

#include <random>
#include <thread>

#include "bench/child_process.h"
#include "bench/workload.h"
#include "engine/engine.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "engine/runtime/ledger_clock.h"
#include "hotledger/feed.h"
#include "hotledger/hotledger.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {
namespace {

constexpr int64_t kBatch = 1024;

Batch NextBatch(Generator& generator, int64_t& step) {
  Batch batch;
  Expected ignored;
  for (int64_t i = 0; i < kBatch; ++i) batch.Add(generator.Make(step++, ignored));
  return batch;
}

// An engine with funded accounts, stepped by hand.
class Rig {
 public:
  Rig(Mix mix, int shards)
      : workload_{.mix = mix, .seed = 1},
        store_(OpenStore(folder_ / "ledger", {.create = true}).value()),
        engine_(Engine::Open(*store_, {.shards = shards,
                                       .group_commands = 8 * kBatch,
                                       .group_bytes = SIZE_MAX,
                                       .group_cost = SIZE_MAX,
                                       .group_disk_reads = SIZE_MAX})
                    .value()) {
    AccountName name;
    for (int32_t next = 0; next < workload_.accounts();) {
      Batch batch;
      for (; next < workload_.accounts() && batch.size() < kBatch; ++next) {
        batch.Add(Open{.account = name.Of(next)});
        batch.Add(
            Credit{.key = name.Of(next), .account = name.Of(next), .amount = 1'000'000'000'000});
      }
      Commit(Apply({JobOf(std::move(batch))}));
    }
    MaintainFully();
  }

  std::shared_ptr<Job> NextJob() { return JobOf(NextBatch(generator_, step_)); }

  Group Apply(const std::vector<std::shared_ptr<Job>>& jobs) {
    Group group;
    INVARIANT(engine_->Apply(jobs, {.ledger = ClockReading::Now().wall}, group).ok() &&
              jobs.back()->remaining() == 0);
    return group;
  }
  void Commit(const Group& group) {
    INVARIANT(group.entries == nullptr || engine_->Commit({&group.entries, 1}).ok());
  }
  void MaintainFully() {
    while (engine_->Maintain().value()) {
    }
  }

  Replies NextReplies() {
    Group group = Apply({NextJob()});
    return {std::move(group.answers.front().replies), kBatch};
  }

  // Returns the ledger's folder.
  std::string Close() {
    engine_ = nullptr;
    store_ = nullptr;
    return folder_ / "ledger";
  }

 private:
  std::shared_ptr<Job> JobOf(Batch batch) {
    auto job = std::make_shared<Job>(std::move(batch).bytes(), engine_->hasher());
    job->caller = std::make_shared<Caller>();
    return job;
  }

  Workload workload_;
  Generator generator_{workload_, 0, 1};
  int64_t step_ = 0;
  ScratchFolder folder_{"/var/tmp"};
  std::unique_ptr<Store> store_;
  std::unique_ptr<Engine> engine_;
};

void EncodeCommands(benchmark::State& state) {
  Generator generator({}, 0, 1);
  int64_t step = 0;
  while (state.KeepRunningBatch(kBatch)) benchmark::DoNotOptimize(NextBatch(generator, step));
}
BENCHMARK(EncodeCommands);

void ValidateCommands(benchmark::State& state) {
  Generator generator({}, 0, 1);
  int64_t step = 0;
  const Batch batch = NextBatch(generator, step);
  while (state.KeepRunningBatch(kBatch)) {
    benchmark::DoNotOptimize(Job(batch.bytes(), Hasher(1, Tuning{}.key_hash_bits)).requests);
  }
}
BENCHMARK(ValidateCommands);

void DecodeReplies(benchmark::State& state) {
  const Replies replies = Rig(Mix::kHot, 1).NextReplies();
  while (state.KeepRunningBatch(kBatch)) {
    for (const Reply& reply : replies) benchmark::DoNotOptimize(reply);
  }
}
BENCHMARK(DecodeReplies);

void ReadJson(benchmark::State& state) {
  Expected ignored;
  std::string json;
  AppendJson(json, Generator({}, 0, 1).Make(0, ignored));
  JsonReader reader;
  Command command;
  while (state.KeepRunning()) INVARIANT(!reader.Read(json, command));
}
BENCHMARK(ReadJson);

void WriteJson(benchmark::State& state) {
  const Reply reply = *Rig(Mix::kHot, 1).NextReplies().begin();
  std::string json;
  while (state.KeepRunning()) {
    json.clear();
    AppendJson(json, reply);
  }
}
BENCHMARK(WriteJson);

// The sequencer and the shards, on groups of 8,192. The time is wall-clock time; the CPU column is
// the sequencer's thread, which also runs the first shard.
void Apply(benchmark::State& state, Mix mix) {
  constexpr int64_t kJobs = 8;
  Rig rig(mix, static_cast<int>(state.range(0)));
  Group group;
  while (state.KeepRunningBatch(kJobs * kBatch)) {
    state.PauseTiming();
    rig.Commit(std::exchange(group, {}));
    rig.MaintainFully();
    std::vector<std::shared_ptr<Job>> jobs(kJobs);
    for (auto& job : jobs) job = rig.NextJob();
    state.ResumeTiming();
    group = rig.Apply(jobs);
  }
}
BENCHMARK_CAPTURE(Apply, hot, Mix::kHot)->ArgName("shards")->Arg(1)->UseRealTime();
BENCHMARK_CAPTURE(Apply, spread, Mix::kSpread)
    ->ArgName("shards")
    ->Arg(1)
    ->Arg(2)
    ->Arg(8)
    ->UseRealTime();
BENCHMARK_CAPTURE(Apply, gift, Mix::kGift)->ArgName("shards")->Arg(1)->UseRealTime();
BENCHMARK_CAPTURE(Apply, hold, Mix::kHold)->ArgName("shards")->Arg(1)->UseRealTime();

// What a new key costs: a look in the filter and the table, and its place in the table.
void SettleNewKeys(benchmark::State& state) {
  KeyFilter filter(state.range(0) / KeyFilter::kLineKeys);
  std::mt19937_64 random(1);
  for (int64_t i = 0; i < state.range(0); ++i) filter.Add(random());
  const auto capacity = static_cast<size_t>(Tuning{}.key_table_size);
  KeyTable table(capacity);
  std::vector<KeyHash> hashes(kBatch + kKeyPrefetchDistance);
  std::vector<Seq> seqs;
  while (state.KeepRunningBatch(kBatch)) {
    if (table.size() == capacity) table.Clear();
    for (KeyHash& hash : hashes) hash = random();
    for (size_t i = 0; i < kBatch; ++i) {
      table.Prefetch(hashes[i + kKeyPrefetchDistance]);
      filter.Prefetch(hashes[i + kKeyPrefetchDistance]);
      table.Find(hashes[i], seqs);
      benchmark::DoNotOptimize(filter.MayContain(hashes[i]));
      table.Add(hashes[i], 1);
    }
  }
}
BENCHMARK(SettleNewKeys)->ArgName("sealed")->Arg(1'000'000)->Arg(100'000'000);

// A million holds fall due at once, on a running ledger. The time is for all of them, until a read
// sent at the deadline is answered.
void ExpireAMillionHolds(benchmark::State& state) {
  using std::chrono::milliseconds;
  constexpr Amount kHolds = 1'000'000;
  while (state.KeepRunning()) {
    const ScratchFolder folder("/var/tmp");
    const auto ledger = OpenLedger(folder / "ledger").value();
    ledger->Run(Open{"a"});
    ledger->Run(Credit{"fund", "a", kHolds});
    const Time deadline = ClockReading::Now().wall + milliseconds(6000);
    for (Amount placed = 0; placed < kHolds;) {
      const auto ttl = std::chrono::floor<milliseconds>(deadline - ClockReading::Now().wall);
      Batch batch;
      for (int i = 0; i < 1000; ++i)
        batch.Add(Hold{std::to_string(placed++), {{"a", kOutside, 1}}, ttl.count()});
      INVARIANT(ledger->Run(std::move(batch)).begin()->ok());
    }
    std::this_thread::sleep_until(deadline);
    while (ledger->Run(Balance{"a"}).accounts.at(0).held != 0) {
    }
    state.SetIterationTime(
        std::chrono::duration<double>(ClockReading::Now().wall - deadline).count());
  }
}
BENCHMARK(ExpireAMillionHolds)->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);

// Groups of 1,024 entries, each with its sync.
void CommitJournal(benchmark::State& state) {
  Rig rig(Mix::kHot, 1);
  while (state.KeepRunningBatch(kBatch)) {
    state.PauseTiming();
    rig.MaintainFully();
    const Group group = rig.Apply({rig.NextJob()});
    state.ResumeTiming();
    rig.Commit(group);
  }
}
BENCHMARK(CommitJournal)->UseRealTime();

// Five million commands, replayed through the library from a ledger that was just opened.
void ReplayFeed(benchmark::State& state, Mix mix) {
  Rig rig(mix, 1);
  for (int64_t written = 0; written < 5'000'000; written += kBatch) {
    rig.Commit(rig.Apply({rig.NextJob()}));
    rig.MaintainFully();
  }
  const auto ledger = OpenLedger(rig.Close()).value();
  int64_t entries = 0;
  while (state.KeepRunning()) {
    Feed feed(*ledger);
    do {
      INVARIANT(feed.Next([&](const FeedEntry& /*entry*/) { ++entries; }).ok());
    } while (feed.position().seq < feed.ledger_seq());
  }
  state.SetItemsProcessed(entries);
}
BENCHMARK_CAPTURE(ReplayFeed, hot, Mix::kHot)->UseRealTime()->Iterations(1);
BENCHMARK_CAPTURE(ReplayFeed, spread, Mix::kSpread)->UseRealTime()->Iterations(1);
BENCHMARK_CAPTURE(ReplayFeed, gift, Mix::kGift)->UseRealTime()->Iterations(1);

}  // namespace
}  // namespace hotledger
