#include "engine/queries/receipt.h"

#include <algorithm>
#include "engine/format/feed_schema.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

struct AccountView {
  using ViewOf = AccountState;

  std::string_view account;
  Amount balance = 0;
  Amount available = 0;
  int64_t version = 0;
  Amount lapsed = 0;
  bool low = false;
};
BOOST_DESCRIBE_STRUCT(AccountView, (), (account, balance, available, version, lapsed, low))

struct AmountOfMove {
  Amount operator()(const Move& move) const { return move.amount; }
};

struct ViewOfPosting {
  AccountView operator()(const Posting& posting) const {
    return {(*accounts)[posting.account].name(),
            posting.balance,
            posting.available(),
            posting.version,
            posting.lapsed,
            posting.low};
  }

  const AccountTable* accounts = nullptr;
};

struct SuccessView {
  using ViewOf = Reply;

  bool replayed = false;
  Seq seq = 0;
  Time time{};
  ListView<Move, AmountOfMove> amounts{};
  ListView<Posting, ViewOfPosting> accounts{};
};
BOOST_DESCRIBE_STRUCT(SuccessView, (), (replayed, seq, time, amounts, accounts))

struct GroupView {
  using ViewOf = Reply;

  bool replayed = false;
  Seq seq = 0;
  Time time{};
  List<SuccessView> replies{};
};
BOOST_DESCRIBE_STRUCT(GroupView, (), (replayed, seq, time, replies))

struct RefusalView {
  using ViewOf = Reply;

  Status status = Status::kOk;
  bool replayed = false;
  Seq seq = 0;
  Time time{};
  std::string_view message{};
  std::optional<int64_t> leg{};
  std::string_view account{};
  std::string_view limit{};
  std::optional<Amount> available{};
  std::optional<int64_t> step{};
};
BOOST_DESCRIBE_STRUCT(RefusalView, (),
                      (status, replayed, seq, time, message, leg, account, limit, available, step))

// Fills in what a reply and an entry of the feed both say of a refusal.
template <class Out>
void ExplainRefusal(const Entry& entry, Out& out) {
  out.status = entry.status;
  out.leg = entry.leg;
  if (entry.group) out.step = entry.group->refused_step;
  if (!entry.cause) return;
  out.account = entry.cause->account;
  out.limit = LimitName(entry.cause->limit);
  out.available = entry.cause->available;
}

SuccessView SuccessOf(const Entry& entry, const AccountTable& accounts, bool replayed) {
  return {replayed, entry.seq, entry.time, {entry.moves}, {entry.postings, {&accounts}}};
}

[[gnu::flatten]] void AppendFeedEntry(std::string& out, const Entry& entry, Seq group_end,
                                      const AccountTable& accounts, const PrefixSet* keys) {
  FeedEntry named;
  named.seq = entry.seq;
  named.time = entry.time;
  ExplainRefusal(entry, named);
  named.original = entry.original;
  named.by = entry.author.token;
  if (entry.in_group) named.group = entry.seq - entry.in_group->back;
  named.follows = std::max<Seq>(group_end - entry.seq, 0);
  // The reader has the command, and adds that one's own.
  named.tags = Tags::Packed(entry.inherited_tags);
  for (const Posting& posting : entry.postings) {
    named.accounts.emplace_back() = {accounts[posting.account].name(),
                                     posting.balance,
                                     posting.available(),
                                     posting.version,
                                     posting.held,
                                     posting.lapsed,
                                     posting.low};
  }
  for (const auto& [party, rank, funds] : entry.grants) {
    named.accounts[static_cast<size_t>(party - 1)].grants.push_back(
        {rank.seq, funds.remaining, funds.held, rank.priority, rank.deadline,
         keys == nullptr || keys->Has(funds.key()) ? funds.key() : ""});
  }
  const auto name = [&](Party party) {
    return party == kOutsideParty ? kOutside
                                  : named.accounts[static_cast<size_t>(party - 1)].account;
  };
  for (const Move& move : entry.moves) {
    named.legs.emplace_back() = {name(move.from), name(move.to), move.amount};
  }
  AppendRecord(out, entry.command, named);
}

}  // namespace

std::string_view LimitName(Limit limit) {
  switch (limit) {
    case Limit::kMaxDebit:
      return "max_debit";
    case Limit::kWindowAmount:
      return "window_amount";
    case Limit::kWindowCount:
      return "window_count";
    case Limit::kGrants:
      return "grants";
    case Limit::kSize:
      return "size";
    case Limit::kNone:
      break;
  }
  return "";
}

[[gnu::flatten]] void AppendReceipt(std::string& out, const Entry& entry,
                                    const AccountTable& accounts, bool replayed) {
  if (!entry.ok()) {
    RefusalView refusal{.replayed = replayed,
                        .seq = entry.seq,
                        .time = entry.time,
                        .message = StatusMessage(entry.status)};
    ExplainRefusal(entry, refusal);
    return AppendRecord(out, refusal);
  }
  AppendRecord(out, SuccessOf(entry, accounts, replayed));
}

[[gnu::flatten]] void AppendGroupReceipt(std::string& out, const Entry& entry,
                                         std::span<const Entry* const> steps,
                                         const AccountTable& accounts, bool replayed) {
  GroupView reply;
  reply.replayed = replayed;
  reply.seq = entry.seq;
  reply.time = entry.time;
  const std::vector<GroupOutcome::Replay>& replays = entry.group->replays;
  auto replay = replays.begin();
  for (auto step = steps.begin(); step != steps.end() || replay != replays.end();) {
    const bool is_replay = step == steps.end() ||
                           (replay != replays.end() && replay->step == std::ssize(reply.replies));
    SuccessView& inner = reply.replies.emplace_back();
    if (is_replay) {
      inner = {.replayed = true, .seq = replay->seq, .time = replay->time};
      ++replay;
    } else {
      inner = SuccessOf(**step++, accounts, /*replayed=*/false);
    }
  }
  AppendRecord(out, reply);
}

std::shared_ptr<Reply> ReplyIn(std::string_view record) {
  auto reply = std::make_shared<Reply>();
  INVARIANT(DecodeReply(Reader(record).Record(), *reply));
  return reply;
}

void AppendFeedEntries(std::string& out, std::span<const Entry> entries, Seq group_end,
                       const AccountTable& accounts, const PrefixSet* keys) {
  // Prefetch every account first, then every name, so that the cache misses overlap.
  for (const Entry& entry : entries) {
    for (const Posting& posting : entry.postings) StartFetching(&accounts[posting.account]);
  }
  for (const Entry& entry : entries) {
    for (const Posting& one : entry.postings) StartFetching(accounts[one.account].name().data());
  }
  for (const Entry& entry : entries) {
    if (entry.group) group_end = entry.seq + entry.group->entries;
    AppendFeedEntry(out, entry, group_end, accounts, keys);
  }
}

}  // namespace hotledger
