#include "bench/workload.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "absl/numeric/int128.h"
#include "engine/format/codec.h"
#include "engine/format/uuid.h"

namespace hotledger {
namespace {

using Movement = Expected::Movement;

// SplitMix64's output for the state that `seed` reaches after `steps`.
uint64_t Random(uint64_t seed, uint64_t steps) {
  uint64_t z = seed + steps * 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

int64_t Below(int64_t bound, uint64_t random) {
  return static_cast<int64_t>(absl::Uint128High64(absl::uint128(random) * bound));
}

// Visits all of 0 to `bound` - 1, in scattered order, as `number` does.
int64_t Scattered(int64_t number, int64_t bound) {
  constexpr uint64_t kPrime = 2'305'843'009'213'693'951;
  return static_cast<int64_t>(absl::uint128(number) * kPrime % bound);
}

}  // namespace

std::string_view AccountName::Of(int32_t account) {
  constexpr std::array<std::string_view, 5> kStarts = {"bench:hot", "bench:empty", "bench:fees",
                                                       "bench:stock", "bench:"};
  if (account == account_) return name_;
  account_ = account;
  const std::string_view start =
      kStarts.at(static_cast<size_t>(std::min(account, kFirstCrowdAccount)));
  char* end = text_.data() + start.copy(text_.data(), start.size());
  if (account >= kFirstCrowdAccount) end = std::to_chars(end, text_.end(), account).ptr;
  return name_ = {text_.data(), end};
}

int32_t Workload::accounts() const {
  if (mix == Mix::kGrants) return kFirstCrowdAccount + 2 * crowd;
  return kFirstCrowdAccount +
         (mix == Mix::kSpread || mix == Mix::kGift || mix >= Mix::kGroup ? crowd : 0);
}

// A version 4 UUID, cut short or repeated to the workload's length.
std::string_view Generator::KeyOf(uint64_t seed, int64_t number, KeyText& text) const {
  const uint64_t high = Random(seed, 3 * static_cast<uint64_t>(number));
  const uint64_t low = Random(seed, 3 * static_cast<uint64_t>(number) + 1);
  PackedUuid{{high, low}}.Unpack(text.data());
  text[14] = '4';
  text[19] = "89ab"[low & 3];
  for (size_t i = kUuidBytes; i < workload_.key_bytes; ++i) text[i] = text[i - kUuidBytes];
  return {text.data(), workload_.key_bytes};
}

const Command& Generator::Make(int64_t step, Expected& expected) {
  const int64_t number = NumberOf(step);
  const std::string_view key = KeyOf(workload_.seed, number, key_);
  const uint64_t random = Random(workload_.seed, 3 * static_cast<uint64_t>(number) + 2);
  expected = {};
  switch (workload_.mix) {
    case Mix::kHot:
      MakeDeduct(key, kHotAccount, expected);
      break;
    case Mix::kSpread:
      MakeDeduct(key, AnyOfCrowd(random), expected);
      break;
    case Mix::kGrants:
      MakeDeduct(key, AnyOfCrowd(random) + workload_.crowd, expected);
      std::get<Deduct>(command_).amount = 3;
      break;
    case Mix::kGroup:
      MakeGroup(key, random, expected);
      break;
    case Mix::kSoldOut:
      MakeDeduct(key, kEmptyAccount, expected);
      expected = {.status = Status::kInsufficientFunds};
      break;
    case Mix::kGift:
      MakeGift(key, random, expected);
      break;
    case Mix::kHold:
      MakeHoldOrCapture(key, step, expected);
      break;
    case Mix::kRefund: {
      const int64_t old = Scattered(workload_.refunded_before + number, workload_.history);
      command_ = Refund{.key = key, .of = KeyOf(workload_.history_seed, old, other_key_)};
      expected.effect = Movement::kRefund;
      break;
    }
    case Mix::kRetry:
      MakeRetry(key, step, random, expected);
      break;
    case Mix::kMixed:
      MakeMixed(key, random, expected);
      break;
    case Mix::kOneOp:
      MakeOneOp(key, number, expected);
      break;
  }
  return command_;
}

int32_t Generator::AnyOfCrowd(uint64_t random) const {
  return kFirstCrowdAccount + static_cast<int32_t>(Below(workload_.crowd, random));
}

// A rank whose logarithm is uniform follows Zipf's law with exponent 1.
int32_t Generator::PopularOfCrowd(uint64_t random) const {
  const double share = static_cast<double>(random >> 11) * 0x1p-53;
  const auto rank = static_cast<int64_t>(std::pow(workload_.crowd + 1, share)) - 1;
  return kFirstCrowdAccount + static_cast<int32_t>(Scattered(rank, workload_.crowd));
}

void Generator::MakeDeduct(std::string_view key, int32_t account, Expected& expected) {
  Deduct& deduct = command_.emplace<Deduct>();
  deduct.key = key;
  deduct.account = names_[0].Of(account);
  deduct.amount = 1;
  expected = {.effect = Movement::kDeduct, .account = account};
}

// A purchase takes from a buyer and from the stock, and pays the platform.
void Generator::MakeGroup(std::string_view key, uint64_t random, Expected& expected) {
  expected = {.effect = Movement::kGroup, .account = AnyOfCrowd(random)};
  steps_.clear();
  AppendRecord(steps_, kOp<Deduct>, Deduct{.account = names_[0].Of(expected.account), .amount = 1});
  AppendRecord(steps_, kOp<Deduct>, Deduct{.account = names_[3].Of(kStockAccount), .amount = 1});
  AppendRecord(steps_, kOp<Credit>, Credit{.account = names_[2].Of(kFeeAccount), .amount = 1});
  Atomic& atomic = command_.emplace<Atomic>();
  atomic.key = key;
  static_cast<Text&>(atomic.commands) = steps_;
}

// A viewer pays one of a thousand streamers and the platform, and takes one from the stock.
void Generator::MakeGift(std::string_view key, uint64_t random, Expected& expected) {
  const int32_t viewer = PopularOfCrowd(random);
  int32_t streamer = kFirstCrowdAccount + static_cast<int32_t>(random % 1000) % workload_.crowd;
  if (streamer == viewer) streamer = kHotAccount;
  const std::string_view from = names_[0].Of(viewer);
  command_ = Transfer{.key = key,
                      .legs = {{from, names_[1].Of(streamer), 7},
                               {from, names_[2].Of(kFeeAccount), 3},
                               {names_[3].Of(kStockAccount), kOutside, 1}}};
  expected = {.effect = Movement::kGift, .account = viewer, .payee = streamer};
}

// A lane places 64 holds, then captures each for less.
void Generator::MakeHoldOrCapture(std::string_view key, int64_t step, Expected& expected) {
  constexpr int64_t kOpenHolds = 64;
  if (step / kOpenHolds % 2 == 0) {
    command_ = Hold{.key = key,
                    .legs = {{names_[0].Of(kHotAccount), names_[2].Of(kFeeAccount), 2}},
                    .ttl_ms = 86'400'000};
    expected.effect = Movement::kReserve;
  } else {
    command_ = Capture{.key = key,
                       .hold = KeyOf(workload_.seed, NumberOf(step - kOpenHolds), other_key_),
                       .amounts = {1}};
    expected.effect = Movement::kCapture;
  }
}

// Half of the commands are new, a quarter repeat one of the lane's last 4,096, and a quarter any
// old one.
void Generator::MakeRetry(std::string_view key, int64_t step, uint64_t random, Expected& expected) {
  if (step % 2 == 0) return MakeDeduct(key, kHotAccount, expected);
  if (step % 4 == 1) {
    const int64_t back = 1 + 2 * Below(std::min<int64_t>(step + 1, 4096) / 2, random);
    key = KeyOf(workload_.seed, NumberOf(step - back), key_);
  } else {
    key = KeyOf(workload_.history_seed, Below(workload_.history, random), key_);
  }
  MakeDeduct(key, kHotAccount, expected);
  expected = {.replayed = true};
}

// Of every thousand commands: 700 deducts, 100 gifts, 199 balances and one statement.
void Generator::MakeMixed(std::string_view key, uint64_t random, Expected& expected) {
  const uint64_t share = Random(random, 1) % 1000;
  if (share < 700) return MakeDeduct(key, AnyOfCrowd(random), expected);
  if (share < 800) return MakeGift(key, random, expected);
  const std::string_view account = names_[0].Of(AnyOfCrowd(random));
  command_ = share < 999 ? Command(Balance{.account = account})
                         : Command(Statement{.account = account, .limit = kListedRows});
}

void Generator::MakeOneOp(std::string_view key, int64_t number, Expected& expected) {
  const Op op = workload_.op;
  const bool refers_back = op == kOp<Capture> || op == kOp<Release> || op == kOp<Refund>;
  const uint64_t seed = refers_back ? workload_.earlier_seed : workload_.seed;
  expected.account = PopularOfCrowd(Random(seed, 3 * static_cast<uint64_t>(number) + 2));
  const std::string_view account = names_[0].Of(expected.account);
  const std::string_view earlier = KeyOf(workload_.earlier_seed, number, other_key_);
  const Leg leg{account, names_[1].Of(kFeeAccount), 2};
  const auto make = [&]<class T>(Movement effect, T command) {
    if (op != kOp<T>) return;
    command_ = std::move(command);
    expected.effect = effect;
  };
  make(Movement::kNone, Open{key, kBenchAsset});
  make(Movement::kRefund, Credit{key, account, 1});
  make(Movement::kDeduct, Deduct{key, account, 1});
  make(Movement::kPay, Transfer{key, {leg}});
  make(Movement::kReserve, Hold{key, {leg}, 86'400'000});
  make(Movement::kCapture, Capture{key, earlier});
  make(Movement::kRelease, Release{key, earlier});
  make(Movement::kRefund, Refund{key, earlier});
  make(Movement::kNone, Cancel{key});
  make(Movement::kNone, Configure{.key = key, .account = account, .overdraft = number});
  make(Movement::kNone, Balance{account});
  make(Movement::kNone, Lookup{earlier});
  make(Movement::kNone, Statement{account, kListedRows});
  make(Movement::kNone, Holds{account, kListedRows});
  make(Movement::kNone, Accounts{.limit = kListedRows, .after = account});
  make(Movement::kNone, Totals{});
  if (op == kOp<Cancel>) expected.status = Status::kCancelled;
}

}  // namespace hotledger
