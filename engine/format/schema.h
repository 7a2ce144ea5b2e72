// The fields and traits of every command, and the fields of every reply. The binary, JSON and
// command-line forms all follow from these lists. The order of a list is part of the wire and disk
// formats, so add a field at its end.

#ifndef ENGINE_FORMAT_SCHEMA_H_
#define ENGINE_FORMAT_SCHEMA_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <variant>

#include <boost/mp11/algorithm.hpp>

#include "engine/format/field_schema.h"
#include "engine/format/fields.h"
#include "engine/format/op_traits.h"
#include "engine/format/status_traits.h"
#include "hotledger/commands.h"
#include "hotledger/reply.h"

namespace hotledger {

// A member of Command that has no HOTLEDGER_COMMAND line below fails to compile.
template <class T>
struct CommandSchema;

// The arguments after `fields` are those of OpTraits.
#define HOTLEDGER_COMMAND(Type, fields, name, effect, role, source, reach, summary)          \
  static_assert(boost::mp11::mp_contains<Command, Type>::value, "add " #Type " to Command"); \
  BOOST_DESCRIBE_STRUCT(Type, (), fields)                                                    \
  template <>                                                                                \
  struct CommandSchema<Type> {                                                               \
    static constexpr OpTraits kTraits{name,           Effect::effect, Role::role,            \
                                      Source::source, Reach::reach,   summary};              \
  };

BOOST_DESCRIBE_STRUCT(Leg, (), (from, to, amount, expected_version))

HOTLEDGER_COMMAND(Open, (account, asset), "open", kOpensAccount, kSpend, kAnyProtocol, kWithinScope,
                  "Create an empty account")
HOTLEDGER_COMMAND(Credit,
                  (key, account, amount, expected_version, memo, happened_at, keep_key, tags,
                   expires_at, ttl_ms, priority),
                  "credit", kMovesMoney, kAdmin, kAnyProtocol, kWithinScope,
                  "Add money to an account from outside, or a grant that expires")
HOTLEDGER_COMMAND(Deduct,
                  (key, account, amount, expected_version, up_to, memo, happened_at, keep_key, tags,
                   force),
                  "deduct", kMovesMoney, kSpend, kAnyProtocol, kWithinScope,
                  "Take money from an account, to outside")
HOTLEDGER_COMMAND(Transfer, (key, legs, memo, happened_at, keep_key, tags, force), "transfer",
                  kMovesMoney, kSpend, kAnyProtocol, kWithinScope,
                  "Move money along one or more legs, all or none")
HOTLEDGER_COMMAND(Hold, (key, legs, ttl_ms, memo, happened_at, keep_key, tags), "hold", kPlacesHold,
                  kSpend, kAnyProtocol, kWithinScope,
                  "Reserve money until it is captured, released or expires")
HOTLEDGER_COMMAND(Capture,
                  (key, hold, amounts, allow_excess, memo, happened_at, keep_key, tags, force,
                   keep_open, allow_late),
                  "capture", kCapturesHold, kSpend, kAnyProtocol, kWithinScope,
                  "Settle a hold, for what was held or another amount")
HOTLEDGER_COMMAND(Release, (key, hold, memo, happened_at, keep_key, tags), "release", kFreesHold,
                  kSpend, kAnyProtocol, kWithinScope, "Free a hold without moving money")
HOTLEDGER_COMMAND(Refund,
                  (key, of, amounts, memo, happened_at, keep_key, tags, force, restore_usage),
                  "refund", kRefunds, kSpend, kAnyProtocol, kWithinScope,
                  "Move back all or part of a credit, deduct, transfer or capture")
HOTLEDGER_COMMAND(Cancel, (key), "cancel", kOnlyUsesKey, kSpend, kAnyProtocol, kWithinScope,
                  "Make sure that an unused key never takes effect")
HOTLEDGER_COMMAND(Configure,
                  (key, account, expected_version, overdraft, frozen, max_debit, window_amount,
                   window_count, window_ms, window_offset_ms, memo, happened_at, keep_key, tags,
                   window, window_zone, window_day, alert_below),
                  "configure", kChangesSettings, kAdmin, kAnyProtocol, kWithinScope,
                  "Change an account's overdraft, freeze or limits")
HOTLEDGER_COMMAND(Expire, (hold), "expire", kFreesHold, kAdmin, kLedgerOnly, kWithinScope,
                  "Free a hold at its deadline")
HOTLEDGER_COMMAND(Balance, (account, at_seq, at_time, all_grants, min_seq), "balance", kReads,
                  kRead, kAnyProtocol, kWithinScope, "Show an account, now or in the past")
HOTLEDGER_COMMAND(Lookup, (key, min_seq), "lookup", kReads, kRead, kAnyProtocol, kWithinScope,
                  "Show the command and the reply recorded under a key")
HOTLEDGER_COMMAND(Statement, (account, limit, before_seq, since, until, refusals, min_seq),
                  "statement", kReads, kRead, kAnyProtocol, kWithinScope,
                  "List an account's entries, newest first")
HOTLEDGER_COMMAND(Holds, (account, limit, before_seq, min_seq), "holds", kReads, kRead,
                  kAnyProtocol, kWithinScope,
                  "List the open holds that draw on an account, newest first")
HOTLEDGER_COMMAND(Accounts, (prefix, limit, after, at_seq, min_seq), "accounts", kReads, kRead,
                  kAnyProtocol, kWithinScope, "List accounts in name order")
HOTLEDGER_COMMAND(Totals, (at_seq, limit, after, prefix, at_time, min_seq), "totals", kReads, kRead,
                  kAnyProtocol, kWithinScope, "Show what entered, left and remains of each asset")
HOTLEDGER_COMMAND(Blocks, (from_seq), "blocks", kReads, kRead, kBinaryOnly, kWholeLedger,
                  "Read the journal as it is stored")
HOTLEDGER_COMMAND(Entries, (from_seq, limit, wait_ms), "entries", kReads, kRead, kBinaryOnly,
                  kWithinScope, "Read a page of the change feed")
HOTLEDGER_COMMAND(Position, (at_time), "position", kReads, kRead, kBinaryOnly, kWithinScope,
                  "Find the last entry, now or at a past time")
HOTLEDGER_COMMAND(AdvanceClock, (ms), "advance_clock", kMovesClock, kAdmin, kAnyProtocol,
                  kWholeLedger, "Move a test clock forward")
HOTLEDGER_COMMAND(SetClock, (time, rewind), "set_clock", kMovesClock, kAdmin, kAnyProtocol,
                  kWholeLedger, "Accept the machine's wall clock as the ledger's time")

HOTLEDGER_COMMAND(Adopt, (key, memo), "adopt", kOnlyUsesKey, kSpend, kAnyProtocol, kWithinScope,
                  "Mark a key as done by the system before this one")
HOTLEDGER_COMMAND(Retain, (key, keys_ms, history_ms, discard), "retain", kSetsRetention, kAdmin,
                  kAnyProtocol, kWholeLedger, "Set how long keys and history are kept")
HOTLEDGER_COMMAND(Digest, (at_seq, min_seq), "digest", kReads, kRead, kAnyProtocol, kWholeLedger,
                  "Show a cryptographic hash of all history")
HOTLEDGER_COMMAND(HistoryFile, (object, offset), "history_file", kReads, kRead, kBinaryOnly,
                  kWholeLedger, "Read a snapshot as it is stored")
HOTLEDGER_COMMAND(Adjust, (key, hold, amounts, ttl_ms, memo, happened_at, keep_key, tags), "adjust",
                  kChangesHold, kSpend, kAnyProtocol, kWithinScope,
                  "Change what a hold reserves, or its deadline")
HOTLEDGER_COMMAND(DefineAsset, (asset, scale), "define_asset", kDefinesAsset, kAdmin, kAnyProtocol,
                  kWholeLedger, "Give an asset its number of decimals, once")
HOTLEDGER_COMMAND(Atomic, (key, commands, memo, happened_at, keep_key, tags), "atomic",
                  kStartsGroup, kSpend, kAnyProtocol, kWithinScope,
                  "Run several writes in order, all or none")
HOTLEDGER_COMMAND(ExpireGrant, (grant), "expire", kExpiresGrant, kAdmin, kLedgerOnly, kWithinScope,
                  "Take back what is left of a grant at its deadline")
HOTLEDGER_COMMAND(AssetInfo, (asset, min_seq), "asset", kReads, kRead, kAnyProtocol, kWithinScope,
                  "Show one asset's totals and decimals")
HOTLEDGER_COMMAND(Sums, (account, since, until, by, zone, limit, min_seq), "sums", kReads, kRead,
                  kAnyProtocol, kWithinScope, "Add up what came into an account and went out of it")
HOTLEDGER_COMMAND(ReadFeed,
                  (after, limit, wait_ms, prefix, tags, low, history, before_seq, min_seq), "feed",
                  kReads, kRead, kAnyProtocol, kWithinScope,
                  "List the entries after a seq, oldest first")

BOOST_DESCRIBE_STRUCT(Settings, (),
                      (overdraft, frozen, max_debit, window_amount, window_count, window_ms,
                       window_offset_ms, window, window_zone, window_day, alert_below))
BOOST_DESCRIBE_STRUCT(OpenGrant, (), (key, remaining, held, priority, expires_at, seq))
BOOST_DESCRIBE_STRUCT(OwnedTag, (), (name, value))
BOOST_DESCRIBE_STRUCT(AccountState, (),
                      (account, balance, available, version, asset, held, settings, window_spent,
                       window_commands, window_ends, lapsed, low, grants, scale))
BOOST_DESCRIBE_STRUCT(StatementLine, (),
                      (seq, time, op, key, change, balance, version, memo, by, happened_at, tags,
                       lapsed, group, held_change, counterparties, status, account, limit,
                       available))
BOOST_DESCRIBE_STRUCT(SumGroup, (), (group, in, out))
BOOST_DESCRIBE_STRUCT(HeldLeg, (), (from, to, amount))
BOOST_DESCRIBE_STRUCT(OpenHold, (), (seq, time, key, deadline, legs, memo))
BOOST_DESCRIBE_STRUCT(AssetTotals, (), (asset, balance, entered, left, scale, scoped))
BOOST_DESCRIBE_STRUCT(RecordedCommand, (), (bytes))
BOOST_DESCRIBE_STRUCT(JournalPiece, (), (format, ledger, history, last_seq, blocks, test_clock))
BOOST_DESCRIBE_STRUCT(EntryPage, (),
                      (ledger, history, last_seq, previous_time, count, entries, end_time))
BOOST_DESCRIBE_STRUCT(Reply, (),
                      (status, replayed, seq, time, amounts, accounts, message, leg, first, command,
                       reply, listed, lines, holds, assets, next, next_account, piece,
                       retry_after_ms, leader, document, page, account, limit, available, digest,
                       replies, step, state, remaining, has_scales, groups, more))

// A command's code, which is its place in Command.
enum class Op : uint8_t {};

inline constexpr size_t kOpCount = std::variant_size_v<Command>;

template <class T>
inline constexpr Op kOp = static_cast<Op>(boost::mp11::mp_find<Command, T>::value);

// Stands in a batch for a command that its sender could not build. A text follows: the message.
inline constexpr Op kUnparsedOp{255};
// Stands in a batch for a request to the daemon itself. A text follows: its JSON.
inline constexpr Op kControlOp{254};

// The traits of every command, by its code.
inline constexpr std::array kOps = []<class... T>(std::type_identity<std::variant<T...>>) {
  return std::array{CommandSchema<T>::kTraits...};
}(std::type_identity<Command>{});

constexpr bool IsCommand(Op op) { return static_cast<size_t>(op) < kOpCount; }
constexpr const OpTraits& TraitsOf(Op op) { return kOps[static_cast<size_t>(op)]; }
constexpr std::string_view OpName(Op op) { return TraitsOf(op).name; }
constexpr LegEffect LegEffectOf(Op op) { return LegEffectOf(TraitsOf(op).effect); }

// False if the command's legs only reserve or free, or if it has none.
constexpr bool MovesMoney(Op op) { return LegEffectOf(op) == LegEffect::kMoved; }

constexpr bool SetsClockOrRetention(Op op) {
  return TraitsOf(op).effect == Effect::kMovesClock ||
         TraitsOf(op).effect == Effect::kSetsRetention;
}

// Whether JSON and the command line offer the command.
constexpr bool HasTextForm(Op op) { return TraitsOf(op).source == Source::kAnyProtocol; }

template <class T>
inline constexpr Effect kEffectOf = CommandSchema<T>::kTraits.effect;

template <class T>
concept Read = kEffectOf<T>
== Effect::kReads;

template <class T>
concept KeyedWrite = !Read<T> && requires(T command) {
  command.key;
};

inline constexpr std::array kKeyedWrites = []<class... T>(std::type_identity<std::variant<T...>>) {
  return std::array{KeyedWrite<T>...};
}(std::type_identity<Command>{});

constexpr bool IsKeyedWrite(Op op) { return kKeyedWrites[static_cast<size_t>(op)]; }

// A command that names an earlier entry by its key: the hold that it changes, or what it refunds.
template <class T>
concept RefersBack = kEffectOf<T>
== Effect::kCapturesHold || kEffectOf<T> == Effect::kFreesHold ||
    kEffectOf<T> == Effect::kChangesHold || kEffectOf<T> == Effect::kRefunds;

// A command that an atomic group may hold.
template <class T>
concept Groupable = boost::mp11::mp_contains<Step, T>::value;

inline bool IsGrant(const Credit& credit) {
  return credit.expires_at || credit.ttl_ms || credit.priority;
}

template <RefersBack T>
std::string_view OriginalKeyOf(const T& command) {
  if constexpr (kEffectOf<T> == Effect::kRefunds) {
    return command.of;
  } else {
    return command.hold;
  }
}

// Calls `payer` with each account that a command draws on or names alone, and then `payee` with
// each that its legs pay. Either may get kOutside, and the same name more than once.
template <class T, class Payer, class Payee>
void ForEachAccount(const T& command, Payer&& payer, Payee&& payee) {
  if constexpr (requires { command.account; }) payer(command.account);
  if constexpr (requires { command.legs; }) {
    for (const Leg& leg : command.legs) payer(leg.from);
    for (const Leg& leg : command.legs) payee(leg.to);
  }
}

// Calls `visit(T{})` for the command whose code is `op`, which must be below kOpCount.
template <class Visit>
decltype(auto) WithCommandType(Op op, Visit&& visit) {
  return boost::mp11::mp_with_index<kOpCount>(static_cast<size_t>(op), [&](auto index) {
    // With braces, GCC would first zero the whole struct.
    std::variant_alternative_t<index, Command> blank;
    return visit(std::move(blank));
  });
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_SCHEMA_H_
