#include "tests/support/reference_wallet.h"

#include <algorithm>
#include <tuple>

#include "absl/time/time.h"

namespace hotledger::reference {
namespace {

bool StartsWindow(const Settings& settings, absl::CivilDay day) {
  const int64_t first = settings.window_day.value_or(1);
  if (settings.window == Window::kWeek)
    return static_cast<int>(absl::GetWeekday(day)) + 1 == std::min<int64_t>(first, 7);
  if (settings.window == Window::kMonth)
    return day.day() == first || (day.day() < first && (day + 1).day() == 1);
  return true;
}

}  // namespace

absl::CivilDay LocalDay(const std::string& zone, Time time) {
  absl::Time instant = absl::FromUnixMicros(time.time_since_epoch().count());
  absl::TimeZone rules = absl::UTCTimeZone();
  if (zone.starts_with('+') || zone.starts_with('-')) {
    instant += absl::Hours(std::stoi(zone)) + absl::Minutes(std::stoi(zone[0] + zone.substr(4)));
  } else if (!zone.empty()) {
    absl::LoadTimeZone(zone, &rules);
  }
  return absl::ToCivilDay(instant, rules);
}

Amount Sum(const Parts& parts) {
  Amount sum = 0;
  for (const Part& part : parts) sum += part.amount;
  return sum;
}

Parts CutLast(Parts& parts, Amount amount) {
  Parts last;
  while (amount > 0) {
    const Amount cut = std::min(amount, parts.back().amount);
    last.insert(last.begin(), {parts.back().grant, cut});
    amount -= cut;
    if ((parts.back().amount -= cut) == 0) parts.pop_back();
  }
  return last;
}

Amount Wallet::Balance() const {
  Amount balance = plain;
  for (const Grant& grant : grants) balance += grant.remaining();
  return balance;
}

const Grant* Wallet::FindGrant(Seq grant) const {
  const auto found = std::ranges::find(grants, grant, &Grant::seq);
  return found != grants.end() ? &*found : nullptr;
}

Grant& Wallet::GrantOf(Seq grant) { return *std::ranges::find(grants, grant, &Grant::seq); }

void Wallet::AddGrant(const Grant& grant, Amount amount) {
  plain -= amount;
  grants.emplace_back(grant).free = amount;
  std::ranges::sort(
      grants, {}, [](const Grant& one) { return std::tuple(one.priority, one.deadline, one.seq); });
}

void Wallet::Pin(Amount amount, Time now, Parts& parts) {
  for (const Grant& grant : grants) {
    if (grant.free > 0 && grant.deadline > now)
      parts.push_back(PinOnly(grant.seq, amount - Sum(parts)));
  }
  parts.push_back({0, amount - Sum(parts)});
}

Part Wallet::PinOnly(Seq grant, Amount amount) {
  Grant& one = GrantOf(grant);
  amount = std::min(amount, one.free);
  one.free -= amount;
  one.pinned += amount;
  return {grant, amount};
}

void Wallet::Spend(const Parts& parts) {
  for (const Part& part : parts)
    (part.grant == 0 ? plain : GrantOf(part.grant).pinned) -= part.amount;
}

void Wallet::Unpin(const Parts& parts, Time now) {
  Spend(parts);
  plain += Sum(parts);
  GiveBack(parts, now);
}

void Wallet::GiveBack(const Parts& parts, Time now) {
  for (const Part& part : parts) {
    if (part.grant == 0) continue;
    Grant& grant = GrantOf(part.grant);
    plain -= part.amount;
    if (grant.deadline > now) {
      grant.free += part.amount;
    } else {
      grant.lapsed += part.amount;
      lapsed += part.amount;
    }
  }
}

void Wallet::PayDebt(Time now) {
  if (plain >= 0) return;
  Parts parts;
  Pin(-plain, now, parts);
  plain = 0;
  Spend(parts);
}

Time EndOfWindow(const Settings& settings, Time time) {
  if (settings.window == Window::kNone) {
    const std::chrono::milliseconds length(settings.window_ms);
    const Time start(std::chrono::milliseconds(settings.window_offset_ms));
    return time + length - ((time - start) % length + length) % length;
  }
  absl::CivilDay next = LocalDay(settings.window_zone, time) + 1;
  while (!StartsWindow(settings, next)) ++next;
  // Every day starts on a quarter of an hour, within 15 hours of its start in UTC.
  Time end = Time(std::chrono::hours(24 * (next - absl::CivilDay(1970)) - 15));
  while (LocalDay(settings.window_zone, end) < next) end += std::chrono::minutes(15);
  return end;
}

}  // namespace hotledger::reference
