// What each command is called, which fields it has, and what each field may hold.
// The order of a field list is part of the wire and disk formats: add at the end.

#ifndef ENGINE_FORMAT_SCHEMA_H_
#define ENGINE_FORMAT_SCHEMA_H_

#include <algorithm>
#include <array>
#include <boost/mp11/algorithm.hpp>
#include <cstdint>
#include <string_view>

#include "engine/format/fields.h"
#include "hotledger/commands.h"
#include "hotledger/reply.h"

namespace hotledger {

BOOST_DESCRIBE_STRUCT(Leg, (), (from, to, amount))
BOOST_DESCRIBE_STRUCT(Open, (), (account, asset))
BOOST_DESCRIBE_STRUCT(Credit, (), (key, account, amount, expected_version, memo))
BOOST_DESCRIBE_STRUCT(Deduct, (), (key, account, amount, expected_version, up_to, memo))
BOOST_DESCRIBE_STRUCT(Transfer, (), (key, legs, memo))
BOOST_DESCRIBE_STRUCT(Hold, (), (key, legs, ttl_ms, memo))
BOOST_DESCRIBE_STRUCT(Capture, (), (key, hold, amounts, allow_excess, memo))
BOOST_DESCRIBE_STRUCT(Release, (), (key, hold, memo))
BOOST_DESCRIBE_STRUCT(Refund, (), (key, of, amounts, memo))
BOOST_DESCRIBE_STRUCT(Cancel, (), (key))
BOOST_DESCRIBE_STRUCT(Configure, (),
                      (key, account, expected_version, overdraft, frozen, max_debit, window_amount,
                       window_count, window_ms, window_offset_ms, memo))
BOOST_DESCRIBE_STRUCT(Expire, (), (hold))
BOOST_DESCRIBE_STRUCT(Balance, (), (account, at_seq, at_time))
BOOST_DESCRIBE_STRUCT(Lookup, (), (key))
BOOST_DESCRIBE_STRUCT(Statement, (), (account, limit, before_seq, since, until))
BOOST_DESCRIBE_STRUCT(Holds, (), (account, limit, before_seq))
BOOST_DESCRIBE_STRUCT(Accounts, (), (prefix, limit, after, at_seq))
BOOST_DESCRIBE_STRUCT(Totals, (), (at_seq))
BOOST_DESCRIBE_STRUCT(Blocks, (), (from_seq))
BOOST_DESCRIBE_STRUCT(Entries, (), (from_seq, limit, wait_ms))

BOOST_DESCRIBE_STRUCT(Settings, (),
                      (overdraft, frozen, max_debit, window_amount, window_count, window_ms,
                       window_offset_ms))
BOOST_DESCRIBE_STRUCT(AccountState, (),
                      (account, balance, available, version, asset, held, settings))
BOOST_DESCRIBE_STRUCT(StatementLine, (), (seq, time, op, key, change, balance, version, memo))
BOOST_DESCRIBE_STRUCT(HeldLeg, (), (from, to, amount))
BOOST_DESCRIBE_STRUCT(OpenHold, (), (seq, time, key, deadline, legs, memo))
BOOST_DESCRIBE_STRUCT(AssetTotals, (), (asset, balance, entered, left))
BOOST_DESCRIBE_STRUCT(RecordedCommand, (), (bytes))
BOOST_DESCRIBE_STRUCT(JournalPiece, (), (format, ledger, history, last_seq, blocks, test_clock))
BOOST_DESCRIBE_STRUCT(EntryPage, (), (ledger, history, last_seq, previous_time, count, entries))
BOOST_DESCRIBE_STRUCT(Reply, (),
                      (status, replayed, seq, time, amounts, accounts, message, leg, first, command,
                       reply, listed, lines, holds, assets, next, next_account, piece,
                       retry_after_ms, leader, document, page))

// A command's code: its place in Command.
enum class Op : uint8_t {};

inline constexpr size_t kOpCount = std::variant_size_v<Command>;

template <class T>
inline constexpr Op kOp = static_cast<Op>(boost::mp11::mp_find<Command, T>::value);

// Stands in a batch for a command that its sender could not build. A text follows: the message.
inline constexpr Op kUnparsedOp{255};

// Stands in a batch for a request to the daemon itself. A text follows: its JSON.
inline constexpr Op kControlOp{254};

struct OpSchema {
  std::string_view name;
  std::string_view summary;
};

inline constexpr std::array kOps = std::to_array<OpSchema>({
    {"open", "Create an empty account"},
    {"credit", "Add money to an account, from outside"},
    {"deduct", "Take money from an account, to outside"},
    {"transfer", "Move money along one or more legs, all or none"},
    {"hold", "Reserve money until it is captured, released or expires"},
    {"capture", "Settle a hold, for what was held or another amount"},
    {"release", "Free a hold without moving money"},
    {"refund", "Move back all or part of a credit, deduct, transfer or capture"},
    {"cancel", "Make sure that an unused key never takes effect"},
    {"configure", "Change an account's overdraft, freeze or limits"},
    {"expire", "Free a hold at its deadline"},
    {"balance", "Show an account, now or in the past"},
    {"lookup", "Show the command and the reply recorded under a key"},
    {"statement", "List an account's entries, newest first"},
    {"holds", "List the open holds that draw on an account, newest first"},
    {"accounts", "List accounts in name order"},
    {"totals", "Show what entered, left and remains of each asset"},
    {"blocks", "Read the journal as it is stored"},
    {"entries", "Read a page of the change feed"},
});
static_assert(kOps.size() == kOpCount, "every command needs a name");

constexpr std::string_view OpName(Op op) { return kOps[static_cast<size_t>(op)].name; }

template <class T>
concept Read = OneOf<T, Balance, Lookup, Statement, Holds, Accounts, Totals, Blocks, Entries>;

// False if its legs only reserve or free.
constexpr bool MovesMoney(Op op) {
  return op != kOp<Hold> && op != kOp<Release> && op != kOp<Expire>;
}

// Whether JSON and the command line offer it.
constexpr bool HasTextForm(Op op) {
  return op != kOp<Expire> && op != kOp<Blocks> && op != kOp<Entries>;
}

inline constexpr size_t kStatusCount = static_cast<size_t>(Status::kNotLeader) + 1;

// Whether the attempt was turned away, so that it did nothing and used up no key.
constexpr bool DidNothing(Status status) { return status > Status::kOutcomeUnknown; }

template <class T>
concept KeyedWrite = !Read<T> && requires(T command) {
  command.key;
};

// Calls `visit(T{})` for the command whose code is `op`, which must be below kOpCount.
template <class Visit>
decltype(auto) WithCommandType(Op op, Visit&& visit) {
  return boost::mp11::mp_with_index<kOpCount>(static_cast<size_t>(op), [&](auto index) {
    return visit(std::variant_alternative_t<index, Command>{});
  });
}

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
};

