#include "engine/runtime/embedded_ledger.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/api/ledger.h"
#include "engine/base/cpus.h"

namespace hotledger {
namespace {

constexpr int kMaxShards = 256;

class EmbeddedLedger final : public Ledger {
 public:
  explicit EmbeddedLedger(std::unique_ptr<Pipeline> pipeline) : pipeline_(std::move(pipeline)) {}
  ~EmbeddedLedger() override { backlog_.AwaitEmpty(); }

  void Submit(Batch batch, Callback done) override {
    const bool empty = batch.empty();
    if (empty) batch.AddInvalid("a stand-in, so that the callback waits its turn");
    const size_t bytes = batch.bytes().size();
    backlog_.Add(bytes);
    Enqueue(std::move(batch), submitters_, [=, this, done = std::move(done)](Replies replies) {
      backlog_.Finish(bytes, done, empty ? Replies() : std::move(replies));
    });
    pipeline_->Wake();
  }

 private:
  Replies Await(Batch batch) override {
    ReplySlot slot;
    // Each call gets its own Caller, so that it waits for no other thread's slow read.
    const auto job = Enqueue(std::move(batch), std::make_shared<Caller>(),
                             [&](Replies replies) { slot.Fill(std::move(replies)); });
    pipeline_->Lend(*job);
    return slot.Await();
  }

  template <class Done>
  std::shared_ptr<Job> Enqueue(Batch batch, std::shared_ptr<Caller> caller, Done done) {
    auto job = std::make_shared<Job>(std::move(batch).bytes(), pipeline_->hasher());
    job->caller = std::move(caller);
    job->deliver = [done = std::move(done), all = std::string()](Answer& answer) mutable {
      answer.job->caller->reply_budget += answer.charge;
      if (all.empty()) {
        all = std::move(answer.replies);
      } else {
        all += answer.replies;
      }
      if (answer.last) done(Replies(std::move(all), answer.job->requests.size()));
    };
    pipeline_->Enqueue(job);
    return job;
  }

  Backlog backlog_;
  std::shared_ptr<Caller> submitters_ = std::make_shared<Caller>();
  std::unique_ptr<Pipeline> pipeline_;
};

}  // namespace

std::unique_ptr<Ledger> Embed(std::unique_ptr<Pipeline> pipeline) {
  return std::make_unique<EmbeddedLedger>(std::move(pipeline));
}

absl::StatusOr<Tuning> TuningFor(int shards) {
  if (shards < 0 || shards > kMaxShards) {
    return absl::InvalidArgumentError(
        fmt::format("shards must be 1 to {}, or 0 to suit the machine", kMaxShards));
  }
  // Set four cores aside, for the network threads, the sequencer, the journal and background
  // maintenance, before adding a second shard loop.
  const int spare_cores = UsableCpus() - 4;
  return Tuning{.shards = shards != 0 ? shards : std::clamp(spare_cores / 2, 1, 8)};
}

}  // namespace hotledger
