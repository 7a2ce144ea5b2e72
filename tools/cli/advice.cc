#include "tools/cli/advice.h"

#include <fmt/core.h>

#include <optional>
#include <variant>

#include "engine/format/schema.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

// No index leads from a hold to its capture, so the search reads the payer's statement. These
// bound that search on a busy account.
constexpr int64_t kLinesPerPage = 2000;
constexpr int kPagesSearched = 10;

// Returns the key of the capture that settled the hold, if the search reaches it.
std::optional<std::string> FindCapture(Ledger& ledger, const Hold& hold, Time placed) {
  Statement query{.account = hold.legs[0].from,
                  .limit = kLinesPerPage,
                  .since = placed,
                  .until = placed + std::chrono::milliseconds(hold.ttl_ms + 1)};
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

// Explains a refund that names a hold. Returns "" if it names anything else.
std::string AdviceOnRefundOfHold(Ledger& ledger, const Refund& refund) {
  const Reply found = ledger.Run(Lookup{refund.of});
  const std::optional<Command> original = found.command.Decode();
  const Hold* hold = original ? std::get_if<Hold>(&*original) : nullptr;
  if (hold == nullptr || !found.reply || !found.reply->ok()) return "";
  const std::string key = Inert(std::string(hold->key));
  const Reply open = ledger.Run(
      Holds{.account = hold->legs[0].from, .limit = 1, .before_seq = found.reply->seq + 1});
  if (!open.holds.empty() && open.holds.front().seq == found.reply->seq) {
    return fmt::format("\"{}\" is a hold that is still open, so no money has moved: release it.\n",
                       key);
  }
  if (const std::optional<std::string> capture = FindCapture(ledger, *hold, found.reply->time)) {
    return fmt::format("\"{0}\" is a hold, and \"{1}\" captured it: refund \"{1}\".\n", key,
                       Inert(*capture));
  }
  return fmt::format(
      "\"{}\" is a closed hold. If it was captured, the statement of \"{}\" shows the capture's "
      "key. If it was released or has expired, there is nothing to refund.\n",
      key, Inert(std::string(hold->legs[0].from)));
}

// What to do after a recorded refusal. Some can't be cured by sending the same command again.
std::string_view NextStep(Status status) {
  switch (status) {
    case Status::kHoldExpired:
      return "No key can reopen the hold, and its money is free again. To charge, send a transfer.";
    case Status::kHoldClosed:
      return "No key can reopen the hold. The payer's statement shows how it ended.";
    case Status::kUnknownHold:
      return "Look up the hold's key, to see whether it is mistyped or the hold was refused.";
    case Status::kNotRefundable:
      return "Look up the key that you meant to refund, to see what it recorded.";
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
  if (FateOf(reply.status) != Fate::kRecorded || reply.seq == 0) return "";
  const Refund* refund = std::get_if<Refund>(&command);
  if (refund != nullptr && reply.status == Status::kNotRefundable) {
    const std::string advice = AdviceOnRefundOfHold(ledger, *refund);
    if (!advice.empty())
      return advice + "This key is used up, so any next command needs a new one.\n";
  }
  return fmt::format("This key will always get this refusal. {}\n", NextStep(reply.status));
}

}  // namespace hotledger
