#include "engine/queries/sums.h"

#include <algorithm>
#include <deque>

#include "engine/access/visibility.h"
#include "engine/format/calendar.h"

namespace hotledger {
namespace {

SumGroup SumsBetween(const Anchor& first, const Anchor& last, std::string group = "") {
  const absl::int128 in = last.inflow - first.inflow;
  return {std::move(group), in, in - (last.balance - first.balance)};
}

// The entries of one account in one period. Days and Scan fail with kCancelled if they must stop.
class AccountPeriod {
 public:
  using VisitChange = absl::FunctionRef<absl::Status(const Entry& entry, Party party)>;

  AccountPeriod(const PinnedRead& read, PastReader& past, absl::FunctionRef<bool()> must_stop)
      : read_(read),
        past_(past),
        must_stop_(must_stop),
        start_(past.accounts()[read.account].opened_seq()) {}

  // Call this first.
  absl::Status Find(const Sums& query) {
    if (query.since && query.until && *query.since >= *query.until) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Seq end, query.until ? SeqBefore(*query.until, read_.seq) : read_.seq);
    if (query.since) {
      ASSIGN_OR_RETURN(start_, SeqBefore(*query.since, end));
    }
    ASSIGN_OR_RETURN(last_, past_.SeekTotals(read_.latest, end));
    ASSIGN_OR_RETURN(first_, past_.SeekTotals(last_, start_));
    return absl::OkStatus();
  }

  SumGroup Whole() const { return SumsBetween(first_, last_); }

  // Fails unless all of the entries can be read. Call it before Days or Scan.
  absl::Status Reach() {
    const Seq base = past_.base_seq();
    if (start_ >= base || last_.version == first_.version) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Anchor at_base, past_.SeekTotals(last_, base));
    if (at_base.version == first_.version) start_ = base;
    return past_.Reach(start_);
  }

  // The first `count` days whose sums are not both 0.
  absl::StatusOr<std::vector<SumGroup>> Days(const absl::TimeZone& zone, size_t count) {
    constexpr int64_t kEntriesForADay = 100;
    std::deque<SumGroup> days;
    for (Anchor end = last_; end.version > first_.version;) {
      RETURN_IF_ERROR(CountWork(kEntriesForADay));
      ASSIGN_OR_RETURN(Anchor start, past_.StepBack(end));
      const Time time = TimeOfEntry();
      const absl::CivilDay day =
          absl::ToCivilDay(absl::FromUnixMicros(time.time_since_epoch().count()), zone);
      ASSIGN_OR_RETURN(start, TotalsBefore(StartOf(day, zone), start));
      SumGroup sums = SumsBetween(start, end, absl::FormatCivilTime(day));
      if (sums.in != 0 || sums.out != 0) days.push_front(std::move(sums));
      if (days.size() > count) days.pop_back();
      end = start;
    }
    return std::vector(days.begin(), days.end());
  }

  // Visits the entries in any order.
  absl::Status Scan(VisitChange visit) {
    // Following an account's chain to another block costs as much as reading this many in order.
    constexpr int64_t kEntriesWorthAStep = 48;
    if (last_.version == first_.version) return absl::OkStatus();
    return last_.seq - start_ <= kEntriesWorthAStep * (last_.version - first_.version)
               ? ScanJournal(visit)
               : WalkChain(visit);
  }

 private:
  absl::Status CountWork(int64_t entries) {
    constexpr int64_t kEntriesBetweenChecks = 1 << 14;
    if ((work_ += entries) < kEntriesBetweenChecks) return absl::OkStatus();
    work_ = 0;
    return must_stop_() ? absl::CancelledError() : absl::OkStatus();
  }

  Time TimeOfEntry() const {
    return CorrectedTime(*read_.rewinds, past_.entry().seq, past_.entry().time);
  }

  // The last entry before `time`, but one from `start_` to `last`.
  absl::StatusOr<Seq> SeqBefore(Time time, Seq last) {
    if (time == Time::min() ||
        (start_ >= past_.base_seq() && !past_.IsBaseBefore(time, *read_.rewinds)))
      return start_;
    ASSIGN_OR_RETURN(const Seq seq,
                     past_.cursor().SeqAt(time - Time::duration(1), last, *read_.rewinds));
    return std::max(seq, start_);
  }

  // Goes back from `anchor` to the last change before `time`, but not out of the period.
  absl::StatusOr<Anchor> TotalsBefore(Time time, Anchor anchor) {
    constexpr int kStepsWorthASearch = 8;
    for (int steps = 0; anchor.version > first_.version; ++steps) {
      if (steps == kStepsWorthASearch) {
        ASSIGN_OR_RETURN(const Seq seq, SeqBefore(time, anchor.seq));
        return seq == start_ ? first_ : past_.SeekTotals(anchor, seq);
      }
      ASSIGN_OR_RETURN(const Anchor earlier, past_.StepBack(anchor));
      if (TimeOfEntry() < time) break;
      anchor = earlier;
    }
    return anchor;
  }

