// One step of the ledger's history: a command and all that came of it. An entry is enough to give
// the reply again, to write a statement line, and to bring the books up to date without the rules.

#ifndef ENGINE_JOURNAL_ENTRY_H_
#define ENGINE_JOURNAL_ENTRY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "engine/format/command_codec.h"
#include "engine/journal/grant_parts.h"
#include "engine/journal/rewind.h"

namespace hotledger {

// Accounts are numbered from 0, in the order in which they were opened.
using AccountId = int64_t;

// An account as a successful entry left it.
struct Posting {
  bool operator==(const Posting&) const = default;
  Amount available() const { return balance - held + overdraft; }

  AccountId account = 0;
  Amount balance = 0;
  int64_t version = 0;
  Seq back = 0;  // How far back the account's previous entry is, which may be its `open`.
  Amount held = 0;
  Amount overdraft = 0;
  // This and `window_commands` count the window that contains the entry's time.
  Amount window_spent = 0;
  int64_t window_commands = 0;
  Amount lapsed = 0;  // What came back to its expired grants, and so went on to @outside.
  bool low = false;   // The entry took it below `alert_below`.
};
BOOST_DESCRIBE_STRUCT(Posting, (),
                      (account, balance, version, back, held, overdraft, window_spent,
                       window_commands, lapsed, low))

// One end of a move: a posting's place in its entry, from 1.
using Party = int64_t;
inline constexpr Party kOutsideParty = 0;

// What one leg moved, reserved or freed. In a refund it runs the other way than in the original.
struct Move {
  bool operator==(const Move&) const = default;

  Party from = kOutsideParty;
  Party to = kOutsideParty;
  Amount amount = 0;
};
BOOST_DESCRIBE_STRUCT(Move, (), (from, to, amount))

// Who wrote an entry.
struct Author {
  enum class Kind : uint8_t {
    kUnrecorded,  // The entry is of format 1.
    kAdmin,       // An admin's token, an embedding program, or the ledger itself.
    kNonAdmin,
  };

  bool operator==(const Author&) const = default;

  Kind kind = Kind::kUnrecorded;
  std::string_view token{};  // The token's name. Empty if there was no token.
};
BOOST_DESCRIBE_STRUCT(Author, (), (kind, token))

inline constexpr Author kNoToken = {Author::Kind::kAdmin};

// The setting that a leg would have exceeded.
enum class Limit : uint8_t { kNone, kMaxDebit, kWindowAmount, kWindowCount, kGrants, kSize };

// Why a leg was refused.
struct Cause {
  bool operator==(const Cause&) const = default;

  std::string_view account{};  // By name, because an unknown account has no id.
  Limit limit = Limit::kNone;
  std::optional<Amount> available{};
};
BOOST_DESCRIBE_STRUCT(Cause, (), (account, limit, available))

// An atomic group is recorded as an entry of its own, and then an entry for each step. All of them
// are in one block, so no copy of the history can end inside a group.
struct GroupOutcome {
  // A step that has no entry, because it was an `open` or `define_asset` of what existed.
  struct Replay {
    bool operator==(const Replay&) const = default;

    int64_t step = 0;
    Seq seq = 0;
    Time time{};
  };

  bool operator==(const GroupOutcome&) const = default;

  int64_t entries = 0;  // How many follow.
  std::vector<Replay> replays{};
  std::optional<int64_t> refused_step{};
};
BOOST_DESCRIBE_STRUCT(GroupOutcome::Replay, (), (step, seq, time))
BOOST_DESCRIBE_STRUCT(GroupOutcome, (), (entries, replays, refused_step))

struct GroupPlace {
  bool operator==(const GroupPlace&) const = default;

  Seq back = 0;       // How far back the group's own entry is.
  bool kept = false;  // The group's key is kept for good, and its replay needs this entry.
};
BOOST_DESCRIBE_STRUCT(GroupPlace, (), (back, kept))

// Chains the refused commands of an account, as Posting::back does those that changed it.
struct RefusalLink {
  bool operator==(const RefusalLink&) const = default;

  AccountId account = 0;
  Seq back = 0;  // How far back the account's previous refusal is. Its first points to seq 0.
};
BOOST_DESCRIBE_STRUCT(RefusalLink, (), (account, back))

struct Entry {
  Op op() const { return OpOf(command); }
  Effect effect() const { return TraitsOf(op()).effect; }
  bool ok() const { return status == Status::kOk; }
  Posting& posting(Party party) { return postings[static_cast<size_t>(party - 1)]; }
  const Posting& posting(Party party) const { return postings[static_cast<size_t>(party - 1)]; }

