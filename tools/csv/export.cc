#include "tools/csv/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "engine/books/books.h"
#include "engine/format/calendar.h"
#include "engine/format/reply_codec.h"
#include "engine/json/json_writer.h"
#include "tools/common/retry.h"
#include "tools/csv/csv_writer.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

// The ledger has no read of past settings, so these are the present ones.
absl::Status ReadRestrictions(Ledger& ledger, BalanceTable& balances) {
  return RunAllWithRetries(
      ledger, balances.rows().size(),
      [&](size_t i, Batch& batch) { batch.Add(Balance{balances.rows()[i].account}); },
      [&](size_t i, const Reply& reply) {
        if (reply.accounts.empty()) return FailureOf(reply);
        balances.Restrict(balances.rows()[i], reply.accounts[0].settings.value_or(Settings{}));
        return absl::OkStatus();
      });
}

bool HasRestrictions(const BalanceTable& balances) {
  return std::any_of(balances.rows().begin(), balances.rows().end(),
                     [](const Row& row) { return row.restrictions != nullptr; });
}

void AddRestrictions(const Settings& settings, CsvWriter& csv) {
  csv.Words(NameOf(settings.frozen));
  for (const Amount limit : {settings.max_debit, settings.window_amount}) {
    limit == kNoLimit ? csv.Words("") : csv.Money(limit);
  }
  settings.window_count == kNoLimit ? csv.Words("") : csv.Count(settings.window_count);
  csv.Count(settings.window_ms).Count(settings.window_offset_ms);
}

absl::Status WriteBalances(const BalanceTable& balances, int scale) {
  // Without this column, an account whose overdraft was lowered in debt would not import again.
  const bool any_over_limit = std::any_of(balances.rows().begin(), balances.rows().end(),
                                          [](const Row& row) { return row.over_limit() > 0; });
  const bool any_restricted = HasRestrictions(balances);
  CsvWriter csv(
      fmt::format("account,balance,asset,overdraft{}{}", any_over_limit ? ",over_limit" : "",
                  any_restricted
                      ? ",frozen,max_debit,window_amount,window_count,window_ms,window_offset_ms"
                      : ""),
      scale);
  for (const Row& row : balances.rows()) {
    csv.Words(row.account).Money(row.balance).Words(balances.AssetOf(row)).Money(row.overdraft);
    if (any_over_limit) csv.Money(row.over_limit());
    if (any_restricted)
      AddRestrictions(row.restrictions != nullptr ? *row.restrictions : Settings{}, csv);
    RETURN_IF_ERROR(csv.EndRow());
  }
  return csv.Flush();
}

absl::Status WriteStatement(Ledger& ledger, const ExportFlags& flags, Seq last) {
  Statement query{flags.statement, SchemaOf("limit").max, last + 1};
  if (!flags.since.empty()) {
    ASSIGN_OR_RETURN(query.since, TimeFrom(ledger, "since", flags.since));
  }
  if (!flags.until.empty()) {
    ASSIGN_OR_RETURN(query.until, TimeFrom(ledger, "until", flags.until));
  }
  CsvWriter csv("seq,time,op,key,change,balance,version,memo", flags.scale);
  while (query.before_seq) {
    ASSIGN_OR_RETURN(const Reply page, RunWithRetries(ledger, query));
    for (const StatementLine& line : page.lines) {
      csv.Count(line.seq).Words(TimeText(line.time)).Words(line.op).Words(line.key);
      csv.Money(line.change).Money(line.balance).Count(line.version).Words(line.memo);
      RETURN_IF_ERROR(csv.EndRow());
    }
    query.before_seq = page.next;
  }
  return csv.Flush();
}

absl::StatusOr<absl::TimeZone> ZoneFrom(const std::string& name) {
  if (const std::optional<absl::TimeZone> zone = FindZone(name)) return *zone;
  return absl::InvalidArgumentError(
      fmt::format("--zone {} is unknown; give a name such as Asia/Shanghai, or an offset such as "
                  "+08:00",
                  Cited(name)));
}

