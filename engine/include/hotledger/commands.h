// Everything that a ledger can be asked. docs/commands.md gives the rules in full.
//
// A command views the strings that it is given, and keeps a copy only of a temporary one (see
// text.h). Ledger::Run and Batch::Add copy all of it before they return.

#ifndef HOTLEDGER_COMMANDS_H_
#define HOTLEDGER_COMMANDS_H_

#include <chrono>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "hotledger/tags.h"
#include "hotledger/text.h"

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

// A calendar period. With kNone, an account's windows have a fixed length instead.
enum class Window : uint8_t { kNone, kDay, kWeek, kMonth };

struct Leg {
  Text from{};
  Text to{};
  Amount amount = 0;
  std::optional<int64_t> expected_version{};  // Of `from`, before the command.
};

// Writes. `key` is an idempotency key. It names one attempt for good: sending the command again
// gives the first reply again.

// Two fields matter once a ledger forgets old keys (see Retain). `happened_at` is when the event
// took place by the caller's clock: with it, no delay can make a command run twice. `keep_key`
// makes the ledger remember this key for good.

// `force` records what has already happened, such as a chargeback. It skips freezes, limits and the
// funds check, and needs an admin.

struct Open {
  Text account{};
  Text asset = "default";
};

struct Credit {
  Text key{};
  Text account{};
  Amount amount = 0;
  std::optional<int64_t> expected_version{};
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};

  // Any of these makes the credit a grant, which is spent before plain money: by lowest priority
  // (0 to 100, by default 50), then by earliest deadline. What is left at the deadline expires.
  std::optional<Time> expires_at{};
  std::optional<int64_t> ttl_ms{};
  std::optional<int64_t> priority{};
};

struct Deduct {
  Text key{};
  Text account{};
  Amount amount = 0;
  std::optional<int64_t> expected_version{};
  bool up_to = false;  // Take what is available, if that is less.
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
  bool force = false;
};

struct Transfer {
  Text key{};
  List<Leg> legs{};
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
  bool force = false;
};

struct Hold {
  Text key{};
  List<Leg> legs{};
  int64_t ttl_ms = 0;
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
};

struct Capture {
  Text key{};
  Text hold{};             // The hold's key.
  List<Amount> amounts{};  // One for each leg, or none for what was held.
  bool allow_excess = false;
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
  bool force = false;
  bool keep_open = false;   // Leave the rest reserved.
  bool allow_late = false;  // Also settle a hold that has expired.
};

struct Release {
  Text key{};
  Text hold{};
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
};

struct Refund {
  Text key{};
  Text of{};               // The key of a credit, deduct, transfer or capture.
  List<Amount> amounts{};  // One for each leg, or none for all that remains.
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
  bool force = false;
  bool restore_usage = false;  // Take it off what was spent in the present window.
};

// Makes sure that a command which has not arrived yet never takes effect.
struct Cancel {
  Text key{};
};

// Changes the settings given. kNoLimit clears a limit.
struct Configure {
  Text key{};
  Text account{};
  std::optional<int64_t> expected_version{};
  std::optional<Amount> overdraft{};
  std::optional<Frozen> frozen{};
  std::optional<Amount> max_debit{};
  std::optional<Amount> window_amount{};
  std::optional<int64_t> window_count{};
  std::optional<int64_t> window_ms{};
  std::optional<int64_t> window_offset_ms{};
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
  std::optional<Window> window{};
  std::optional<Text> window_zone{};  // A time zone's name, or an offset such as +08:00.
  std::optional<int64_t> window_day{};
  std::optional<Amount> alert_below{};
};

// Changes what an open hold reserves, its deadline, or both.
struct Adjust {
  Text key{};
  Text hold{};
  List<Amount> amounts{};           // What each leg reserves from now on, or none for no change.
  std::optional<int64_t> ttl_ms{};  // Counted from now.
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
};

// Says, once and for good, how many decimals tools show for an asset. Commands and replies stay in
// minor units.
struct DefineAsset {
  Text asset{};
  std::optional<int64_t> scale{};
};

// A command that may be part of an Atomic. Only a hold needs a key there.
using Step = std::variant<Open, Credit, Deduct, Transfer, Hold, Capture, Release, Refund, Configure,
                          Adjust, DefineAsset>;

// It has its own copy of the steps that it is given, packed as they travel.
class Steps : public Text {
 public:
  Steps() = default;
  Steps(std::initializer_list<Step> steps) : Steps(std::span(steps)) {}
  explicit Steps(std::span<const Step> steps);

  // The results view this object. They end before the first step that is malformed.
  std::vector<Step> Unpack() const;
};

// Runs 1 to 64 writes in order, at one time. All take effect, or none does:
//
//   Atomic{.key = "signup:ann", .commands = {Open{"ann"}, Credit{.account = "ann", .amount = 100}}}
struct Atomic {
  Text key{};
  Steps commands{};
  Text memo{};
  std::optional<Time> happened_at{};
  bool keep_key = false;
  Tags tags{};
};

