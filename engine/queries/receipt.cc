#include "engine/queries/receipt.h"

#include "engine/format/feed_schema.h"
#include "engine/format/reply_codec.h"

namespace hotledger {
namespace {

// The leading fields of AccountState and Reply, so the same bytes, but with no text to copy.
struct AccountView {
  std::string_view account;
  Amount balance = 0;
  Amount available = 0;
  int64_t version = 0;
};
BOOST_DESCRIBE_STRUCT(AccountView, (), (account, balance, available, version))

struct ReplyView {
  Status status = Status::kOk;
  bool replayed = false;
  Seq seq = 0;
  Time time{};
  List<Amount> amounts{};
  List<AccountView> accounts{};
  std::string_view message{};
  std::optional<int64_t> leg{};
};
BOOST_DESCRIBE_STRUCT(ReplyView, (), (status, replayed, seq, time, amounts, accounts, message, leg))

[[gnu::flatten]] void AppendFeedEntry(std::string& out, const Entry& entry,
                                      const AccountTable& accounts) {
  FeedEntry named;
  named.seq = entry.seq;
  named.time = entry.time;
  named.status = entry.status;
  named.leg = entry.leg;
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
  ReplyView reply;
  reply.status = entry.status;
  reply.replayed = replayed;
  reply.seq = entry.seq;
  reply.time = entry.time;
  for (const Move& move : entry.moves) reply.amounts.push_back(move.amount);
  for (const Posting& posting : entry.postings) {
    reply.accounts.emplace_back() = {accounts[posting.account].name(), posting.balance,
                                     posting.available(), posting.version};
  }
  if (!entry.ok()) {
    reply.message = StatusMessage(entry.status);
    reply.leg = entry.leg;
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
  // A name is two cache misses away, so all take each of them together.
  for (const Entry& entry : entries) {
    for (const Posting& posting : entry.postings) StartFetching(&accounts[posting.account]);
  }
  for (const Entry& entry : entries) {
    for (const Posting& one : entry.postings) StartFetching(accounts[one.account].name().data());
  }
  for (const Entry& entry : entries) AppendFeedEntry(out, entry, accounts);
}

}  // namespace hotledger