absl::Status WriteDay(Ledger& ledger, const FeedPosition& opening, const FeedPosition& closing,
                      const ExportFlags& flags) {
  ASSIGN_OR_RETURN(BalanceTable balances, BalancesAt(ledger, closing, flags.prefix));
  std::vector<Turnover> turnovers(balances.rows().size());
  BalanceSearch<Turnover> search(balances, [&](size_t place, const Turnover& turnover) {
    if (place != BalanceTable::kNoRow) turnovers[place] += turnover;
  });
  RETURN_IF_ERROR(ReadEntries(ledger, opening, closing.seq, [&](const FeedEntry& entry) {
    if (!entry.moves_money()) return;
    for (const Leg& leg : entry.legs) {
      if (leg.from != kOutside) search.Add(leg.from, {.left = leg.amount});
      if (leg.to != kOutside) search.Add(leg.to, {.entered = leg.amount});
    }
  }));
  search.Finish();
  CsvWriter csv("account,asset,opening,in,out,closing", flags.scale);
  for (size_t place = 0; place < turnovers.size(); ++place) {
    const Row& row = balances.rows()[place];
    const Turnover& turnover = turnovers[place];
    csv.Words(row.account)
        .Words(balances.AssetOf(row))
        .Money(row.balance - turnover.entered + turnover.left);
    RETURN_IF_ERROR(csv.Money(turnover.entered).Money(turnover.left).Money(row.balance).EndRow());
  }
  return csv.Flush();
}

// Which day an entry belongs to depends on the ledger's time, so a wrong one makes a wrong report.
absl::Status WarnOfClockSkew(Ledger& ledger, Time earlier) {
  ASSIGN_OR_RETURN(const Reply now, RunWithRetries(ledger, Position{}));
  if (now.time == earlier) return absl::OkStatus();  // Only a test clock stands still.
  const Time own = std::chrono::floor<Time::duration>(std::chrono::system_clock::now());
  if (std::chrono::abs(now.time - own) > std::chrono::minutes(1)) {
    Tell(
        fmt::format("hotledger: warning: the ledger's time is {}, but this machine's is {}. If the "
                    "ledger's is wrong, entries may be dated to the wrong day\n",
                    std::string(TimeText(now.time)), TimeText(own)));
  }
  return absl::OkStatus();
}

absl::Status WriteExport(Ledger& ledger, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const FeedPosition at, Locate(ledger, flags.at));
  if (!flags.statement.empty()) return WriteStatement(ledger, flags, at.seq);
  ASSIGN_OR_RETURN(BalanceTable balances, BalancesAt(ledger, at, flags.prefix));
  RETURN_IF_ERROR(ReadRestrictions(ledger, balances));
  RETURN_IF_ERROR(WriteBalances(balances, flags.scale));
  Tell(fmt::format("hotledger: exported {} accounts at seq {}{}\n", balances.rows().size(), at.seq,
                   flags.at.is_present() || !HasRestrictions(balances)
                       ? ""
                       : ", with the freezes and limits that they have now"));
  return absl::OkStatus();
}

absl::Status WriteDayClose(Ledger& ledger, Time start, Time end, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const Reply now, RunWithRetries(ledger, Position{}));
  const bool over = end <= now.time;
  ASSIGN_OR_RETURN(FeedPosition closing, EndOf(ledger));
  FeedPosition opening = closing;
  ASSIGN_OR_RETURN(closing.seq, SeqAt(ledger, end - Time::duration(1), closing.seq));
  ASSIGN_OR_RETURN(opening.seq, SeqAt(ledger, start - Time::duration(1), closing.seq));
  RETURN_IF_ERROR(WriteDay(ledger, opening, closing, flags));
  Tell(fmt::format("hotledger: the day opens at seq {} and {} at seq {}\n", opening.seq,
                   over ? "closes" : "is not over yet: this is how it stands", closing.seq));
  return WarnOfClockSkew(ledger, now.time);
}

}  // namespace

absl::Status Export(const Location& location, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const auto ledger, OpenOrConnect(location, /*create=*/false));
  return ExplainIfGone(*ledger, WriteExport(*ledger, flags),
                       flags.statement.empty() ? "export a later moment"
                                               : "pass a later --since, to leave the rest out");
}

absl::Status CloseDay(const Location& location, const ExportFlags& flags) {
  absl::CivilDay day;
  if (!absl::ParseCivilTime(flags.date, &day) || day.year() < 1970 || day.year() > 9999 ||
      absl::FormatCivilTime(day) != flags.date) {
    return absl::InvalidArgumentError(fmt::format(
        "the date {} must be a year, month and day, such as 2027-01-02", Cited(flags.date)));
  }
  ASSIGN_OR_RETURN(const absl::TimeZone zone, ZoneFrom(flags.zone));
  ASSIGN_OR_RETURN(const auto ledger, OpenOrConnect(location, /*create=*/false));
  return ExplainIfGone(*ledger,
                       WriteDayClose(*ledger, StartOf(day, zone), StartOf(day + 1, zone), flags),
                       "only a day whose entries are all left can be closed");
}

}  // namespace hotledger