// A field means the same in every command that has it.
struct FieldSchema {
  std::string_view name;
  Kind kind;
  int64_t min;
  int64_t max;
  std::string_view help;
};

inline constexpr size_t kMaxLegs = 256;
inline constexpr int64_t kMaxNameBytes = 128;
inline constexpr int64_t kMaxWindowMs = 10'000'000'000'000;

inline constexpr std::array kFields = std::to_array<FieldSchema>({
    {"key", Kind::kName, 1, kMaxNameBytes, "Names one attempt for good, so a resend is safe"},
    {"account", Kind::kAccount, 1, kMaxNameBytes, "The account's name"},
    {"asset", Kind::kName, 1, 32, "What the account holds"},
    {"amount", Kind::kNumber, 1, kMaxAmount, "Whole minor units, such as cents"},
    {"expected_version", Kind::kNumber, 0, kMaxAmount,
     "Refuse unless the account has this version"},
    {"up_to", Kind::kFlag, 0, 0, "Take what is available, if that is less"},
    {"memo", Kind::kText, 0, 256, "A note for statements"},
    {"legs", Kind::kLegs, 0, 0, "One leg; repeat for more. @outside is the world beyond"},
    {"from", Kind::kParty, 1, kMaxNameBytes, "Who pays"},
    {"to", Kind::kParty, 1, kMaxNameBytes, "Who is paid"},
    {"ttl_ms", Kind::kNumber, 1, int64_t{366} * 86'400'000, "Milliseconds until it frees itself"},
    {"hold", Kind::kName, 1, kMaxNameBytes, "The hold's key"},
    {"of", Kind::kName, 1, kMaxNameBytes, "The key of what is refunded"},
    {"amounts", Kind::kAmounts, 0, kMaxAmount, "One amount for each leg; by default, all of it"},
    {"allow_excess", Kind::kFlag, 0, 0, "Allow more than was held"},
    {"overdraft", Kind::kNumber, 0, kMaxAmount, "How far below zero the account may go"},
    {"frozen", Kind::kFrozen, 0, 0, "none, debits (nothing leaves) or all (nothing moves)"},
    {"max_debit", Kind::kLimit, 1, kMaxAmount, "Largest single leg out, or none"},
    {"window_amount", Kind::kLimit, 1, kMaxAmount, "Cap on spent in a window plus held, or none"},
    {"window_count", Kind::kLimit, 1, kMaxAmount, "Cap on legs out in a window, or none"},
    {"window_ms", Kind::kNumber, 1, kMaxWindowMs, "A window's length"},
    {"window_offset_ms", Kind::kNumber, 0, kMaxWindowMs, "Windows start at the epoch plus this"},
    {"at_seq", Kind::kNumber, 0, kMaxAmount, "As it was after this entry"},
    {"at_time", Kind::kTime, 0, 0, "As it was at this time, such as 2027-01-02T00:00:00Z"},
    {"limit", Kind::kNumber, 1, 10'000, "How many to list"},
    {"before_seq", Kind::kNumber, 0, kMaxAmount, "Start below this entry"},
    {"since", Kind::kTime, 0, 0, "From this time on, such as 2027-01-02T00:00:00Z"},
    {"until", Kind::kTime, 0, 0, "Before this time"},
    {"from_seq", Kind::kNumber, 1, kMaxAmount, "Start at this entry"},
    {"wait_ms", Kind::kNumber, 0, 1000, "How long to wait for an entry"},
    {"prefix", Kind::kName, 0, kMaxNameBytes, "Only names that start with this"},
    {"after", Kind::kName, 0, kMaxNameBytes, "Start after this name"},
});

// Fails to compile for a field that kFields lacks.
constexpr FieldSchema SchemaOf(std::string_view name) {
  size_t row = 0;
  while (kFields.at(row).name != name) ++row;
  return kFields.at(row);
}

template <class Field>
inline constexpr FieldSchema kSchemaOf = SchemaOf(Field::name);

inline constexpr std::array<std::string_view, 3> kFrozenNames = {"none", "debits", "all"};

}  // namespace hotledger

#endif  // ENGINE_FORMAT_SCHEMA_H_
