// What each field of a command may hold. A field means the same in every command that has it.

#ifndef ENGINE_FORMAT_FIELD_SCHEMA_H_
#define ENGINE_FORMAT_FIELD_SCHEMA_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "hotledger/commands.h"

namespace hotledger {

enum class Kind : uint8_t {
  kName,     // Text without control characters, of `min` to `max` bytes.
  kAccount,  // A name other than kOutside.
  kParty,    // An account, or kOutside.
  kText,     // Any text, of `min` to `max` bytes.
  kNumber,   // From `min` to `max`.
  kLimit,    // A number, or kNoLimit.
  kAmounts,  // A number for each leg.
  kLegs,
  kFlag,
  kTime,
  kFrozen,
  kWindow,
  kZone,  // A time zone's name, or an offset.
  kTags,
  kSteps,  // The commands of an atomic group, of `min` to `max` bytes in all.
};

struct FieldSchema {
  std::string_view name;
  Kind kind;
  int64_t min;
  int64_t max;
  std::string_view help;
  bool required = false;  // It must be given, although its default is a value that it may hold.
};

inline constexpr size_t kMaxLegs = 256;
inline constexpr size_t kMaxSteps = 64;
inline constexpr size_t kMaxTags = 8;
inline constexpr size_t kMaxTagNameBytes = 32;
inline constexpr size_t kMaxTagValueBytes = 128;
inline constexpr int64_t kMaxNameBytes = 128;
inline constexpr int64_t kMaxWindowMs = 10'000'000'000'000;

// What `by` may be. The last is followed by a tag's name.
inline constexpr std::string_view kByCounterparty = "counterparty";
inline constexpr std::string_view kByDay = "day";
inline constexpr std::string_view kByTag = "tag:";

inline constexpr std::array kFields = std::to_array<FieldSchema>({
    {"key", Kind::kName, 1, kMaxNameBytes, "The idempotency key: a repeat returns the first reply"},
    {"account", Kind::kAccount, 1, kMaxNameBytes, "The account's name"},
    {"asset", Kind::kName, 1, 32, "What the account holds, such as USD or points"},
    {"amount", Kind::kNumber, 1, kMaxAmount, "Whole minor units, such as cents"},
    {"expected_version", Kind::kNumber, 0, kMaxAmount,
     "Refuse unless the account has this version"},
    {"up_to", Kind::kFlag, 0, 0, "Take what is available, if that is less"},
    {"memo", Kind::kText, 0, 256, "A note for statements"},
    {"legs", Kind::kLegs, 0, 0,
     "A payer, a payee and an amount; @outside stands for a party outside the ledger"},
    {"from", Kind::kParty, 1, kMaxNameBytes, "Who pays"},
    {"to", Kind::kParty, 1, kMaxNameBytes, "Who is paid"},
    {"ttl_ms", Kind::kNumber, 1, int64_t{366} * 86'400'000, "Milliseconds until the hold expires"},
    {"hold", Kind::kName, 1, kMaxNameBytes, "The hold's key"},
    {"of", Kind::kName, 1, kMaxNameBytes,
     "The key of the credit, deduct, transfer or capture to refund"},
    {"amounts", Kind::kAmounts, 0, kMaxAmount, "One amount for each leg; by default, all of it"},
    {"allow_excess", Kind::kFlag, 0, 0, "Allow more than was held"},
    {"overdraft", Kind::kNumber, 0, kMaxAmount, "How far below zero the account may go"},
    {"frozen", Kind::kFrozen, 0, 0, "none, debits (nothing leaves) or all (nothing moves)"},
    {"max_debit", Kind::kLimit, 1, kMaxAmount, "The most that one command may take, or none"},
    {"window_amount", Kind::kLimit, 1, kMaxAmount,
     "The most that may be spent in a window, counting open holds, or none"},
    {"window_count", Kind::kLimit, 1, kMaxAmount,
     "How many commands may take money in a window, or none"},
    {"window_ms", Kind::kNumber, 1, kMaxWindowMs, "The length of a window, in milliseconds"},
    {"window_offset_ms", Kind::kNumber, 0, kMaxWindowMs,
     "Windows start this many milliseconds after the Unix epoch"},
    {"at_seq", Kind::kNumber, 0, kMaxAmount, "As it was after this entry"},
    {"at_time", Kind::kTime, 0, 0, "As it was at this time, such as 2027-01-02T00:00:00Z"},
    {"limit", Kind::kNumber, 1, 10'000, "How many to list"},
    {"before_seq", Kind::kNumber, 0, kMaxAmount, "List only entries whose seq is below this"},
    {"since", Kind::kTime, 0, 0, "From this time on, such as 2027-01-02T00:00:00Z"},
    {"until", Kind::kTime, 0, 0, "Before this time"},
    {"from_seq", Kind::kNumber, 1, kMaxAmount, "Start at this entry"},
    {"wait_ms", Kind::kNumber, 0, 1000, "How long to wait for an entry"},
    {"low", Kind::kFlag, 0, 0, "Only entries that take an account below its alert_below"},
    {"history", Kind::kName, 0, 16, "Refuse unless the ledger still has this history id"},
    {"min_seq", Kind::kNumber, 0, kMaxAmount, "A standby answers only once it has this entry"},
    {"prefix", Kind::kName, 0, kMaxNameBytes, "Only names that start with this"},
    {"after", Kind::kName, 0, kMaxNameBytes, "Start after this name"},
    {"ms", Kind::kNumber, 0, kMaxWindowMs, "Milliseconds to move forward", /*required=*/true},
    {"time", Kind::kTime, 0, 0, "The time now, such as 2027-01-02T08:00:00Z", /*required=*/true},
    {"happened_at", Kind::kTime, 0, 0,
     "The event's time, so that a retry is refused once its key is forgotten"},
    {"keep_key", Kind::kFlag, 0, 0, "Remember this key for good, whatever the retention"},
    {"keys_ms", Kind::kLimit, 1, kMaxWindowMs,
     "For how long a key stops a repeat, or none for good"},
    {"history_ms", Kind::kLimit, 1, kMaxWindowMs,
     "For how long entries stay on a node, or none for good"},
    {"discard", Kind::kFlag, 0, 0, "Allow old entries to be deleted without an archive"},
    {"object", Kind::kName, 0, kMaxNameBytes, "The name of a history file"},
    {"offset", Kind::kNumber, 0, kMaxAmount, "Start at this byte"},
    {"rewind", Kind::kFlag, 0, 0, "Allow the ledger's time to go back"},
    {"tags", Kind::kTags, 0, 0, "Labels for statements and the feed, each a name and a value"},
    {"force", Kind::kFlag, 0, 0, "Skip freezes, limits and the funds check, as for a chargeback"},
    {"expires_at", Kind::kTime, 0, 0, "Make it a grant that expires at this time"},
    {"priority", Kind::kNumber, 0, 100,
     "Make it a grant; lower ones are spent first, and 50 is usual"},
    {"grant", Kind::kName, 1, kMaxNameBytes, "The grant's key"},
    {"keep_open", Kind::kFlag, 0, 0, "Leave the rest of the hold reserved"},
    {"allow_late", Kind::kFlag, 0, 0, "Also settle a hold that has expired"},
    {"restore_usage", Kind::kFlag, 0, 0,
     "Take the refund off what was spent in the present window"},
    {"window", Kind::kWindow, 0, 0, "Calendar windows of a day, week or month, or none"},
    {"window_zone", Kind::kZone, 1, 64,
     "The calendar's time zone, such as Asia/Shanghai or +08:00"},
    {"window_day", Kind::kNumber, 1, 31,
     "The day on which a month, or a week (1 is Monday), starts"},
    {"alert_below", Kind::kLimit, 0, kMaxAmount,
     "Mark the entry that takes what is available below this as low, or none"},
    {"scale", Kind::kNumber, 0, 18, "The number of decimals, such as 2 for cents",
     /*required=*/true},
    {"all_grants", Kind::kFlag, 0, 0,
     "List every open grant, with its seq, and not only the first 100"},
    {"commands", Kind::kSteps, 1, 90 << 10, "The writes to run, in order"},
    {"refusals", Kind::kFlag, 0, 0, "Also list the refused commands that named the account"},
    {"by", Kind::kName, 0, kByTag.size() + kMaxTagNameBytes,
     "Give a group for each counterparty, day or tag:NAME"},
    {"zone", Kind::kZone, 1, 64, "The time zone of the days, such as Asia/Shanghai or +08:00"},
});

// Fails to compile for a field that kFields lacks.
constexpr FieldSchema SchemaOf(std::string_view name) {
  size_t row = 0;
  while (kFields.at(row).name != name) ++row;
  return kFields.at(row);
}

template <class Field>
inline constexpr FieldSchema kSchemaOf = [] {
  FieldSchema schema = SchemaOf(Field::name);
  // A leg may be 0, such as a fee that is rounded down.
  if constexpr (std::is_same_v<decltype(Field::pointer), Amount Leg::*const>) {
    schema.min = 0;
    schema.required = true;
  }
  // A grant may last longer than a hold.
  if (std::is_same_v<decltype(Field::pointer), std::optional<int64_t> Credit::*const> &&
      schema.name == "ttl_ms") {
    schema.max = int64_t{3653} * 86'400'000;
    schema.help = "Make it a grant that expires after this many milliseconds";
  }
  // The feed goes by seq, and its prefix and tags are filters.
  if (std::is_same_v<decltype(Field::pointer), Seq ReadFeed::*const> && schema.name == "after")
    schema = {"after", Kind::kNumber, 0, kMaxAmount, "Start after this seq", /*required=*/true};
  if (std::is_same_v<decltype(Field::pointer), Text ReadFeed::*const> && schema.name == "prefix")
    schema.help = "Only entries that name an account which starts with this";
  if (std::is_same_v<decltype(Field::pointer), Tags ReadFeed::*const>)
    schema.help = "Only entries that have all of these tags";
  return schema;
}();

inline constexpr std::array<std::string_view, 3> kFrozenNames = {"none", "debits", "all"};
inline constexpr std::array<std::string_view, 4> kWindowNames = {"none", "day", "week", "month"};

// A setting whose values are words.
template <class T>
concept Choice = std::is_same_v<T, Frozen> || std::is_same_v<T, Window>;

constexpr std::span<const std::string_view> NamesOf(Frozen /*any*/) { return kFrozenNames; }
constexpr std::span<const std::string_view> NamesOf(Window /*any*/) { return kWindowNames; }

template <Choice T>
constexpr std::string_view NameOf(T value) {
  return NamesOf(value)[std::min(static_cast<size_t>(value), NamesOf(value).size() - 1)];
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_FIELD_SCHEMA_H_
