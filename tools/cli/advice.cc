#include "tools/cli/advice.h"

#include <fmt/core.h>

#include <optional>
#include <variant>

#include "absl/strings/str_replace.h"
#include "engine/format/schema.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

// No index leads from a hold to its capture, so the search reads the payer's statement. These
// bound that search on a busy account.
constexpr int64_t kLinesPerPage = 2000;
constexpr int kPagesSearched = 10;

// Returns the key of the hold's last capture before `until`, if the search reaches it.
std::optional<std::string> FindCapture(Ledger& ledger, const Hold& hold, Time placed,
                                       std::optional<Time> until) {
  Statement query{
      .account = hold.legs[0].from, .limit = kLinesPerPage, .since = placed, .until = until};
  for (int page = 0; page < kPagesSearched; ++page) {
    const Reply statement = ledger.Run(query);
    Batch lookups;
    for (const StatementLine& line : statement.lines) {
      if (line.op == OpName(kOp<Capture>)) lookups.Add(Lookup{line.key});
    }
    const Replies replies = ledger.Run(std::move(lookups));
    for (const Reply& found : replies) {
      const std::optional<Command> command = found.command.Decode();
      const Capture* capture = command ? std::get_if<Capture>(&*command) : nullptr;
      if (capture != nullptr && std::string(capture->hold) == std::string(hold.key) &&
          found.reply && found.reply->ok()) {
        return std::string(capture->key);
      }
    }
    if (!statement.next) break;
    query.before_seq = statement.next;
  }
  return std::nullopt;
}

// Explains a refund that names a hold, a group or an entry that has left the node. Returns "" if it
// names anything else.
std::string AdviceOnRefund(Ledger& ledger, const Refund& refund) {
  const Reply found = ledger.Run(Lookup{refund.of});
  const std::optional<Command> original = found.command.Decode();
  if (!original || !found.reply || !found.reply->ok()) return "";
  const std::string key = Inert(refund.of);
  if (std::holds_alternative<Atomic>(*original)) {
    return fmt::format(
        "\"{}\" is an atomic group: refund one of its commands, by that command's own key. One "
        "without a key can only be undone by a new transfer.\n",
        key);
  }
  const Hold* hold = std::get_if<Hold>(&*original);
  if (found.remaining.empty() &&
      TraitsOf(static_cast<Op>(original->index())).effect == Effect::kMovesMoney) {
    return fmt::format(
        "\"{}\" is older than the ledger's history_ms, so it has left the node and can't be "
        "refunded. Undo it with a new transfer.\n",
        key);
  }
  if (hold == nullptr) return "";
  // Most holds are captured before their first deadline, but an adjusted or a late one isn't.
  const Time placed = found.reply->time;
  std::optional<std::string> capture =
      FindCapture(ledger, *hold, placed, placed + std::chrono::milliseconds(hold->ttl_ms + 1));
  if (!capture) capture = FindCapture(ledger, *hold, placed, std::nullopt);
  if (found.state == "open") {
    return fmt::format(
        "\"{}\" is a hold that is still open: release it{}.\n", key,
        capture ? fmt::format(", or refund a capture of it, such as \"{}\"", Inert(*capture)) : "");
  }
  if (capture) {
    return fmt::format("\"{0}\" is a hold, and \"{1}\" captured it: refund \"{1}\".\n", key,
                       Inert(*capture));
  }
  return fmt::format(
      "\"{}\" is a closed hold. If it was captured, the statement of \"{}\" shows the capture's "
      "key. If it was released or has expired, there is nothing to refund.\n",
      key, Inert(std::string(hold->legs[0].from)));
}

// What to do after a recorded refusal. Some can't be cured by sending the same command again.
std::string_view NextStep(const Reply& reply) {
  if (reply.limit == "grants") {
    return "The account has too many grants. Wait until some are spent or expire, and use a new "
           "key.";
  }
  if (reply.limit == "size") return "Split it into smaller commands, each under a new key.";
  switch (reply.status) {
    case Status::kHoldExpired:
      return "No key can reopen the hold, and its money is free again. To charge all the same, "
             "capture it with --allow-late under a new key.";
    case Status::kKeyUsed:
      return "Look up that step's key: its work may be done already. If not, give both the step "
             "and the group new keys.";
    case Status::kGrantExpired:
      return "Give a deadline after the ledger's present time, and use a new key.";
    case Status::kAccountExists:
      return "An account's asset never changes. Correct that step, and use a new key.";
    case Status::kAssetDefined:
      return "`hotledger asset` shows the scale. Correct that step, and use a new key.";
    case Status::kHoldClosed:
      return "No key can reopen the hold. The payer's statement shows how it ended.";
    case Status::kUnknownHold:
      return "Look up the hold's key, to see whether it is mistyped or the hold was refused.";
    case Status::kNotRefundable:
      return "Look up the key that you meant to refund, to see what it recorded. Under a "
             "retention, "
             "a payment that is older than history_ms can't be refunded.";
    case Status::kRefundExceeds:
      return "To refund what remains, if any does, leave out --amounts and use a new key.";
    case Status::kAssetMismatch:
      return "An account's asset never changes, so each leg needs two accounts of one asset.";
    case Status::kLegMismatch:
    case Status::kCaptureExceeds:
      return "Correct the command, and send it under a new key.";
    case Status::kVersionConflict:
      return "Read the account again, and send the command with its version under a new key.";
    default:
      return "To try again, send the command under a new key.";
  }
}

}  // namespace

std::string AdviceAfter(Ledger& ledger, const Command& command, const Reply& reply) {
  if (reply.ok() || reply.seq == 0) return "";  // Only a recorded refusal has a seq.
  const Refund* refund = std::get_if<Refund>(&command);
  if (refund != nullptr && reply.status == Status::kRefundExceeds && refund->amounts.empty()) {
    return "Nothing is left to refund: it has all been refunded or, if it is a grant, has "
           "lapsed.\n";
  }
  if (refund != nullptr && reply.status == Status::kNotRefundable) {
    const std::string advice = AdviceOnRefund(ledger, *refund);
    if (!advice.empty())
      return advice + "This key is used up, so any next command needs a new one.\n";
  }
  std::string advice = fmt::format("This key will always get this refusal. {}\n", NextStep(reply));
  if (!reply.step) return advice;
  // The steps of a group are typed as JSON.
  return "Nothing in the group took effect. " +
         absl::StrReplaceAll(advice,
                             {{"--allow-late", "\"allow_late\""}, {"--amounts", "\"amounts\""}});
}

}  // namespace hotledger
