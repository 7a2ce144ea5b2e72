#include "tests/support/random_commands.h"

#include <fmt/core.h>

#include "engine/format/uuid.h"

namespace hotledger {

RandomCommands::RandomCommands(Dice& dice, bool short_times)
    : dice_(dice), short_times_(short_times) {
  const std::array<std::string_view, 7> names = {"a", "ab", "b", "a b", "主播", "gems:1", "gems:2"};
  accounts_.assign(names.begin(), names.begin() + dice_.Between(3, names.size()));
  // Now and then, open enough idle accounts between the active ones to fill several pages of a
  // checkpoint.
  const int64_t idle = dice_.Percent(3) ? 90 : 0;
  for (const std::string_view name : accounts_) {
    if (dice_.Percent(10)) continue;
    opening_.emplace_back(Open{name, name.starts_with("gems") ? "gem" : "coin"});
    opening_.emplace_back(
        Credit{.key = NewKey(), .account = name, .amount = dice_.Between(1, 500)});
    for (int64_t i = 0; i < idle; ++i)
      opening_.emplace_back(Open{Keep(fmt::format("{}/{}", name, i))});
  }
}

Command RandomCommands::Next(Seq last_seq, Time now) {
  if (!opening_.empty()) {
    Command next = opening_.front();
    opening_.pop_front();
    return writes_.emplace_back(next);
  }
  if (dice_.Percent(25)) return NextRead(last_seq, now);
  if (!writes_.empty() && dice_.Percent(12)) return dice_.From(writes_);
  return writes_.emplace_back(ageing ? NextAgeingWrite(now) : NextWrite());
}

Command RandomCommands::NextAgeingWrite(Time now) {
  if (dice_.Percent(2)) return Adopt{NewKey(), AMemo()};
  if (dice_.Percent(4)) {
    return Retain{NewKey(), Maybe(85, dice_.Among<int64_t>({1, 1, 1, 400, 100'000, kNoLimit})),
                  dice_.Among<int64_t>({400, 400, 150'000, kNoLimit}), dice_.Percent(85)};
  }
  Command command = NextWrite();
  std::visit(
      [&](auto& fields) {
        if constexpr (requires { fields.keep_key; }) {
          fields.keep_key = dice_.Percent(8);
          fields.happened_at = Maybe(30, now + std::chrono::milliseconds(dice_.Among<int64_t>(
                                                   {0, 0, 5000, 59'000, 61'000, 500'000, -200})));
        }
        if constexpr (requires { fields.ttl_ms; })
          fields.ttl_ms =
              dice_.Percent(50) ? dice_.Among<int64_t>({200'000, 10'000'000}) : fields.ttl_ms;
      },
      command);
  return command;
}

Command RandomCommands::NextWrite() {
  const int64_t kind = dice_.Between(0, 99);
  if (kind < 3) return Open{AnAccount(), dice_.Percent(70) ? "coin" : "gem"};
  if (kind < 6) return Cancel{NewKey()};
  if (kind < 14) return NextConfigure();
  const std::string_view key = NewKey();
  if (kind < 50) {
    payments_.push_back({key, 1});
    const auto version = Maybe(10, dice_.Between(0, 12));
    if (kind < 28) return Credit{key, AnAccount(), AnAmount(), version, AMemo()};
    return Deduct{key, AnAccount(), AnAmount(), version, dice_.Percent(20), AMemo()};
  }
  if (kind < 62) {
    const Transfer transfer{key, SomeLegs(true), AMemo()};
    payments_.push_back({key, transfer.legs.size()});
    return transfer;
  }
  if (kind < 74) {
    const Hold hold{key, SomeLegs(false),
                    short_times_ ? dice_.Among<int64_t>({1, 20, 20, 400, 5000}) : 86'400'000,
                    AMemo()};
    holds_.push_back({key, hold.legs.size()});
    return hold;
  }
  if (kind < 83) {
    const Earlier hold = Recent(holds_);
    payments_.push_back({key, hold.legs});
    return Capture{key, hold.key, SomeAmounts(hold.legs), dice_.Percent(50), AMemo()};
  }
  if (kind < 86) return Release{key, Recent(holds_).key, AMemo()};
  const Earlier payment = Recent(payments_);
  payments_.push_back(payment);  // So that it is often refunded again.
  Refund refund{key, payment.key, SomeAmounts(payment.legs), AMemo()};
  for (Amount& amount : refund.amounts) amount = dice_.Percent(70) ? amount % 3 : amount;
  if (!refund.amounts.empty() && refund.amounts.back() == 0) refund.amounts.back() = 1;
  return refund;
}

Configure RandomCommands::NextConfigure() {
  const auto limit = [&](int64_t most) {
    return dice_.Percent(40) ? kNoLimit : dice_.Between(1, most);
  };
  Configure configure{.key = NewKey(),
                      .account = AnAccount(),
                      .expected_version = Maybe(10, dice_.Between(0, 12)),
                      .overdraft = Maybe(30, dice_.Among<Amount>({0, 30, 100, kMaxAmount})),
                      .frozen = Maybe(25, dice_.Among({Frozen::kNone, Frozen::kNone, Frozen::kNone,
                                                       Frozen::kDebits, Frozen::kAll})),
                      .max_debit = Maybe(20, limit(60)),
                      .window_amount = Maybe(30, limit(300)),
                      .window_count = Maybe(30, limit(8)),
                      .window_ms = Maybe(short_times_ ? 30 : 0,
                                         dice_.Among<int64_t>({7, 100, 3000, 10'000'000'000'000})),
                      .window_offset_ms = Maybe(short_times_ ? 20 : 0,
                                                dice_.Among<int64_t>({0, 5, 9'999'999'999'999})),
                      .memo = AMemo()};
  if (!configure.overdraft && !configure.frozen)
    configure.window_count = configure.window_count.value_or(limit(8));
  return configure;
}

Command RandomCommands::NextRead(Seq last_seq, Time now) {
  const Seq seq = dice_.Between(0, last_seq + 3);
  const Time time =
      now - std::chrono::milliseconds(dice_.Among<int64_t>({-5, 0, 0, 10, 100, 2000, 100'000}));
  const auto limit = dice_.Among<int64_t>({1, 2, 5, 100});
  switch (dice_.Below(9)) {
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
      return Statement{AnAccount(), limit, Maybe(50, seq),
                       Maybe(20, time - std::chrono::milliseconds(50)), Maybe(20, time)};
    case 6:
      return Holds{AnAccount(), limit, Maybe(30, seq)};
    case 7:
      return Accounts{dice_.Among<std::string_view>({"", "", "a", "gems:", "z"}), limit,
                      dice_.Percent(30) ? AnAccount() : "", Maybe(50, seq)};
    default:
      return Totals{Maybe(60, seq)};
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

Amount RandomCommands::AnAmount() {
  return dice_.Percent(96) ? dice_.Between(1, 70) : kMaxAmount - dice_.Between(0, 600);
}

List<Leg> RandomCommands::SomeLegs(bool from_outside) {
  List<Leg> legs(dice_.Among<size_t>({1, 1, 2, 2, 3, 6}));
  for (Leg& leg : legs) {
    leg = {from_outside && dice_.Percent(15) ? kOutside : AnAccount(),
           dice_.Percent(25) ? kOutside : AnAccount(), AnAmount()};
    if (&leg != &legs.front() && dice_.Percent(15)) leg.amount = 0;
    if (leg.from == leg.to) leg.to = leg.from == kOutside ? AnAccount() : kOutside;
  }
  return legs;
}

List<Amount> RandomCommands::SomeAmounts(size_t legs) {
  List<Amount> amounts(dice_.Percent(35) ? 0 : legs + static_cast<size_t>(dice_.Percent(5)));
  for (Amount& amount : amounts) amount = dice_.Percent(20) ? 0 : AnAmount() / dice_.Between(1, 3);
  return amounts;
}

RandomCommands::Earlier RandomCommands::Recent(const std::vector<Earlier>& list) {
  if (list.empty() || dice_.Percent(8))
    return {keys_.empty() || dice_.Percent(30) ? "unused" : dice_.From(keys_), 1};
  return list[list.size() - 1 -
              dice_.Below(dice_.Percent(60) ? std::min<size_t>(list.size(), 3) : list.size())];
}

Tuning TinyTuning(Dice& dice, int shards, int key_hash_bits) {
  return {.shards = shards,
          .fan_out_commands = dice.Among<size_t>({2, 512}),
          .read_threads = dice.Among<size_t>({1, 1, 3}),
          .group_commands = dice.Among<size_t>({1, 3, 16, 100}),
          .group_bytes = dice.Among<size_t>({200, 1 << 20}),
          .journal_tail_bytes = dice.Among<size_t>({0, 2000, 1 << 20}),
          .key_table_size = dice.Among<int64_t>({2, 5, 20}),
          .key_page_size = dice.Among<int64_t>({1, 4, 64}),
          .key_step_size = dice.Among<int64_t>({4, 32}),
          .key_hash_bits = key_hash_bits,
          .checkpoint_entries = dice.Among<int64_t>({1, 4, 15}),
          .replay_bytes = dice.Among<size_t>({500, 1 << 20}),
          .close_entries = 3,
          .checkpoint_step_pages = 1,
          .anchor_versions = 4,
          .snapshot_entries = dice.Among<int64_t>({1, 1000}),
          .snapshot_step_entries = dice.Among<int64_t>({3, 100})};
}

}  // namespace hotledger