  // False if the moves only reserve or free.
  bool moves_money() const { return MovesMoney(op()); }

  // By how much the entry changed the balance of one of its accounts.
  Amount ChangeOf(Party party) const {
    const Amount lapsed = party != kOutsideParty ? posting(party).lapsed : 0;
    if (!moves_money()) return -lapsed;
    absl::int128 sum = 0;  // Legs may add up past 64 bits on the way, but never in the end.
    for (const Move& move : moves)
      sum += move.to == party ? move.amount : move.from == party ? -move.amount : 0;
    return static_cast<Amount>(sum - lapsed);
  }

  // Calls `visit` with each Move of money, as sums count it. A refund's runs the way of its
  // original, and has a negative amount.
  template <class Visit>
  void ForEachNetMove(const Visit& visit) const {
    if (!moves_money()) return;
    const bool refunds = effect() == Effect::kRefunds;
    for (const Move& move : moves) visit(refunds ? Move{move.to, move.from, -move.amount} : move);
  }

  // kOutsideParty if the entry doesn't name `account`.
  Party PartyOf(AccountId account) const {
    for (size_t i = 0; i < postings.size(); ++i) {
      if (postings[i].account == account) return static_cast<Party>(i + 1);
    }
    return kOutsideParty;
  }

  // The block stores these three, for several entries at once.
  Seq seq = 0;
  Time time{};
  Author author;

  std::string_view command;    // In binary. Views the request or block that it came from,
  std::vector<char> unpacked;  // or this.

  Status status = Status::kOk;
  List<Move> moves;        // Empty in a refusal.
  List<Posting> postings;  // Empty in a refusal, and in an `open`.
  std::optional<int64_t> leg;

  // The hold or grant that this changes, or the entry that this refunds.
  Seq original = 0;
  // Refunds are sequels 1, 2, ... of their original. An expiry or a release is sequel 1 of its
  // hold, and a late capture sequel 2. The key index finds an entry's sequels, so nothing is kept
  // in memory for closed holds and refunds.
  int64_t sequel = 0;
  List<Amount> refunded;  // In a refund: what each leg has returned so far, this one included.

  std::optional<Cause> cause;    // Set with `leg`, unless the entry is of format 1.
  std::optional<Rewind> rewind;  // In a `set_clock` that took the ledger's time back.

  List<GrantChange> grants;
  List<Draw> draws;  // In order of leg. Only what can be refunded or freed has them.
  std::optional<Reservation> reservation;  // If it changed a hold that stays open.
  std::string inherited_tags;              // From its original and its group.
  std::optional<GroupOutcome> group;       // In an atomic group's own entry.
  std::optional<GroupPlace> in_group;      // In those of its steps.
  // In a refusal, unless it is of format 1: each account that it named, in order of id.
  List<RefusalLink> refused;
};
BOOST_DESCRIBE_STRUCT(Entry, (),
                      (status, moves, postings, leg, original, sequel, refunded, cause, rewind,
                       grants, draws, reservation, inherited_tags, group, in_group, refused))

inline bool IsLateCapture(const Entry& entry) {
  return entry.effect() == Effect::kCapturesHold && entry.sequel != 0;
}

// The command of an entry that is known to hold a T. It views the entry's bytes.
template <class T>
T CommandOf(const Entry& entry) {
  T command;
  INVARIANT(entry.op() == kOp<T> && DecodeCommand(entry.command, command));
  return command;
}

// An entry's own tags and those that it inherits, packed.
std::string TagsOf(const Entry& entry);

// The entry's draws, each with its grant.
std::vector<Piece> PiecesOf(const Entry& entry);

// Appends `entry` as a record: its command, then its struct.
void AppendEntry(std::string& out, const Entry& entry);

// An entry as its block holds it.
struct EncodedEntry {
  // False if the record is malformed. `entry` views the same bytes as this does.
  bool Decode(Entry& entry) const;

  Seq seq = 0;
  Time time{};
  Author author{};
  std::string_view record{};  // The inside of what AppendEntry wrote.
};

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_ENTRY_H_