  absl::Status ScanJournal(VisitChange visit) {
    // A scan keeps the store's files and buffers from being freed, so each is short.
    constexpr Seq kStretch = 1 << 18;
    for (Seq done = start_; done < last_.seq; done += kStretch) {
      const Seq last = std::min(done + kStretch, last_.seq);
      RETURN_IF_ERROR(CountWork(last - done));
      RETURN_IF_ERROR(past_.journal().Scan(done + 1, last, [&](const Entry& entry) {
        const Party party = entry.PartyOf(read_.account);
        return party != kOutsideParty ? visit(entry, party) : absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

  absl::Status WalkChain(VisitChange visit) {
    for (Seq seq = last_.seq; seq > first_.seq;) {
      RETURN_IF_ERROR(CountWork(1));
      ASSIGN_OR_RETURN(seq, past_.Read(read_.account, seq));
      RETURN_IF_ERROR(visit(past_.entry(), past_.entry().PartyOf(read_.account)));
    }
    return absl::OkStatus();
  }

  const PinnedRead& read_;
  PastReader& past_;
  const absl::FunctionRef<bool()> must_stop_;
  int64_t work_ = 0;
  Seq start_;     // The period's entries are after this one, which is not before the `open`.
  Anchor first_;  // The account's last change before the period,
  Anchor last_;   // and its last by the period's end.
};

// Calls `visit(other, in, out)` for each sum that `party` paid, was paid, or lost to a lapse.
template <class Visit>
void ForEachFlow(const Entry& entry, Party party, const Visit& visit) {
  entry.ForEachNetMove([&](const Move& move) {
    if (move.amount == 0) return;
    if (move.to == party) visit(move.from, move.amount, 0);
    if (move.from == party) visit(move.to, 0, move.amount);
  });
  if (const Amount lapsed = entry.posting(party).lapsed; lapsed != 0)
    visit(kOutsideParty, 0, lapsed);
}

// A counterparty's key is its id, which spares a fetch of its name for each entry.
void AddByCounterparty(const Entry& entry, Party party, const Scope* scope,
                       const AccountTable& accounts, GroupRanking& ranking) {
  ForEachFlow(entry, party, [&](Party other, Amount in, Amount out) {
    AccountId id = other != kOutsideParty ? entry.posting(other).account : kNoAccount;
    if (id != kNoAccount && scope != nullptr && !scope->SeesAccount(accounts[id].name()))
      id = kNoAccount;
    ranking.Add(BytesOf(id), in, out);
  });
}

// The value that the entry's statement line shows for the tag `name`, or else "".
absl::StatusOr<std::string_view> ShownTagOf(const Entry& entry, std::string_view name,
                                            const Scope* scope, PastReader& past) {
  const std::optional<std::string_view> own = Tags::Packed(LabelsOf(entry.command).tags).Find(name);
  if (own) return scope == nullptr || SeesEntry(*scope, entry, past.accounts()) ? *own : "";
  const std::string_view inherited =
      Tags::Packed(std::string_view(entry.inherited_tags)).Find(name).value_or("");
  if (inherited.empty() || scope == nullptr) return inherited;
  ASSIGN_OR_RETURN(const bool whole, past.SeesWhole(*scope, entry));
  return whole ? inherited : "";
}

// Fails with kCancelled if `ranking` gives up.
absl::Status RankGroups(std::string_view by, const Scope* scope, AccountPeriod& period,
                        PastReader& past, GroupRanking& ranking) {
  const bool by_tag = by.starts_with(kByTag);
  const auto add = [&](const Entry& entry, Party party) -> absl::Status {
    if (by_tag) {
      ASSIGN_OR_RETURN(const std::string_view value,
                       ShownTagOf(entry, by.substr(kByTag.size()), scope, past));
      ForEachFlow(entry, party, [&](Party, Amount in, Amount out) { ranking.Add(value, in, out); });
    } else {
      AddByCounterparty(entry, party, scope, past.accounts(), ranking);
    }
    return ranking.gave_up() ? absl::CancelledError() : absl::OkStatus();
  };
  const auto name_of = [&](std::string_view key) {
    if (by_tag) return key;
    const auto id = LoadFixed<AccountId>(key.data());
    return id == kNoAccount ? kOutside : past.accounts()[id].name();
  };
  do {
    RETURN_IF_ERROR(period.Scan(add));
  } while (ranking.EndPass(name_of));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Reply> ReadSums(const Sums& query, const PinnedRead& read, PastReader& past,
                               const GroupRanking::Options& options,
                               absl::FunctionRef<bool()> must_stop) {
  AccountPeriod period(read, past, must_stop);
  RETURN_IF_ERROR(period.Find(query));
  if (query.by.empty()) return Reply{.listed = Listed::kGroups, .groups = {period.Whole()}};
  RETURN_IF_ERROR(period.Reach());

  const auto limit = static_cast<size_t>(query.limit);
  GroupRanking ranking(limit + 1, options);
  absl::StatusOr<std::vector<SumGroup>> groups;
  if (query.by == kByDay) {
    groups =
        period.Days(query.zone ? FindZone(*query.zone).value() : absl::UTCTimeZone(), limit + 1);
  } else if (absl::Status ranked = RankGroups(query.by, read.filter, period, past, ranking);
             ranked.ok()) {
    groups = std::move(ranking).Finish();
  } else if (ranking.gave_up()) {
    return Reply{.status = Status::kLimitExceeded,
                 .message = fmt::format("the period has over {} groups; ask for a shorter one",
                                        options.most_groups),
                 .limit = "groups"};
  } else {
    groups = std::move(ranked);
  }
  if (absl::IsCancelled(groups.status()))
    return Reply{.status = Status::kUnreachable,
                 .message = "the node stopped leading during the read; send it again"};
  RETURN_IF_ERROR(groups.status());
  const bool more = groups->size() > limit;
  if (more) groups->pop_back();
  return Reply{.listed = Listed::kGroups, .groups = *std::move(groups), .more = more};
}

}  // namespace hotledger
