#include "bench/trial.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "bench/cpu_time.h"
#include "engine/format/schema.h"
#include "tools/common/location.h"

namespace hotledger {
namespace {

using Movement = Expected::Movement;
using Seconds = std::chrono::duration<double>;

constexpr int64_t kReceiptEvery = 4093;  // A prime, so that every kind of command is sampled.

}  // namespace

Lane::Lane(Trial& trial, int64_t number)
    : trial_(trial),
      generator_(trial.workload_, number, trial.shape_.connections),
      number_(number),
      quota_((trial.shape_.count - number + trial.shape_.connections - 1) /
             trial.shape_.connections),
      in_flight_(std::bit_ceil(static_cast<size_t>(trial.shape_.depth))) {}

// The lanes take turns.
BenchClock::time_point Lane::DueAt(int64_t step) const {
  const auto turn = static_cast<double>(step * trial_.shape_.connections + number_);
  return trial_.start_ +
         std::chrono::duration_cast<BenchClock::duration>(Seconds(turn / trial_.shape_.rate));
}

int64_t Lane::Sendable(int64_t most) {
  const Shape& shape = trial_.shape_;
  if (trial_.stopping()) quota_ = sent_;
  int64_t count = std::min(most, std::min(quota_, answered_ + shape.depth) - sent_);
  if (count <= 0) return 0;
  const BenchClock::time_point now = BenchClock::now();
  if (shape.rate != 0) {
    const auto turns = static_cast<int64_t>(Seconds(now - trial_.start_).count() * shape.rate);
    count = std::min(count, (turns - number_ + shape.connections) / shape.connections - sent_);
  }
  if (count > 0) bursts_.push_back({now, sent_ + count});
  return count;
}

void Lane::Take(const Reply& reply) {
  const int64_t step = answered_++;
  const Expected expected = ExpectedAt(step);
  if (reply.status == Status::kRateLimited || reply.status == Status::kOverloaded) {
    ++shed_;
    if (trial_.workload_.survives_shedding()) return;
    return trial_.Fail(absl::UnavailableError("this workload can't go on after: " + reply.message));
  }
  if (reply.status == Status::kNotLeader) {
    return trial_.Fail(absl::UnavailableError(
        reply.message +
        "; give --server the leader first, or use --interface client, which follows it"));
  }
  const bool replay_fits =
      reply.replayed == expected.replayed || (reply.replayed && trial_.resends_);
  const bool fresh = reply.seq != 0 && !reply.replayed;
  if (reply.status != expected.status || !replay_fits || (fresh && reply.seq <= last_seq_)) {
    return trial_.Fail(absl::DataLossError(fmt::format(
        "a command got the unexpected reply {}{}, seq {} after {}: {}", StatusName(reply.status),
        reply.replayed ? " (replayed)" : "", reply.seq, last_seq_, reply.message)));
  }
  if (fresh) last_seq_ = reply.seq;
  Book(expected, reply);
  if (step % kReceiptEvery == 0) {
    Expected again;
    std::visit(
        [&]<class T>(const T& command) {
          if constexpr (KeyedWrite<T>) {
            receipts_.push_back({std::string(command.key), reply.status, reply.seq});
          }
        },
        generator_.Make(step, again));
  }
}

void Lane::Book(const Expected& expected, const Reply& reply) {
  const std::vector<Amount>& amounts = reply.amounts;
  switch (expected.effect) {
    case Movement::kNone:
      return;
    case Movement::kDeduct:
      return Note(expected.account, -amounts.at(0));
    case Movement::kRefund:
      return Note(expected.account, amounts.at(0));
    case Movement::kReserve:
      return Note(expected.account, 0, amounts.at(0));
    case Movement::kCapture:
      Note(expected.account, -amounts.at(0), -2);
      return Note(expected.payee, amounts.at(0));
    case Movement::kRelease:
      return Note(expected.account, 0, -amounts.at(0));
    case Movement::kPay:
      Note(expected.account, -amounts.at(0));
      return Note(expected.payee, amounts.at(0));
    case Movement::kGroup:
      Note(expected.account, -reply.replies.at(0).amounts.at(0));
      Note(kStockAccount, -reply.replies.at(1).amounts.at(0));
      return Note(kFeeAccount, reply.replies.at(2).amounts.at(0));
    case Movement::kGift:
      Note(expected.account, -amounts.at(0) - amounts.at(1));
      Note(expected.payee, amounts.at(0));
      Note(kFeeAccount, amounts.at(1));
      return Note(kStockAccount, -amounts.at(2));
  }
}

// Kept in a list and added up in bulk, so that the audit's cache misses don't slow the run.
void Lane::Note(int32_t account, Amount balance, Amount held) {
  if (changes_.empty() || changes_.back().account != account) changes_.push_back({account, {}});
  changes_.back().by.balance += balance;
  changes_.back().by.held += held;
}

void Lane::Post() {
  const MutexLock lock(trial_.mutex_);
  for (const Change& change : changes_) {
    Standing& sum = trial_.changes_[static_cast<size_t>(change.account)];
    sum.balance += change.by.balance;
    sum.held += change.by.held;
  }
  changes_.clear();
}

void Lane::Settle() {
  const BenchClock::time_point now = BenchClock::now();
  trial_.Count(answered_ - settled_ - shed_, shed_, now);
  shed_ = 0;
  while (settled_ < answered_) {
    const int64_t end = std::min(answered_, bursts_.front().end);
    if (trial_.shape_.rate == 0) {
      latencies_.Add(now - bursts_.front().sent, end - std::exchange(settled_, end));
    }
    for (; settled_ < end; ++settled_) latencies_.Add(now - DueAt(settled_));
    if (end == bursts_.front().end) bursts_.pop_front();
  }
  if (changes_.size() >= 1024) Post();
}

Trial::Trial(const Workload& workload, const Shape& shape, std::string label)
    : workload_(workload),
      shape_(shape),
      label_(std::move(label)),
      changes_(static_cast<size_t>(workload.accounts())) {
  for (int64_t number = 0; number < shape.connections; ++number) lanes_.emplace_back(*this, number);
}

void Trial::Count(int64_t answered, int64_t shed, BenchClock::time_point now) {
  const double elapsed = Seconds(now - start_).count();
  if (shape_.seconds != 0 && elapsed >= shape_.seconds) stopping_ = true;
  const auto second = static_cast<size_t>(elapsed);
  const MutexLock lock(mutex_);
  if (second >= each_second_.size()) {
    each_second_.resize(second + 1);
    // A terminal's line is rewritten; a log gets one now and then.
    const bool terminal = isatty(STDERR_FILENO) != 0;
    if (second > 0 && (terminal || second % 10 == 0)) {
      Tell(fmt::format("{}: {} of {} answered, {} a second{}", label_, answered_, shape_.count,
                       each_second_[second - 1], terminal ? "\033[K\r" : "\n"));
    }
  }
  each_second_[second] += answered;
  answered_ += answered;
  shed_ += shed;
  end_ = std::max(end_, now);
}

void Trial::Fail(absl::Status failure) {
  const MutexLock lock(mutex_);
  failure_.Update(std::move(failure));
  stopping_ = true;
}

void Trial::Start() {
  cpu_seconds_ = MachineCpuSeconds();
  start_ = BenchClock::now();
}

void Trial::Finish() {
  cpu_seconds_ = MachineCpuSeconds() - cpu_seconds_;
  if (isatty(STDERR_FILENO) != 0) Tell("\033[K");
  if (!each_second_.empty()) each_second_.pop_back();
  for (Lane& lane : lanes_) {
    lane.Post();
    latencies_.Merge(lane.latencies_);
    receipts_.insert(receipts_.end(), lane.receipts_.begin(), lane.receipts_.end());
  }
}

double Trial::per_second() const {
  return static_cast<double>(answered_) / Seconds(end_ - start_).count();
}

}  // namespace hotledger