// Written by the ledger itself when a grant falls due. It can't be sent.
struct ExpireGrant {
  Text grant{};  // The grant's key.
};

// Written by the ledger itself when a hold falls due. It can't be sent.
struct Expire {
  Text hold{};
};

// Moves a test clock forward, and is answered once all that fell due has expired.
struct AdvanceClock {
  int64_t ms = 0;
};

// Sets the ledger's time to its machine's wall clock, after a jump of that clock which the ledger
// refused to follow.
struct SetClock {
  std::optional<Time> time{};  // The time now, which must be within a minute of that wall clock.
  bool rewind = false;         // Allows the ledger's time to go back.
};

// Like Cancel, for a migration: the system before this one has already done this key's work.
struct Adopt {
  Text key{};
  Text memo{};
};

// Bounds what a node keeps. It changes the lengths given, and kNoLimit means for good.
struct Retain {
  Text key{};
  std::optional<int64_t> keys_ms{};
  std::optional<int64_t> history_ms{};
  bool discard = false;  // With `history_ms`: old entries may be deleted without an archive.
};

// Reads. With `min_seq`, a standby (see ClientOptions) answers only once it has that entry. Give it
// the `seq` of a write's reply, to be sure of seeing that write.

struct Balance {
  Text account{};
  std::optional<Seq> at_seq{};
  std::optional<Time> at_time{};
  bool all_grants = false;  // For the present: list every open grant, each with its seq.
  std::optional<Seq> min_seq{};
};

struct Lookup {
  Text key{};
  std::optional<Seq> min_seq{};
};

struct Statement {
  Text account{};
  int64_t limit = 100;
  std::optional<Seq> before_seq{};
  std::optional<Time> since{};
  std::optional<Time> until{};
  bool refusals = false;  // Also list the refused commands that named the account.
  std::optional<Seq> min_seq{};
};

// What came into an account and went out of it, from `since` until just before `until`. A refund
// counts against the side that it reverses, so `in - out` is the change in its balance.
struct Sums {
  Text account{};
  std::optional<Time> since{};
  std::optional<Time> until{};
  Text by{};                   // "counterparty", "day" or "tag:NAME". If empty, there is one group.
  std::optional<Text> zone{};  // For "day": a time zone's name or an offset. By default, UTC.
  int64_t limit = 100;
  std::optional<Seq> min_seq{};
};

struct Holds {
  Text account{};
  int64_t limit = 100;
  std::optional<Seq> before_seq{};
  std::optional<Seq> min_seq{};
};

struct Accounts {
  Text prefix{};
  int64_t limit = 100;
  Text after{};
  std::optional<Seq> at_seq{};
  std::optional<Seq> min_seq{};
};

struct Totals {
  std::optional<Seq> at_seq{};
  int64_t limit = 100;
  Text after{};
  Text prefix{};  // Add up the balances of only these accounts.
  std::optional<Time> at_time{};
  std::optional<Seq> min_seq{};
};

// Gives an asset's totals and its scale, even before it has accounts.
struct AssetInfo {
  Text asset = "default";
  std::optional<Seq> min_seq{};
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
  int64_t wait_ms = 0;  // How long to wait if there is no entry at `from_seq` yet.
};

// Gives the ledger's present `time`, and in `seq` its last entry, or the last one at or before
// `at_time`. It has no JSON form.
struct Position {
  std::optional<Time> at_time{};
};

// Gives, in `digest`, a hash of all history up to `seq`: the last entry, or `at_seq`.
struct Digest {
  std::optional<Seq> at_seq{};
  std::optional<Seq> min_seq{};
};

// Part of one of the node's history files, such as a snapshot, in `piece`. With no `object` it
// gives the node's base instead. Backups and new standbys use it. It has no JSON form.
struct HistoryFile {
  Text object{};
  int64_t offset = 0;
};

// The entries after `after` that pass all the filters that are set. The reply's `next` is the
// `after` of the next call. Feed, in <hotledger/feed.h>, sends this and unpacks the entries.
struct ReadFeed {
  Seq after = 0;
  int64_t limit = 100;
  int64_t wait_ms = 0;  // How long to wait if there is no such entry yet.
  Text prefix{};        // The entry names an account that starts with this.
  Tags tags{};          // It has all of these.
  bool low = false;     // It takes an account below its `alert_below`.
  Text history{};       // Refuse unless the ledger still has this history id.
  std::optional<Seq> before_seq{};
  std::optional<Seq> min_seq{};
};

// A command's place here is its code on the wire and on disk, so add new ones at the end.
using Command =
    std::variant<Open, Credit, Deduct, Transfer, Hold, Capture, Release, Refund, Cancel, Configure,
                 Expire, Balance, Lookup, Statement, Holds, Accounts, Totals, Blocks, Entries,
                 Position, AdvanceClock, SetClock, Adopt, Retain, Digest, HistoryFile, Adjust,
                 DefineAsset, Atomic, ExpireGrant, AssetInfo, Sums, ReadFeed>;

}  // namespace hotledger

#endif  // HOTLEDGER_COMMANDS_H_
