#include "net/server/rate_limit/throttle.h"

#include <algorithm>
#include <cmath>

#include "engine/format/command_codec.h"

namespace hotledger {
namespace {

constexpr size_t kUsageSets = size_t{1} << 15;
constexpr size_t kUsagePrefetchDistance = 8;
constexpr double kPeriodS = 0.5;

// The lowest `retry_after_ms`. A sooner retry would only be part of the same flood.
constexpr int32_t kShortestHintMs = 10;

// The burst is a tenth of a second's worth of commands. At low rates it is 100 commands, or one
// second's worth if that is less.
double BurstOf(double rate) { return std::max(rate / 10, std::min(rate, 100.0)); }

int32_t HintFor(double seconds) {
  return std::max(kShortestHintMs, static_cast<int32_t>(std::ceil(seconds * 1000)));
}

}  // namespace

Throttle::Pace Throttle::PaceOf(int64_t rate) {
  if (rate == kNoLimit) return {};
  const auto per_second = static_cast<double>(rate);
  // The slack has half a command to spare, so that rounding never refuses the last command of a
  // burst.
  return {1 / per_second, (BurstOf(per_second) - 0.5) / per_second};
}

void Throttle::Set(const FlowRules& rules) {
  const MutexLock lock(mutex_);
  rate_ = rules.rate == kNoLimit ? 0 : static_cast<double>(rules.rate);
  burst_ = BurstOf(rate_);
  level_ = 2 * burst_;
  max_in_flight_ = rules.in_flight;
  usual_pace_ = PaceOf(rules.account_rate);
  own_paces_.clear();
  for (const AccountRate& own : rules.accounts) {
    own_paces_[hasher_.OfAccount(own.account)] = PaceOf(own.rate);
  }
  has_rules_ = rules.rate != kNoLimit || rules.account_rate != kNoLimit ||
               rules.in_flight != kNoLimit || !rules.accounts.empty();
  if (has_rules_ || !usage_.empty()) usage_.assign(kUsageSets, {});
}

void Throttle::PassTime(Clock::time_point now, Sender& sender) {
  // Another thread may have read the clock later, and come first.
  const double now_s =
      std::max(now_s_, std::chrono::duration<double>(now.time_since_epoch()).count());
  level_ = std::min(2 * burst_, level_ + (now_s - now_s_) * rate_);
  now_s_ = now_s;

  const auto period = static_cast<int64_t>(now_s / kPeriodS);
  const auto halvings = [&](int64_t& since) {
    return std::min<int64_t>(period - std::exchange(since, period), 31);
  };
  sender.used >>= halvings(sender.period);
  if (const int64_t times = halvings(period_); times > 0) {
    used_ >>= times;
    for (UsageSet& set : usage_) {
      for (Usage& usage : set.ways) usage.used >>= times;
    }
  }
}

Throttle::Payer Throttle::PayerOf(uint64_t hash) {
  const auto own = own_paces_.empty() ? own_paces_.end() : own_paces_.find(hash);
  const Pace pace = own == own_paces_.end() ? usual_pace_ : own->second;
  const auto tag = static_cast<uint32_t>(hash >> 32);
  std::array<Usage, 4>& ways = SetOf(hash).ways;
  Usage* least = ways.data();
  for (Usage& usage : ways) {
    if (usage.tag == tag) return {&usage, pace};
    if (std::pair(usage.used, usage.due_s) < std::pair(least->used, least->due_s)) least = &usage;
  }
  *least = {.tag = tag};
  return {least, pace};
}

void Throttle::FindPayers(const Job& job, const Request& request) {
  payers_.clear();
  for (const uint64_t hash : job.PayersOf(request)) {
    if (hash == outside_) continue;
    const Payer payer = PayerOf(hash);
    const auto same = [&](const Payer& other) { return other.usage == payer.usage; };
    if (std::none_of(payers_.begin(), payers_.end(), same)) payers_.push_back(payer);
  }
}

// `admitted` is how many commands this call of Admit has let through, which `in_flight` doesn't
// count yet.
Verdict Throttle::Judge(const Sender& sender, int64_t admitted) const {
  uint32_t account_used = 0;
  for (const auto& [usage, pace] : payers_) {
    const double early_s = pace.EarlyBy(usage->due_s, now_s_);
    if (early_s > 0) return {Verdict::Cause::kAccountRate, HintFor(early_s)};
    account_used = std::max(account_used, usage->used);
  }
  // Far from both the global rate and the cap on commands in flight, there is no need to work out
  // shares.
  const int64_t all = in_flight() + admitted;
  if ((rate_ == 0 || level_ >= 1 + burst_) && all + all / 8 < max_in_flight_) return {};

  const double per_use = 1 / static_cast<double>(used_ + 1);
  const double account_part = std::min(1.0, account_used * per_use);
  const double sender_part = std::min(1.0, static_cast<double>(sender.used) * per_use);
  const double lacking = 1 + (account_part + sender_part) / 2 * burst_ - level_;
  if (rate_ != 0 && lacking > 0) return {Verdict::Cause::kRate, HintFor(lacking / rate_)};
  const auto own =
      sender.in_flight + admitted + static_cast<int64_t>(account_part * static_cast<double>(all));
  if (all + own / 16 >= max_in_flight_) return {Verdict::Cause::kInFlight, kShortestHintMs};
  return {};
}

// Gives a refused command a second chance, as if it named no account. It is then charged to the
// reserve in place of its account, so it takes nothing from that account's other commands.
bool Throttle::AdmitFromReserve(const Request& request, const Sender& sender, int64_t admitted) {
  if (!request.valid || payers_.empty()) return false;
  const Op op = OpOf(request.command);
  if (TraitsOf(op).effect != Effect::kReads && op != kOp<Configure>) return false;
  const Pace pace = PaceOf(sender.reserve->rate);
  if (pace.EarlyBy(sender.reserve->due_s, now_s_) > 0) return false;
  payers_.clear();
  if (Judge(sender, admitted) != Verdict{}) return false;
  pace.Charge(sender.reserve->due_s, now_s_);
  return true;
}

size_t Throttle::Admit(const Job& job, std::span<const Request> requests,
                       std::span<Verdict> verdicts, Sender& sender, Clock::time_point now,
                       bool stop_at_refusal) {
  const MutexLock lock(mutex_);
  if (usage_.empty()) usage_.resize(kUsageSets);
  PassTime(now, sender);
  TokenRate unlimited;
  TokenRate& token = sender.token_rate != nullptr ? *sender.token_rate : unlimited;
  const Pace token_pace = PaceOf(token.rate);
  int64_t admitted = 0;
  uint64_t last_sole = 0;
  size_t i = 0;
  for (; i < requests.size(); ++i) {
    if (verdicts[i].cause != Verdict::Cause::kAdmitted) continue;
    const Request& request = requests[i];
    // A flood names one account again and again, so reuse the last lookup if the account is the
    // same.
    const uint64_t sole =
        request.account_count == 1 ? job.account_hashes[request.first_account] : 0;
    if (std::exchange(last_sole, sole) != sole || sole == 0) {
      if (i + kUsagePrefetchDistance < requests.size()) {
        for (const uint64_t hash : job.PayersOf(requests[i + kUsagePrefetchDistance])) {
          StartFetching(&SetOf(hash));
        }
      }
      FindPayers(job, request);
    }
    const double early_s = token_pace.EarlyBy(token.due_s, now_s_);
    verdicts[i] = early_s > 0 ? Verdict{Verdict::Cause::kTokenRate, HintFor(early_s)}
                              : Judge(sender, admitted);
    if (verdicts[i].cause != Verdict::Cause::kAdmitted && sender.reserve != nullptr &&
        early_s <= 0) {
      if (AdmitFromReserve(request, sender, admitted)) verdicts[i] = {};
      last_sole = 0;  // That may have emptied `payers_`.
    }
    if (verdicts[i].cause != Verdict::Cause::kAdmitted) {
      if (stop_at_refusal) break;
      continue;
    }
    for (const auto& [usage, pace] : payers_) {
      pace.Charge(usage->due_s, now_s_);
      ++usage->used;
    }
    token_pace.Charge(token.due_s, now_s_);
    if (rate_ != 0) --level_;
    ++sender.used;
    ++used_;
    ++admitted;
  }
  CountInFlight(sender, admitted);
  return i;
}

}  // namespace hotledger
