#include "bench/trial.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "engine/format/schema.h"
#include "tools/where.h"

namespace hotledger {
namespace {

using Effect = Expected::Effect;
using Seconds = std::chrono::duration<double>;

constexpr int64_t kReceiptEvery = 4093;  // A prime, so that it meets every kind of command.

}  // namespace

void Latencies::Add(BenchClock::duration latency, int64_t count) {
  const auto ns = static_cast<uint64_t>(std::chrono::nanoseconds(latency).count());
  const size_t shift = std::max<size_t>(std::bit_width(ns), kFineBits + 1) - kFineBits - 1;
  counts_.at((shift << kFineBits) + (ns >> shift)) += count;
}

void Latencies::Add(const Latencies& other) {
  std::transform(counts_.begin(), counts_.end(), other.counts_.begin(), counts_.begin(),
                 std::plus());
}

int64_t Latencies::count() const {
  return std::accumulate(counts_.begin(), counts_.end(), int64_t{0});
}

double Latencies::PercentileUs(double percent) const {
  auto rank = static_cast<int64_t>(std::ceil(static_cast<double>(count()) * percent / 100));
  size_t bucket = 0;
  while ((rank -= counts_.at(bucket)) > 0) ++bucket;
  const size_t shift = std::max<size_t>(bucket >> kFineBits, 1) - 1;
  return static_cast<double>((bucket - (shift << kFineBits) + 1) << shift) / 1000;
}

Lane::Lane(Trial& trial, int64_t number)
    : trial_(trial),
      generator_(trial.workload_, number, trial.shape_.connections),
      quota_((trial.shape_.count - number + trial.shape_.connections - 1) /
             trial.shape_.connections),
      in_flight_(std::bit_ceil(static_cast<size_t>(trial.shape_.depth))) {}

int64_t Lane::Sendable() {
  if (trial_.stopping_.load(std::memory_order_relaxed)) quota_ = sent_;
  const int64_t count = std::min(quota_, answered_ + trial_.shape_.depth) - sent_;
  if (count > 0) bursts_.push_back({BenchClock::now(), sent_ + count});
  return count;
}

void Lane::Take(const Reply& reply) {
  const int64_t step = answered_++;
  const Expected expected = ExpectedAt(step);
  const bool fresh = reply.seq != 0 && !reply.replayed;
  if (reply.status != expected.status || reply.replayed != expected.replayed ||
      (fresh && reply.seq <= last_seq_)) {
    return trial_.Fail(absl::DataLossError(fmt::format(
        "a command got the unexpected reply {}{}, seq {} after {}: {}", StatusName(reply.status),
        reply.replayed ? " (replayed)" : "", reply.seq, last_seq_, reply.message)));
  }
  if (fresh) last_seq_ = reply.seq;
  Book(expected, reply.amounts);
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

void Lane::Book(const Expected& expected, const std::vector<Amount>& amounts) {
  switch (expected.effect) {
    case Effect::kNone:
      return;
    case Effect::kDeduct:
      return Note(expected.account, -amounts.at(0));
    case Effect::kRefund:
      return Note(expected.account, amounts.at(0));
    case Effect::kReserve:
      return Note(expected.account, 0, amounts.at(0));
    case Effect::kCapture:
      Note(expected.account, -amounts.at(0), -2);
      return Note(expected.payee, amounts.at(0));
    case Effect::kGift:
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
  const std::scoped_lock lock(trial_.mutex_);
  for (const Change& change : changes_) {
    Position& sum = trial_.changes_[static_cast<size_t>(change.account)];
    sum.balance += change.by.balance;
    sum.held += change.by.held;
  }
  changes_.clear();
}

void Lane::Settle() {
  const BenchClock::time_point now = BenchClock::now();
  trial_.Count(answered_ - settled_, now);
  while (settled_ < answered_) {
    const int64_t end = std::min(answered_, bursts_.front().end);
    latencies_.Add(now - bursts_.front().sent, end - settled_);
    settled_ = end;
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

void Trial::Count(int64_t answered, BenchClock::time_point now) {
  const double elapsed = Seconds(now - start_).count();
  if (shape_.seconds != 0 && elapsed >= shape_.seconds) stopping_ = true;
  const auto second = static_cast<size_t>(elapsed);
  const std::scoped_lock lock(mutex_);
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
  end_ = std::max(end_, now);
}

void Trial::Fail(absl::Status failure) {
  const std::scoped_lock lock(mutex_);
  failure_.Update(std::move(failure));
  stopping_ = true;
}

void Trial::Finish() {
  if (isatty(STDERR_FILENO) != 0) Tell("\033[K");
  if (!each_second_.empty()) each_second_.pop_back();
  for (Lane& lane : lanes_) {
    lane.Post();
    latencies_.Add(lane.latencies_);
    receipts_.insert(receipts_.end(), lane.receipts_.begin(), lane.receipts_.end());
  }
}

double Trial::per_second() const {
  return static_cast<double>(answered_) / Seconds(end_ - start_).count();
}

}  // namespace hotledger
