// What a ledger answers. A reply owns its text.

#ifndef HOTLEDGER_REPLY_H_
#define HOTLEDGER_REPLY_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/numeric/int128.h"
#include "hotledger/commands.h"

namespace hotledger {

// The values are codes on the wire and on disk, so add new ones at the end. Their order means
// nothing else.
enum class Status : uint8_t {
  kOk,

  // Refusals of a write that are recorded under its key. A new attempt needs a new key.
  kCancelled,
  kUnknownHold,
  kHoldClosed,
  kHoldExpired,
  kNotRefundable,
  kLegMismatch,
  kCaptureExceeds,
  kRefundExceeds,
  kUnknownAccount,
  kVersionConflict,
  kAssetMismatch,
  kFrozen,
  kLimitExceeded,
  kInsufficientFunds,
  kOverflow,

  // Refusals that record nothing.
  kInvalid,
  kKeyConflict,
  kAccountExists,
  kNotFound,

  // The command may or may not have taken effect. Send it again, under the same key.
  kOutcomeUnknown,

  // This attempt did nothing. The same key may be sent again.
  kUnauthorized,
  kUnreachable,
  kOverloaded,
  kRateLimited,
  kNotLeader,

  kAdopted,      // Recorded, like kCancelled: the work was done before this ledger.
  kTooLate,      // Not recorded: `happened_at` is so old that the key may have been forgotten.
  kHistoryGone,  // The read needs entries that were discarded.

  kKeyUsed,       // Recorded: a key inside an atomic group was already used.
  kGrantExpired,  // Recorded: the grant's deadline is not after now.
  kAssetDefined,  // Not recorded: the asset already has another scale.
};

// The name that JSON uses, such as "insufficient_funds".
std::string_view StatusName(Status status);

struct Settings {
  Amount overdraft = 0;
  Frozen frozen = Frozen::kNone;
  Amount max_debit = kNoLimit;
  Amount window_amount = kNoLimit;
  int64_t window_count = kNoLimit;
  int64_t window_ms = 86'400'000;
  int64_t window_offset_ms = 0;
  Window window = Window::kNone;  // If it is set, the two above don't apply, and the next two do.
  std::string window_zone{};      // Empty for UTC.
  std::optional<int64_t> window_day{};
  std::optional<Amount> alert_below{};
};

struct OpenGrant {
  std::string key{};
  Amount remaining = 0;  // Includes `held`.
  Amount held = 0;
  int64_t priority = 0;
  std::optional<Time> expires_at{};
  std::optional<Seq> seq{};  // That of its credit. Given with `all_grants`.
};

struct OwnedTag {
  std::string name{};
  std::string value{};
};

struct AccountState {
  std::string account{};
  Amount balance = 0;
  Amount available = 0;  // balance - held + overdraft
  int64_t version = 0;
  std::string asset{};                 // Reads only.
  std::optional<Amount> held{};        // Reads only.
  std::optional<Settings> settings{};  // Reads of the present only.

  // Given by `Balance` for the present, while the account has a window limit.
  std::optional<Amount> window_spent{};
  std::optional<int64_t> window_commands{};
  std::optional<Time> window_ends{};

  std::optional<Amount>
      lapsed{};      // What this write returned to expired grants, and so to @outside.
  bool low = false;  // This write took `available` below `alert_below`.
  std::vector<OpenGrant> grants{};  // From `Balance` for the present: the first 100 to be spent.
  std::optional<int64_t> scale{};   // Reads only, if the asset has one.
};

struct StatementLine {
  Seq seq = 0;
  Time time{};
  std::string op{};
  std::string
      key{};  // For an expiry, that of its hold or grant. For a step without one, its group's.
  Amount change = 0;
  Amount balance = 0;
  int64_t version = 0;
  std::string memo{};
  std::string by{};  // The name of the token that wrote the entry, if one did.
  std::optional<Time> happened_at{};
  std::vector<OwnedTag> tags{};
  std::optional<Amount> lapsed{};  // It is already part of `change`.
  std::optional<Seq> group{};      // The atomic group that this is a step of.
  Amount held_change = 0;
  std::vector<std::string> counterparties{};  // The other ends of the account's legs.

