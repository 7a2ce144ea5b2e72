#include "net/server/metrics/meters.h"

#include <algorithm>
#include <cmath>

#include "engine/format/command_codec.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

constexpr size_t kRecentSeconds = 10;
constexpr size_t kHistorySeconds = 120;
constexpr size_t kSamplesInAJob = 4;
constexpr size_t kTalliedAccounts = 1024;
constexpr size_t kHottestAccounts = 10;

size_t OpRowOf(const Request& request) {
  if (request.command.empty()) return kOpCount;
  // The two expiries have one name, so they must share a series.
  const Op op = OpOf(request.command);
  return std::min(static_cast<size_t>(op == kOp<ExpireGrant> ? kOp<Expire> : op), kOpCount);
}

// Calls `visit` with each account that a valid command names, once.
template <class Visit>
void ForEachName(std::string_view bytes, Visit visit) {
  VisitCommand(bytes, [&]<class T>(const T& command) {
    List<std::string_view> names;
    const auto add = [&](std::string_view name) { names.push_back(name); };
    ForEachAccount(command, add, add);
    if constexpr (std::is_same_v<T, Atomic>) {
      for (Reader steps(command.commands); !steps.empty();) {
        VisitStep(steps.Record(), [&](const auto& step) { ForEachAccount(step, add, add); });
      }
    }
    std::sort(names.begin(), names.end());
    std::for_each(names.begin(), std::unique(names.begin(), names.end()), visit);
  });
}

// Forgets the accounts whose count is no higher than the average, so memory is bounded.
void Thin(absl::flat_hash_map<std::string, int64_t>& tally) {
  int64_t sum = 0;
  for (const auto& [name, count] : tally) sum += count;
  const int64_t average = sum / std::ssize(tally);
  absl::erase_if(tally, [&](const auto& one) { return one.second <= average; });
}

}  // namespace

void Meters::Counts::Subtract(const Counts& earlier) {
  for (size_t op = 0; op < outcomes.size(); ++op) {
    for (size_t code = 0; code < kStatusCount; ++code) {
      outcomes[op][code] -= earlier.outcomes[op][code];
    }
  }
  replays -= earlier.replays;
  slow_syncs -= earlier.slow_syncs;
  latency.Merge(earlier.latency, -1);
  sync_time.Merge(earlier.sync_time, -1);
  sync_entries.Merge(earlier.sync_entries, -1);
}

int64_t Meters::Counts::Of(Status status) const {
  int64_t sum = 0;
  for (const auto& row : outcomes) sum += row[static_cast<size_t>(status)];
  return sum;
}

// Splits the job into a few equal parts, and samples one request at random from each. That
// request's accounts are counted once for every request in its part.
void Meters::Offered(const Job& job) {
  const size_t stretch = (job.requests.size() + kSamplesInAJob - 1) / kSamplesInAJob;
  const MutexLock lock(mutex_);
  Tally& tally = marks_.back().accounts;
  for (size_t first = 0; first < job.requests.size(); first += stretch) {
    const size_t size = std::min(stretch, job.requests.size() - first);
    const Request& request = job.requests[first + random_() % size];
    if (!request.valid) continue;
    ForEachName(request.command, [&](std::string_view name) {
      if (name == kOutside) return;
      tally[absl::string_view(name.data(), name.size())] += static_cast<int64_t>(size);
    });
  }
  if (tally.size() > kTalliedAccounts) Thin(tally);
}

int64_t Meters::Answered(std::span<const Request> requests, std::string_view replies,
                         std::optional<Clock::duration> took) {
  const MutexLock lock(mutex_);
  if (took) totals_.latency.Add(*took, std::ssize(requests));
  Reader records(replies);
  int64_t unauthorized = 0;
  for (const Request& request : requests) {
    const auto [status, replayed] = PeekOutcome(records.Record());
    ++totals_.outcomes[OpRowOf(request)].at(static_cast<size_t>(status));
    totals_.replays += static_cast<int64_t>(replayed);
    unauthorized += static_cast<int64_t>(status == Status::kUnauthorized);
  }
  return unauthorized;
}

void Meters::Shed(std::span<const Request> requests, Status status) {
  const MutexLock lock(mutex_);
  for (const Request& request : requests) {
    ++totals_.outcomes[OpRowOf(request)][static_cast<size_t>(status)];
  }
}

void Meters::Synced(Clock::duration took, int64_t entries) {
  const MutexLock lock(mutex_);
  totals_.sync_time.Add(took);
  totals_.sync_entries.Add(entries);
  if (took > kSlowSync) ++totals_.slow_syncs;
}

void Meters::Tick(Clock::time_point now, Time wall) {
  const MutexLock lock(mutex_);
  Counts last = totals_;
  last.Subtract(marks_.back().counts);
  const double seconds = std::chrono::duration<double>(now - marks_.back().time).count();
  Second second{.end = wall,
                .p50_us = last.latency.PercentileUs(50),
                .p99_us = last.latency.PercentileUs(99)};
  for (size_t code = 0; code < kStatusCount; ++code) {
    const auto status = static_cast<Status>(code);
    int64_t& kind = status == Status::kOk ? second.ok
                    : IsFinal(status)     ? second.refused
                                          : second.shed;
    kind += std::llround(static_cast<double>(last.Of(status)) / seconds);
  }
  history_.push_back(second);
  if (history_.size() > kHistorySeconds) history_.pop_front();
  marks_.push_back({now, totals_});
  if (marks_.size() > kRecentSeconds + 1) marks_.pop_front();
}

Meters::Counts Meters::totals() const {
  const MutexLock lock(mutex_);
  return totals_;
}

Meters::Recent Meters::recent(Clock::time_point now, const PrefixSet& seen) const {
  MutexLock lock(mutex_);
  Recent recent{.seconds = std::chrono::duration<double>(now - marks_.front().time).count(),
                .counts = totals_,
                .hottest = {},
                .history = {history_.begin(), history_.end()}};
  recent.counts.Subtract(marks_.front().counts);
  Tally accounts;
  for (const Mark& mark : marks_) {
    for (const auto& [name, count] : mark.accounts) accounts[name] += count;
  }
  lock.Unlock();

  absl::erase_if(accounts, [&](const auto& one) { return !seen.Has(one.first); });
  recent.hottest.resize(std::min(accounts.size(), kHottestAccounts));
  std::partial_sort_copy(accounts.begin(), accounts.end(), recent.hottest.begin(),
                         recent.hottest.end(), [](const auto& a, const auto& b) {
                           return std::tie(b.second, a.first) < std::tie(a.second, b.first);
                         });
  return recent;
}

}  // namespace hotledger
