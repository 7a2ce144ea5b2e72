// What a benchmark sends, and what must come of it. Any command can be made from its number alone,
// so every target gets the same, and nothing sent has to be remembered.

#ifndef BENCH_WORKLOAD_H_
#define BENCH_WORKLOAD_H_

#include <array>
#include <cstdint>
#include <string_view>

#include "engine/format/schema.h"

namespace hotledger {

// kOneOp has no entry in kMixNames, because it is shown under the name of its op.
enum class Mix : uint8_t {
  kHot,
  kSpread,
  kGift,
  kHold,
  kRefund,
  kSoldOut,
  kRetry,
  kGrants,
  kGroup,
  kMixed,
  kOneOp
};
inline constexpr std::array<std::string_view, 10> kMixNames = {
    "hot", "spread", "gift", "hold", "refund", "sold-out", "retry", "grants", "group", "mixed"};

inline constexpr std::string_view kBenchAsset = "bench";
inline constexpr size_t kUuidBytes = 36;
inline constexpr int64_t kListedRows = 20;  // The `limit` of each read that lists.

// Accounts are numbered: these four come first, then the crowd of ordinary accounts, and then as
// many again that have grants.
inline constexpr int32_t kHotAccount = 0;
inline constexpr int32_t kEmptyAccount = 1;  // Never funded.
inline constexpr int32_t kFeeAccount = 2;
inline constexpr int32_t kStockAccount = 3;
inline constexpr int32_t kFirstCrowdAccount = 4;

// What the audit needs to know of a command in flight.
struct Expected {
  enum class Movement : uint8_t {
    kNone,
    kDeduct,
    kGift,
    kReserve,
    kCapture,
    kRelease,
    kRefund,
    kPay,
    kGroup
  };

  Movement effect = Movement::kNone;
  Status status = Status::kOk;
  bool replayed = false;
  int32_t account = kHotAccount;
  int32_t payee = kFeeAccount;
};

class AccountName {
 public:
  std::string_view Of(int32_t account);

 private:
  std::array<char, 24> text_{};
  std::string_view name_;
  int32_t account_ = -1;
};

struct Workload {
  // How many accounts it uses.
  int32_t accounts() const;

  // Whether it first needs `history` deducts on the hot account, old enough to have left memory.
  bool needs_history() const { return mix == Mix::kRefund || mix == Mix::kRetry; }

  // Whether no command depends on an earlier one, so that a rate limit may refuse some.
  bool survives_shedding() const {
    return !needs_history() && mix != Mix::kHold && mix != Mix::kOneOp;
  }

  // The workload that writes the `history` deducts.
  Workload History() const {
    return {.mix = Mix::kHot, .seed = history_seed, .key_bytes = key_bytes, .crowd = crowd};
  }

  Mix mix = Mix::kHot;
  uint64_t seed = 0;
  size_t key_bytes = kUuidBytes;
  int32_t crowd = 1'000'000;
  uint64_t history_seed = 0;
  int64_t history = 0;
  int64_t refunded_before = 0;  // Entries that earlier runs on this history refunded.
  Op op{};                      // For kOneOp,
  uint64_t earlier_seed = 0;    // with the seed of the run that it refers back to.
};

// Makes one connection's commands.
class Generator {
 public:
  // Whether Mix::kOneOp can be of `op`. Those that manage the ledger are not timed.
  static bool CanMake(Op op) { return HasTextForm(op) && op <= kOp<Totals>; }

  Generator(const Workload& workload, int64_t lane, int64_t lanes)
      : workload_(workload), lane_(lane), lanes_(lanes) {}

  // The lane's command number `step`. It views this generator, until the next call.
  const Command& Make(int64_t step, Expected& expected);

 private:
  using KeyText = std::array<char, kMaxNameBytes>;

  int64_t NumberOf(int64_t step) const { return step * lanes_ + lane_; }
  std::string_view KeyOf(uint64_t seed, int64_t number, KeyText& text) const;
  int32_t AnyOfCrowd(uint64_t random) const;
  int32_t PopularOfCrowd(uint64_t random) const;
  void MakeDeduct(std::string_view key, int32_t account, Expected& expected);
  void MakeGroup(std::string_view key, uint64_t random, Expected& expected);
  void MakeGift(std::string_view key, uint64_t random, Expected& expected);
  void MakeHoldOrCapture(std::string_view key, int64_t step, Expected& expected);
  void MakeRetry(std::string_view key, int64_t step, uint64_t random, Expected& expected);
  void MakeMixed(std::string_view key, uint64_t random, Expected& expected);
  void MakeOneOp(std::string_view key, int64_t number, Expected& expected);

  Workload workload_;
  int64_t lane_;
  int64_t lanes_;
  Command command_;
  std::string steps_;
  KeyText key_{};
  KeyText other_key_{};
  std::array<AccountName, 4> names_;
};

}  // namespace hotledger

#endif  // BENCH_WORKLOAD_H_
