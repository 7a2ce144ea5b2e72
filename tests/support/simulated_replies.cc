#include "tests/support/simulated_replies.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/format/command_codec.h"
#include "engine/format/feed_schema.h"
#include "tests/support/json_text.h"

namespace hotledger {
namespace {

// The first part of `entry` that differs from the reference's record. Empty if none does.
std::string_view WrongPartOf(const FeedEntry& entry, const ReferenceLedger& model, Seq seq) {
  const reference::Record& record = model.At(seq);
  Reply expected = record.reply;
  expected.replies.clear();
  if (Comparable(entry.reply()) != Comparable(expected)) return "reply";
  if (kOps.at(entry.command.index()).name != record.op) return "op";
  if (entry.original != record.original) return "original";
  if (entry.group != record.group || entry.follows != model.EndOfGroup(seq) - seq) return "group";
  if (!std::ranges::equal(entry.tags.Unpack(), record.tags, [](const Tag& tag, const auto& other) {
        return tag == Tag{other.first, other.second};
      }))
    return "tags";
  if (!std::ranges::equal(entry.legs, record.legs, [](const Leg& leg, const HeldLeg& other) {
        return leg.from == other.from && leg.to == other.to;
      }))
    return "legs";
  if (!entry.legs.empty() && entry.moves_money() != record.MovesMoney()) return "kind of legs";
  for (const FeedAccount& account : entry.accounts) {
    if (account.held != record.after.at(std::string(account.account)).held) return "held";
  }
  return "";
}

}  // namespace

absl::Status WrongReply(const Command& command, const Reply& reply, const Reply& expected) {
  return absl::InternalError(fmt::format("{}\n  got      {}\n  expected {}", JsonOf(command),
                                         JsonOf(reply), JsonOf(expected)));
}

absl::Status CheckFeedPage(const ReferenceLedger& model, const Entries& query,
                           const EntryPage& page) {
  if (page.last_seq > model.last_seq() || model.EndOfGroup(page.last_seq) != page.last_seq)
    return absl::InternalError("the feed ends where the ledger never did");
  const Seq last = model.EndOfGroup(std::min(page.last_seq, query.from_seq + query.limit - 1));
  if (page.count != std::max<Seq>(last - query.from_seq + 1, 0))
    return absl::InternalError("a page of the feed has the wrong length");
  FeedEntry entry;
  Reader records(page.entries);
  for (Seq seq = query.from_seq; seq <= last; ++seq) {
    if (!DecodeFeedEntry(records.Record(), entry))
      return absl::InternalError("the feed is malformed");
    if (const std::string_view part = WrongPartOf(entry, model, seq); !part.empty()) {
      return absl::InternalError(
          fmt::format("the feed has the wrong {} for {}", part,
                      WrongReply(entry.command, entry.reply(), model.At(seq).reply).ToString()));
    }
  }
  return absl::OkStatus();
}

bool LacksDiscardedEntries(const ReferenceLedger& model, Seq base, const Command& read,
                           const Reply& reply, Reply expected) {
  if (reply.status != Status::kHistoryGone) {
    // A statement's page ends where they do.
    if (reply.lines.empty() || reply.lines.size() > expected.lines.size()) return false;
    if (reply.lines.size() < expected.lines.size() && expected.lines[reply.lines.size()].seq > base)
      return false;
    expected.lines.resize(reply.lines.size());
    expected.next = expected.lines.back().seq;
    return Comparable(reply) == Comparable(expected);
  }
  return std::visit(
      [&]<class T>(const T& query) {
        if constexpr (std::is_same_v<T, Sums>) {
          const auto is_old = [&](const std::optional<Time>& time) {
            return time && *time <= model.At(base).reply.time;
          };
          return is_old(query.since) || is_old(query.until) || (!query.since && !query.by.empty());
        }
        if constexpr (requires { query.at_seq; }) {
          if (query.at_seq) return *query.at_seq < base;
        }
        if constexpr (requires { query.at_time; })
          return query.at_time && *query.at_time < model.At(base).reply.time;
        if constexpr (requires { query.from_seq; }) return query.from_seq <= base;
        return std::holds_alternative<Statement>(read) &&
               (expected.lines.empty() || expected.lines.front().seq <= base);
      },
      read);
}

}  // namespace hotledger
