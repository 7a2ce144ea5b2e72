#include "tests/support/random_commands.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/uuid.h"

namespace hotledger {

RandomCommands::RandomCommands(Dice& dice, bool short_times)
    : dice_(dice), short_times_(short_times) {
  const std::array<std::string_view, 7> names = {"a", "ab", "b", "a b", "主播", "gems:1", "gems:2"};
  accounts_.assign(names.begin(),
                   names.begin() + (harsh_ ? dice_.Between(3, names.size()) : dice_.Between(2, 3)));
  // Now and then, open enough idle accounts between the active ones to fill several pages of a
  // checkpoint.
  const int64_t idle = dice_.Percent(3) ? 90 : 0;
  for (const std::string_view name : accounts_) {
    if (dice_.Percent(Risk(10))) continue;
    planned_.emplace_back(Open{name, name.starts_with("gems") ? "gem" : "coin"});
    planned_.emplace_back(
        Credit{.key = NewKey(), .account = name, .amount = dice_.Between(1, 500)});
    if (short_times && dice_.Percent(25)) {
      planned_.emplace_back(Configure{.key = NewKey(),
                                      .account = name,
                                      .window_amount = 600,
                                      .window = Window::kDay,
                                      .window_zone = AZone(),
                                      .alert_below = 200});
    }
    for (int64_t i = 0; i < idle; ++i)
      planned_.emplace_back(Open{Keep(fmt::format("{}/{}", name, i))});
  }
}

Command RandomCommands::Next(Seq last_seq, Time now) {
  if (!planned_.empty()) {
    Command next = planned_.front();
    planned_.pop_front();
    return writes_.emplace_back(next);
  }
  if (dice_.Percent(3)) PlanExpiries();
  if (dice_.Percent(25)) return NextRead(last_seq, now);
  if (!writes_.empty() && dice_.Percent(12)) return dice_.From(writes_);
  const Command write = NextWrite(now);
  return writes_.emplace_back(write);
}

Command RandomCommands::NextWrite(Time now) {
  if (ageing && dice_.Percent(2)) return Adopt{NewKey(), AMemo()};
  if (ageing && dice_.Percent(4)) {
    return Retain{NewKey(), Maybe(85, dice_.Among<int64_t>({1, 1, 1, 400, 100'000, kNoLimit})),
                  dice_.Among<int64_t>({400, 400, 150'000, kNoLimit}), dice_.Percent(85)};
  }
  if (dice_.Percent(2)) return Cancel{NewKey()};
  if (dice_.Percent(15)) return NextGroup(now);
  return std::visit([](const auto& fields) -> Command { return fields; },
                    dice_.Percent(3) ? NextUnkeyedStep() : NextStep(NewKey(), now));
}

// Plans more grants and holds that fall due together than a small group of commands can expire.
void RandomCommands::PlanExpiries() {
  const std::string_view account = AnAccount();
  const int64_t ttl_ms = ALifetime();
  for (int64_t count = dice_.Between(3, 9); count > 0; --count) {
    const std::string_view key = NewKey();
    if (dice_.Percent(75)) {
      planned_.emplace_back(
          Credit{.key = key, .account = account, .amount = dice_.Between(1, 20), .ttl_ms = ttl_ms});
    } else {
      planned_.emplace_back(Hold{key, {{account, kOutside, dice_.Between(1, 20)}}, ttl_ms});
      holds_.push_back({key, 1});
    }
  }
}

Atomic RandomCommands::NextGroup(Time now) {
  Atomic group{.key = NewKey()};
  AddLabels(group, now);
  std::vector<std::string_view> keys = {group.key};
  std::vector<Step> steps;
  // A sign-up, whose later steps may well be refused.
  if (dice_.Percent(15)) {
    const std::string_view name = dice_.Among<std::string_view>({"n1", "n2", "n3"});
    steps = {Open{name, name == "n3" ? "star" : "coin"},
             Credit{.account = name, .amount = 20, .ttl_ms = ALifetime()},
             Configure{.account = name, .window_count = 50}};
    if (dice_.Percent(Risk(30))) accounts_.push_back(name);
  }
  for (auto count = dice_.Among<int>({1, 2, 2, 3, 3, 5}); count > 0; --count) {
    const std::string_view key = dice_.Percent(25) ? "" : NewKey();
    if (dice_.Percent(12) || std::ranges::find(keys, key) != keys.end()) {
      steps.push_back(NextUnkeyedStep());
      continue;
    }
    steps.push_back(NextStep(key, now, dice_.Percent(60) ? keys.back() : ""));
    if (key.empty()) continue;
    keys.push_back(key);
    // It may be sent again by itself.
    std::visit([&](const auto& fields) { writes_.emplace_back(fields); }, steps.back());
  }
  group.commands = Steps(steps);
  return group;
}

Step RandomCommands::NextUnkeyedStep() {
  if (dice_.Percent(40)) return DefineAsset{AnAsset(), dice_.Among<int64_t>({0, 2, 2, 2})};
  return Open{AnAccount(), dice_.Percent(70) ? "coin" : "gem"};
}

Step RandomCommands::NextStep(std::string_view key, Time now, std::string_view previous_key) {
  const auto ends_with_previous = [&](const std::vector<Earlier>& list) {
    return !list.empty() && list.back().key == previous_key;
  };
  const int64_t kind = dice_.Between(0, 99);
  Step step = ends_with_previous(holds_)      ? NextChangeOf(holds_.back(), key)
              : ends_with_previous(payments_) ? NextRefundOf(payments_.back(), key)
              : kind < 8                      ? NextConfigure(key)
              : kind < 52                     ? NextPayment(key, now)
              : kind < 64 && !key.empty()     ? NextHold(key)
              : kind < 82                     ? NextChangeOf(Recent(holds_), key)
                                              : NextRefundOf(Recent(payments_), key);
  std::visit([&](auto& fields) { AddLabels(fields, now); }, step);
  return step;
}

// Sets the fields that several kinds of write have.
template <class Write>
void RandomCommands::AddLabels(Write& write, Time now) {
  if constexpr (requires { write.force; }) write.force = dice_.Percent(10);
  if constexpr (requires { write.tags; }) {
    write.memo = AMemo();
    const auto value = [&] { return dice_.Among<std::string_view>({"1", "2", ""}); };
    if (dice_.Percent(25)) {
      write.tags = dice_.Percent(50) ? Tags{{"room", value()}}
                                     : Tags{{"room", value()}, {dice_.Among({"a", "z"}), value()}};
    }
    write.keep_key = ageing && dice_.Percent(8);
    write.happened_at =
        Maybe(ageing ? 30 : 5, now + std::chrono::milliseconds(dice_.Among<int64_t>(
                                         {0, 0, 5000, 59'000, 61'000, 500'000, -200})));
  }
}

Step RandomCommands::NextPayment(std::string_view key, Time now) {
  if (dice_.Percent(25)) {
    Transfer transfer{key, SomeLegs(true)};
    Remember(payments_, {key, transfer.legs.size()});
    return transfer;
  }
  Remember(payments_, {key, 1});
  const auto version = Maybe(Risk(10), dice_.Between(0, 12));
  if (dice_.Percent(50)) return Deduct{key, AnAccount(), AnAmount(), version, dice_.Percent(20)};
  Credit credit{key, AnAccount(), AnAmount(), version};
  if (!dice_.Percent(harsh_ ? 30 : 75)) return credit;
  credit.priority = Maybe(50, dice_.Among<int64_t>({0, 50, 100}));
  if (dice_.Percent(35)) {
    // Rounding makes several fall due together, and some be due already.
    credit.expires_at = std::chrono::floor<std::chrono::seconds>(now) +
                        std::chrono::seconds(short_times_ ? dice_.Between(0, 3) : 100'000);
  } else if (!credit.priority || dice_.Percent(60)) {
    credit.ttl_ms = ALifetime();
  }
  return credit;
}

Hold RandomCommands::NextHold(std::string_view key) {
  Hold hold{key, SomeLegs(false), ALifetime()};
  holds_.push_back({key, hold.legs.size()});
  return hold;
}

Step RandomCommands::NextChangeOf(Earlier hold, std::string_view key) {
  if (dice_.Percent(15)) return Release{key, hold.key};
  const List<Amount> amounts = SomeAmounts(hold.legs);
  if (dice_.Percent(35))
    return Adjust{key, hold.key, amounts, Maybe(amounts.empty() ? 100 : 40, ALifetime())};
  Remember(payments_, {key, hold.legs});
  return Capture{.key = key,
                 .hold = hold.key,
                 .amounts = amounts,
                 .allow_excess = dice_.Percent(50),
                 .keep_open = dice_.Percent(40),
                 .allow_late = dice_.Percent(50)};
}

Refund RandomCommands::NextRefundOf(Earlier payment, std::string_view key) {
  payments_.push_back(payment);  // So that it is often refunded again.
  Refund refund{.key = key,
                .of = payment.key,
                .amounts = SomeAmounts(payment.legs),
                .restore_usage = dice_.Percent(50)};
  for (Amount& amount : refund.amounts) amount = dice_.Percent(50) ? amount % 3 : amount;
  if (!refund.amounts.empty() && refund.amounts.back() == 0) refund.amounts.back() = 1;
  return refund;
}

Configure RandomCommands::NextConfigure(std::string_view key) {
  const auto limit = [&](int64_t most) {
    return dice_.Percent(40) ? kNoLimit : dice_.Between(1, harsh_ ? most : 10 * most);
  };
  Configure configure{
      .key = key,
      .account = AnAccount(),
      .expected_version = Maybe(Risk(10), dice_.Between(0, 12)),
      .overdraft = Maybe(30, dice_.Among<Amount>({0, 30, 100, kMaxAmount})),
      .frozen = Maybe(Risk(25), dice_.Among({Frozen::kNone, Frozen::kNone, Frozen::kNone,
                                             Frozen::kDebits, Frozen::kAll})),
      .max_debit = Maybe(20, limit(60)),
      .window_amount = Maybe(30, limit(300)),
      .window_count = Maybe(30, limit(8)),
      .window_ms =
          Maybe(short_times_ ? 30 : 0, dice_.Among<int64_t>({7, 100, 3000, 10'000'000'000'000})),
      .window_offset_ms =
          Maybe(short_times_ ? 20 : 0, dice_.Among<int64_t>({0, 5, 9'999'999'999'999})),
      .alert_below = Maybe(30, dice_.Among<Amount>({0, 50, 200, kNoLimit}))};
  if (short_times_ && !configure.window_ms && dice_.Percent(50)) {
    configure.window = Maybe(80, dice_.Among({Window::kNone, Window::kDay, Window::kDay,
                                              Window::kWeek, Window::kMonth}));
    configure.window_zone = Maybe(70, AZone());
    configure.window_day =
        Maybe(40, configure.window == Window::kWeek ? dice_.Among<int64_t>({1, 5, 7})
                                                    : dice_.Among<int64_t>({1, 15, 31}));
  }
  if (!configure.overdraft && !configure.frozen)
    configure.window_count = configure.window_count.value_or(limit(8));
  return configure;
}

Command RandomCommands::NextRead(Seq last_seq, Time now) {
  const Seq seq = dice_.Between(0, last_seq + 3);
  const Time time =
      now - std::chrono::milliseconds(dice_.Among<int64_t>({-5, 0, 0, 10, 100, 2000, 100'000}));
  const auto limit = dice_.Among<int64_t>({1, 2, 5, 100});
  switch (dice_.Below(14)) {
    case 0:
    case 1:
      return Balance{AnAccount()};
    case 2:
      return dice_.Percent(60) ? Balance{.account = AnAccount(), .at_seq = seq}
                               : Balance{.account = AnAccount(), .at_time = time};
    case 3:
      return Lookup{keys_.empty() || dice_.Percent(10) ? "unused" : dice_.From(keys_)};
    case 4:
    case 5:
      return Statement{AnAccount(),     limit,
                       Maybe(50, seq),  Maybe(20, time - std::chrono::milliseconds(50)),
                       Maybe(20, time), dice_.Percent(50)};
    case 6:
      return Holds{AnAccount(), limit, Maybe(30, seq)};
    case 7:
      return Accounts{dice_.Among<std::string_view>({"", "", "a", "gems:", "z"}), limit,
                      dice_.Percent(30) ? AnAccount() : "", Maybe(50, seq)};
    case 8:
      return Lookup{Recent(dice_.Percent(50) ? holds_ : payments_).key};
    case 9:
    case 10:
    case 11: {
      const auto length = dice_.Among<int64_t>({-1, 0, 15, 300, 10'000, 1'000'000});
      Sums sums{AnAccount(), Maybe(50, time - std::chrono::milliseconds(length)), Maybe(50, time),
                dice_.Among<Text>({"", "", "counterparty", "day", "tag:room", "tag:z"})};
      if (sums.by == "day") sums.zone = Maybe(70, AZone());
      sums.limit = limit;
      return sums;
    }
    default:
      if (dice_.Percent(25)) return AssetInfo{AnAsset()};
      if (dice_.Percent(40)) {
        Totals totals{Maybe(30, seq), limit, "", dice_.Among<Text>({"", "a", "gems:"})};
        if (!totals.at_seq) totals.at_time = Maybe(70, time);
        return totals;
      }
      return Totals{Maybe(60, seq), limit, dice_.Percent(20) ? AnAsset() : ""};
  }
}

std::string_view RandomCommands::NewKey() {
  if (!keys_.empty() && dice_.Percent(4)) return dice_.From(keys_);
  std::string key = fmt::format("k{}", keys_.size());
  if (dice_.Percent(50)) {
    key.resize(PackedUuid::kTextBytes);
    PackedUuid{{dice_.Word(), dice_.Word()}}.Unpack(key.data());
    if (dice_.Percent(20))
      key[dice_.Below(key.size())] = dice_.Among({'A', 'g', '-', '/', ':', '`'});
  }
  return keys_.emplace_back(Keep(key));
}

std::string_view RandomCommands::AMemo() {
  return dice_.Percent(85)
             ? ""
             : Keep(std::string(dice_.Among<size_t>({1, 130, 256}), dice_.Among({'m', '\n', '"'})));
}

Text RandomCommands::AZone() {
  return dice_.Among<Text>(
      {"America/Los_Angeles", "-08:00", "+08:00", "Australia/Lord_Howe", "UTC"});
}

int64_t RandomCommands::ALifetime() {
  if (ageing && dice_.Percent(50)) return dice_.Among<int64_t>({200'000, 10'000'000});
  return short_times_ ? dice_.Among<int64_t>({1, 20, 20, 400, 400, 5000}) : 86'400'000;
}

Amount RandomCommands::AnAmount() {
  return dice_.Percent(Risk(4)) ? kMaxAmount - dice_.Between(0, 600) : dice_.Between(1, 70);
}

List<Leg> RandomCommands::SomeLegs(bool from_outside) {
  List<Leg> legs(dice_.Among<size_t>({1, 1, 2, 2, 3, 6}));
  for (Leg& leg : legs) {
    leg = {from_outside && dice_.Percent(15) ? kOutside : AnAccount(),
           dice_.Percent(25) ? kOutside : AnAccount(), AnAmount()};
    if (&leg != &legs.front() && dice_.Percent(15)) leg.amount = 0;
    if (leg.from == leg.to) leg.to = leg.from == kOutside ? AnAccount() : kOutside;
    if (leg.from != kOutside) leg.expected_version = Maybe(Risk(5), dice_.Between(0, 12));
  }
  return legs;
}

List<Amount> RandomCommands::SomeAmounts(size_t legs) {
  List<Amount> amounts(dice_.Percent(35) ? 0 : legs + static_cast<size_t>(dice_.Percent(Risk(5))));
  for (Amount& amount : amounts) amount = dice_.Percent(20) ? 0 : AnAmount() / dice_.Between(1, 3);
  return amounts;
}

void RandomCommands::Remember(std::vector<Earlier>& list, Earlier earlier) {
  if (!earlier.key.empty()) list.push_back(earlier);
}

RandomCommands::Earlier RandomCommands::Recent(const std::vector<Earlier>& list) {
  if (list.empty() || dice_.Percent(Risk(10)))
    return {keys_.empty() || dice_.Percent(30) ? "unused" : dice_.From(keys_), 1};
  return list[list.size() - 1 -
              dice_.Below(dice_.Percent(60) ? std::min<size_t>(list.size(), 3) : list.size())];
}

Tuning TinyTuning(Dice& dice, int shards, int key_hash_bits) {
  const auto read_threads = dice.Among<size_t>({1, 1, 3});
  return {.shards = shards,
          .fan_out_commands = dice.Among<size_t>({2, 512}),
          .read_threads = read_threads,
          .group_commands = dice.Among<size_t>({1, 3, 16, 100}),
          .group_bytes = dice.Among<size_t>({200, 1 << 20}),
          .group_cost = dice.Among<size_t>({2, 5, 12, 4096}),
          // Several threads race for the disk reads, so a seed would not repeat its run.
          .group_disk_reads = read_threads == 1 ? dice.Among<size_t>({1, 4, 128}) : SIZE_MAX,
          .journal_tail_bytes = dice.Among<size_t>({0, 2000, 1 << 20}),
          .key_table_size = dice.Among<int64_t>({2, 5, 20}),
          .key_page_size = dice.Among<int64_t>({1, 4, 64}),
          .key_step_size = dice.Among<int64_t>({4, 32}),
          .key_hash_bits = key_hash_bits,
          .checkpoint_entries = dice.Among<int64_t>({1, 4, 15}),
          .replay_bytes = dice.Among<size_t>({500, 1 << 20}),
          .close_entries = 3,
          .checkpoint_copy_pages = 1,
          .checkpoint_step_copies = 1,
          .closings_batch = 3,
          .anchor_versions = 4,
          .entry_cache_bytes = dice.Among<size_t>({0, 20'000, 1 << 20}),
          .sums_groups = dice.Among<size_t>({1, 2, 100}),
          .snapshot_entries = dice.Among<int64_t>({1, 1000}),
          .snapshot_step_entries = dice.Among<int64_t>({3, 100})};
}

}  // namespace hotledger