  // These are set for a refused command, which changed nothing. The last three are as in Reply.
  std::optional<Status> status{};
  std::string account{};
  std::string limit{};
  std::optional<Amount> available{};
};

// Either sum is negative if a period has more refunds than payments.
struct SumGroup {
  std::string group{};
  absl::int128 in = 0;
  absl::int128 out = 0;
};

struct HeldLeg {
  std::string from{};
  std::string to{};
  Amount amount = 0;
};

struct OpenHold {
  Seq seq = 0;
  Time time{};
  std::string key{};
  Time deadline{};
  std::vector<HeldLeg> legs{};
  std::string memo{};
};

struct AssetTotals {
  std::string asset{};
  absl::int128 balance = 0;
  absl::int128 entered = 0;
  absl::int128 left = 0;
  std::optional<int64_t> scale{};
  // A prefix or the token's scope leaves some accounts out. `balance` is the sum of the others, and
  // `entered` and `left` are not given.
  bool scoped = false;
};

// A command as the ledger recorded it.
struct RecordedCommand {
  // Empty if `bytes` hold no command. The result has its own copy of the text.
  std::optional<Command> Decode() const;

  std::string bytes{};
};

struct JournalPiece {
  int64_t format = 0;
  int64_t ledger = 0;                // Tells ledgers apart. A restore keeps it.
  int64_t history = 0;               // A restore changes it, as later seqs may be used again.
  Seq last_seq = 0;                  // The last seq of the whole journal, not of this piece.
  std::string blocks{};              // A record for each block.
  std::optional<Time> test_clock{};  // When the ledger started, if it has a test clock.
};

struct EntryPage {
  int64_t ledger = 0;  // These three are as in JournalPiece.
  int64_t history = 0;
  Seq last_seq = 0;
  Time previous_time{};  // The time of the entry before the page, if there is one.
  int64_t count = 0;
  std::string entries{};  // A record for each entry.
  // Set for `ReadFeed`, or if the token may not see everything. `count` then includes the entries
  // that were left out, and this is the time of the last one that it counts.
  std::optional<Time> end_time{};
};

// Which list of a reply is the answer to a read, even when it is empty.
enum class Listed : uint8_t { kNothing, kAccounts, kLines, kHolds, kAssets, kGroups };

struct Reply {
  bool ok() const { return status == Status::kOk; }

  Status status = Status::kOk;
  bool replayed = false;  // The key was known, and this is its first reply again.
  Seq seq = 0;            // With `time`, set if the command is in the history.
  Time time{};
  std::vector<Amount> amounts{};         // What each leg moved, reserved or freed.
  std::vector<AccountState> accounts{};  // Each account named, as the command left it.
  std::string message{};                 // Explains a refusal to people. Empty if ok.
  std::optional<int64_t> leg{};          // The leg whose check failed, from 0.
  std::shared_ptr<const Reply> first{};  // With kKeyConflict: the reply that the key first got.

  RecordedCommand command{};             // Answers `Lookup`.
  std::shared_ptr<const Reply> reply{};  // Answers `Lookup`.
  Listed listed = Listed::kNothing;
  std::vector<StatementLine> lines{};
  std::vector<OpenHold> holds{};
  std::vector<AssetTotals> assets{};
  std::optional<Seq> next{};                    // The next page's `before_seq`, if there is one.
  std::string next_account{};                   // The next page's `after`, if there is one.
  std::shared_ptr<const JournalPiece> piece{};  // Answers `Blocks`.

  int64_t retry_after_ms = 0;  // With kRateLimited or kOverloaded: how long to wait at least.
  std::string leader{};        // With kNotLeader: the leader's HOST:PORT, if there is one.
  std::string document{};      // The JSON that answers Batch::AddControl.

  std::shared_ptr<const EntryPage> page{};  // Answers `Entries` and `ReadFeed`.

  // These explain a refusal that has a `leg`.
  std::string account{};              // The account that failed the check.
  std::string limit{};                // With kLimitExceeded: the setting, such as "max_debit".
  std::optional<Amount> available{};  // With kInsufficientFunds: what it had available.

  std::string digest{};  // Answers `Digest`.

  std::vector<Reply> replies{};   // For an `Atomic` that succeeded: one for each command.
  std::optional<int64_t> step{};  // For one that was refused: the command, from 0.

  // These answer `Lookup`. A hold is "open", "captured", "released" or "expired".
  std::string state{};
  std::vector<Amount> remaining{};  // What each leg still reserves, or can still refund.

  // Answers the `Position` of a token with a scope, which may be unable to read an asset's scale.
  bool has_scales = false;

  std::vector<SumGroup> groups{};  // Answers `Sums`.
  bool more = false;               // Its `limit` left some groups out.
};

}  // namespace hotledger

#endif  // HOTLEDGER_REPLY_H_
