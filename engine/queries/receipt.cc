#include "engine/queries/receipt.h"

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
};
BOOST_DESCRIBE_STRUCT(AccountView, (), (account, balance, available, version))

struct SuccessView {
  using ViewOf = Reply;

  bool replayed = false;
  Seq seq = 0;
  Time time{};
  List<Amount> amounts{};
  List<AccountView> accounts{};
};
BOOST_DESCRIBE_STRUCT(SuccessView, (), (replayed, seq, time, amounts, accounts))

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
};
BOOST_DESCRIBE_STRUCT(RefusalView, (),
                      (status, replayed, seq, time, message, leg, account, limit, available))

std::string_view LimitName(Limit limit) {
  switch (limit) {
    case Limit::kMaxDebit:
      return "max_debit";
    case Limit::kWindowAmount:
      return "window_amount";
    case Limit::kWindowCount:
      return "window_count";
    case Limit::kNone:
      break;
  }
  return "";
}

// Fills in what a reply and an entry of the feed both say of a refusal.
template <class Out>
void ExplainRefusal(const Entry& entry, Out& out) {
  out.status = entry.status;
  out.leg = entry.leg;
  if (!entry.cause) return;
  out.account = entry.cause->account;
  out.limit = LimitName(entry.cause->limit);
  out.available = entry.cause->available;
}

[[gnu::flatten]] void AppendFeedEntry(std::string& out, const Entry& entry,
                                      const AccountTable& accounts) {
  FeedEntry named;
  named.seq = entry.seq;
  named.time = entry.time;
  ExplainRefusal(entry, named);
  named.original = entry.original;
  for (const Posting& posting : entry.postings) {
    named.accounts.emplace_back() = {accounts[posting.account].name(), posting.balance,
                                     posting.available(), posting.version, posting.held};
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
  SuccessView reply;
  reply.replayed = replayed;
  reply.seq = entry.seq;
  reply.time = entry.time;
  for (const Move& move : entry.moves) reply.amounts.push_back(move.amount);
  for (const Posting& posting : entry.postings) {
    reply.accounts.emplace_back() = {accounts[posting.account].name(), posting.balance,
                                     posting.available(), posting.version};
  }

  AppendRecord(out, reply);
}

Reply ReceiptOf(const Entry& entry, const AccountTable& accounts) {
  std::string record;
  AppendReceipt(record, entry, accounts);
  Reply reply;
  INVARIANT(DecodeReply(Reader(record).Record(), reply));
  return reply;
}

void AppendFeedEntries(std::string& out, std::span<const Entry> entries,
                       const AccountTable& accounts) {
  // Prefetch every account first, then every name, so that the cache misses overlap.
  for (const Entry& entry : entries) {
    for (const Posting& posting : entry.postings) StartFetching(&accounts[posting.account]);
  }
  for (const Entry& entry : entries) {
    for (const Posting& one : entry.postings) StartFetching(accounts[one.account].name().data());
  }
  for (const Entry& entry : entries) AppendFeedEntry(out, entry, accounts);
}

}  // namespace hotledger
