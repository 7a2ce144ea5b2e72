#include "engine/queries/statement.h"

#include <algorithm>

#include "engine/access/visibility.h"
#include "engine/format/tags.h"
#include "engine/queries/receipt.h"

namespace hotledger {
namespace {

// A page ends early once it has passed this many refusals that the token may not see.
constexpr int kMostHiddenRefusals = 1000;
// It also ends once its lines have this many counterparties, which bounds its size.
constexpr size_t kPageCounterparties = 30'000;

// Makes the lines of one statement, each from the entry that `past` has just read.
class LineMaker {
 public:
  LineMaker(const PinnedRead& read, PastReader& past)
      : read_(read), past_(past), name_(past.accounts()[read.account].name()) {}

  // A token sees a refusal only if it may see all of it, or if this account caused it.
  bool Shows(const Entry& entry) const {
    return entry.ok() || read_.filter == nullptr ||
           (entry.cause && entry.cause->account == name_) ||
           SeesEntry(*read_.filter, entry, past_.accounts());
  }

  // `change_before` is the last entry before this one that changed the account.
  absl::Status Make(Time time, Seq change_before, StatementLine& line) {
    const Entry& entry = past_.entry();
    RETURN_IF_ERROR(Label(entry, time, line));
    entry.ok() ? DescribeChange(entry, line) : DescribeRefusal(entry, line);
    if (read_.filter != nullptr) {
      ASSIGN_OR_RETURN(const bool whole, past_.SeesWhole(*read_.filter, entry));
      if (!whole) CutDownLine(*read_.filter, entry, past_.accounts(), line);
    }
    // An entry holds only what its accounts became, so the rest comes from the one before.
    if (!entry.ok()) {
      RETURN_IF_ERROR(ReadStateBefore(line.seq, change_before));
      line.balance = before_.balance;
      line.version = before_.version;
    } else if (MayChangeHeld(entry)) {
      const Amount held = entry.posting(entry.PartyOf(read_.account)).held;
      RETURN_IF_ERROR(ReadStateBefore(line.seq, change_before));
      line.held_change = held - before_.held.value_or(0);
    }
    return absl::OkStatus();
  }

 private:
  static bool MayChangeHeld(const Entry& entry) {
    const LegEffect legs = LegEffectOf(entry.op());
    return legs == LegEffect::kReserved || legs == LegEffect::kFreed ||
           entry.effect() == Effect::kCapturesHold;
  }

  absl::Status ReadStateBefore(Seq seq, Seq change_before) {
    if (std::exchange(before_seq_, change_before) == change_before) return absl::OkStatus();
    return past_.ReadState(read_.account, change_before, seq - 1, before_);
  }

  absl::Status Label(const Entry& entry, Time time, StatementLine& line) {
    const CommandLabels labels = LabelsOf(entry.command);
    line.seq = entry.seq;
    line.time = time;
    line.op = OpName(entry.op());
    line.key = labels.key;
    line.memo = labels.memo;
    line.by = entry.author.token;
    line.happened_at = labels.happened_at;
    if (!labels.tags.empty() || !entry.inherited_tags.empty())
      line.tags = CopyOfTags(TagsOf(entry));
    if (!entry.in_group) return absl::OkStatus();

    ASSIGN_OR_RETURN(const Entry* group, past_.ReadGroup(read_.account));
    const CommandLabels inherited = LabelsOf(group->command);
    line.group = group->seq;
    if (line.key.empty()) line.key = inherited.key;
    if (line.memo.empty()) line.memo = inherited.memo;
    if (!line.happened_at) line.happened_at = inherited.happened_at;
    return absl::OkStatus();
  }

  void DescribeChange(const Entry& entry, StatementLine& line) const {
    const Party party = entry.PartyOf(read_.account);
    const Posting& posting = entry.posting(party);
    line.change = entry.ChangeOf(party);
    line.balance = posting.balance;
    line.version = posting.version;
    if (posting.lapsed != 0) line.lapsed = posting.lapsed;
    for (const auto& [from, to, amount] : entry.moves) {
      if ((from != party && to != party) || (amount == 0 && entry.moves_money())) continue;
      const Party other = from == party ? to : from;
      AddCounterparty(
          other == kOutsideParty ? kOutside : past_.accounts()[entry.posting(other).account].name(),
          line);
    }
  }

