// Everything that a ledger can be asked. docs/commands.md gives the rules in full.
//
// Commands only view their text. Ledger::Run and Batch::Add copy it before they return.

#ifndef HOTLEDGER_COMMANDS_H_
#define HOTLEDGER_COMMANDS_H_

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <variant>

#include "absl/container/inlined_vector.h"

namespace hotledger {

using Amount = int64_t;  // Whole minor units, such as cents.
using Seq = int64_t;     // An entry's place in the ledger's history, from 1.
using Time = std::chrono::sys_time<std::chrono::microseconds>;

// Works as a std::vector, but a short one allocates nothing.
template <class T>
using List = absl::InlinedVector<T, 4>;

inline constexpr Amount kMaxAmount = 1'000'000'000'000'000'000;
inline constexpr Amount kNoLimit = std::numeric_limits<Amount>::max();
inline constexpr std::string_view kOutside = "@outside";  // The world beyond the ledger.

enum class Frozen : uint8_t { kNone, kDebits, kAll };

struct Leg {
  std::string_view from{};
  std::string_view to{};
  Amount amount = 0;
};

// Writes. A key names one attempt for good: sending it again gives the first reply again.

struct Open {
  std::string_view account{};
  std::string_view asset = "default";
};

struct Credit {
  std::string_view key{};
  std::string_view account{};
  Amount amount = 0;
  std::optional<int64_t> expected_version{};
  std::string_view memo{};
};

struct Deduct {
  std::string_view key{};
  std::string_view account{};
  Amount amount = 0;
  std::optional<int64_t> expected_version{};
  bool up_to = false;  // Take what is available, if that is less.
  std::string_view memo{};
};

struct Transfer {
  std::string_view key{};
  List<Leg> legs{};
  std::string_view memo{};
};

struct Hold {
  std::string_view key{};
  List<Leg> legs{};
  int64_t ttl_ms = 0;
  std::string_view memo{};
};

struct Capture {
  std::string_view key{};
  std::string_view hold{};  // The hold's key.
  List<Amount> amounts{};   // One for each leg, or none for what was held.
  bool allow_excess = false;
  std::string_view memo{};
};

struct Release {
  std::string_view key{};
  std::string_view hold{};
  std::string_view memo{};
};

struct Refund {
  std::string_view key{};
  std::string_view of{};   // The key of a credit, deduct, transfer or capture.
  List<Amount> amounts{};  // One for each leg, or none for all that remains.
  std::string_view memo{};
};

// Makes sure that a command which has not arrived yet never takes effect.
struct Cancel {
  std::string_view key{};
};

// Changes the settings given. kNoLimit clears a limit.
struct Configure {
  std::string_view key{};
  std::string_view account{};
  std::optional<int64_t> expected_version{};
  std::optional<Amount> overdraft{};
  std::optional<Frozen> frozen{};
  std::optional<Amount> max_debit{};
  std::optional<Amount> window_amount{};
  std::optional<int64_t> window_count{};
  std::optional<int64_t> window_ms{};
  std::optional<int64_t> window_offset_ms{};
  std::string_view memo{};
};

// Written by the ledger itself when a hold falls due. It can't be sent.
struct Expire {
  std::string_view hold{};
};

// Reads.

struct Balance {
  std::string_view account{};
  std::optional<Seq> at_seq{};
  std::optional<Time> at_time{};
};

struct Lookup {
  std::string_view key{};
};

struct Statement {
  std::string_view account{};
  int64_t limit = 100;
  std::optional<Seq> before_seq{};
  std::optional<Time> since{};
  std::optional<Time> until{};
};

struct Holds {
  std::string_view account{};
  int64_t limit = 100;
  std::optional<Seq> before_seq{};
};

struct Accounts {
  std::string_view prefix{};
  int64_t limit = 100;
  std::string_view after{};
  std::optional<Seq> at_seq{};
};

struct Totals {
  std::optional<Seq> at_seq{};
};

// About 4 MB of the journal as it is stored, from the block that holds `from_seq`. Backups
// are made of these. It has no JSON form.
struct Blocks {
  Seq from_seq = 0;
};

// A page of the change feed, which <hotledger/feed.h> reads. It has no JSON form.
struct Entries {
  Seq from_seq = 1;
  int64_t limit = 10'000;
  int64_t wait_ms = 0;  // For a first entry, if there is none yet.
};

// A command's place here is its code on the wire and on disk, so new ones go last.
using Command =
    std::variant<Open, Credit, Deduct, Transfer, Hold, Capture, Release, Refund, Cancel, Configure,
                 Expire, Balance, Lookup, Statement, Holds, Accounts, Totals, Blocks, Entries>;

}  // namespace hotledger

#endif  // HOTLEDGER_COMMANDS_H_
