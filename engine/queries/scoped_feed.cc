#include "engine/queries/scoped_feed.h"

#include "engine/format/feed_schema.h"
#include "engine/queries/receipt.h"

namespace hotledger {
namespace {

// Appends what is left of an entry that is cut down, or that has lost its group.
void AppendPartOf(std::string& out, const Entry& entry, const Scope& scope,
                  const AccountTable& accounts) {
  std::string record;
  AppendFeedEntries(record, {&entry, 1}, /*group_end=*/0, accounts, &scope.keys());
  FeedEntry shown;
  INVARIANT(DecodeFeedEntry(Reader(record).Record(), shown));
  if (!SeesEntry(scope, entry, accounts) && !CutDownFeedEntry(scope, shown)) return;
  shown.group = 0;
  shown.tags = {};  // Those that it inherits. Its own are in its command.
  AppendRecord(out,
               std::visit([](const auto& fields) { return EncodeCommand(fields); }, shown.command),
               shown);
}

}  // namespace

void AppendScopedFeedEntries(std::string& out, std::span<const Entry> entries, const Scope& scope,
                             const AccountTable& accounts) {
  while (!entries.empty()) {
    const Entry& first = entries.front();
    const auto together =
        entries.first(1 + static_cast<size_t>(first.group ? first.group->entries : 0));
    entries = entries.subspan(together.size());
    if (!first.in_group && SeesGroup(scope, together, accounts)) {
      AppendFeedEntries(out, together, /*group_end=*/0, accounts, &scope.keys());
      continue;
    }
    for (const Entry& entry : together) {
      const auto seen = [&](const Posting& posting) {
        return scope.SeesAccount(accounts[posting.account].name());
      };
      // Most of what is left out names none of the token's accounts, and needs no closer look.
      if (entry.op() == kOp<Open> ||
          std::any_of(entry.postings.begin(), entry.postings.end(), seen))
        AppendPartOf(out, entry, scope, accounts);
    }
  }
}

}  // namespace hotledger