  void DescribeRefusal(const Entry& entry, StatementLine& line) const {
    line.status = entry.status;
    if (entry.cause) {
      line.account = entry.cause->account;
      line.limit = LimitName(entry.cause->limit);
      line.available = entry.cause->available;
    }
    VisitCommand(entry.command, [&]<class T>(const T& command) {
      if constexpr (OneOf<T, Credit, Deduct>) {
        AddCounterparty(kOutside, line);
      } else if constexpr (requires { command.legs; }) {
        for (const Leg& leg : command.legs) {
          if (leg.from == name_ || leg.to == name_)
            AddCounterparty(leg.from == name_ ? leg.to : leg.from, line);
        }
      }
    });
  }

  void AddCounterparty(std::string_view name, StatementLine& line) const {
    if (read_.filter != nullptr && !read_.filter->SeesAccount(name)) name = kOutside;
    std::vector<std::string>& names = line.counterparties;
    if (std::find(names.begin(), names.end(), name) == names.end()) names.emplace_back(name);
  }

  const PinnedRead& read_;
  PastReader& past_;
  const std::string_view name_;
  Seq before_seq_ = 0;  // The entry after which the account was as `before_` has it.
  AccountState before_;
};

}  // namespace

absl::StatusOr<Reply> ReadStatement(const Statement& query, const PinnedRead& read,
                                    PastReader& past) {
  Seq seq = std::min(read.seq, query.before_seq.value_or(read.seq + 1) - 1);
  if (query.until && *query.until > Time::min()) {
    ASSIGN_OR_RETURN(seq, past.cursor().SeqAt(*query.until - Time::duration(1),
                                              std::max<Seq>(seq, 0), *read.rewinds));
  }
  Reply reply{.listed = Listed::kLines};
  const Seq opened = past.accounts()[read.account].opened_seq();
  if (seq < opened || query.until == Time::min()) return reply;

  // The page merges the account's two chains, and these are the next entries of each.
  ASSIGN_OR_RETURN(Seq change, past.Seek(read.account, read.account_seq, seq));
  ASSIGN_OR_RETURN(Seq refusal, past.Seek(read.account, query.refusals ? read.refusal_seq : 0, seq,
                                          Trail::kRefusals));
  const bool ends_on_node = query.since && past.IsBaseBefore(*query.since, *read.rewinds);
  const Seq floor = std::max(opened, ends_on_node ? past.base_seq() : 0);
  reply.lines.reserve(static_cast<size_t>(std::min(query.limit, read.latest.version)));
  LineMaker maker(read, past);
  size_t counterparties = 0;
  for (int hidden = 0; std::max(change, refusal) > floor;) {
    const Trail trail = refusal > change ? Trail::kRefusals : Trail::kChanges;
    Seq& next = trail == Trail::kRefusals ? refusal : change;
    const bool full = std::ssize(reply.lines) == query.limit || hidden == kMostHiddenRefusals ||
                      counterparties >= kPageCounterparties;
    // The page that reaches discarded entries ends there, and the next one says that they are gone.
    const absl::StatusOr<Seq> previous =
        full && !query.since ? 0 : past.Read(read.account, next, trail);
    if (!previous.ok() && (reply.lines.empty() || !IsHistoryGone(previous.status())))
      return previous.status();
    const Time time = CorrectedTime(*read.rewinds, past.entry().seq, past.entry().time);
    if (previous.ok() && time < query.since) break;
    if (full || !previous.ok()) {
      reply.next = seq;
      break;
    }
    seq = std::exchange(next, *previous);
    if (maker.Shows(past.entry())) {
      RETURN_IF_ERROR(maker.Make(time, change, reply.lines.emplace_back()));
      counterparties += reply.lines.back().counterparties.size();
    } else {
      ++hidden;
    }
  }
  return reply;
}

}  // namespace hotledger
