#include "tools/csv/export.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/time/civil_time.h"
#include "absl/time/time.h"
#include "engine/base/check.h"
#include "engine/format/calendar.h"
#include "engine/format/reply_codec.h"
#include "engine/json/json_writer.h"
#include "tools/common/retry.h"
#include "tools/csv/csv_writer.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

// The ledger has no read of past settings, so these are the present ones. It also counts the
// accounts that have grants.
absl::Status ReadRestrictions(Ledger& ledger, BalanceTable& balances, size_t& with_grants) {
  return RunAllWithRetries(
      ledger, balances.rows().size(),
      [&](size_t i, Batch& batch) { batch.Add(Balance{balances.rows()[i].account}); },
      [&](size_t i, const Reply& reply) {
        if (reply.accounts.empty()) return FailureOf(reply);
        if (!reply.accounts[0].grants.empty()) ++with_grants;
        balances.Restrict(balances.rows()[i], reply.accounts[0].settings.value_or(Settings{}));
        return absl::OkStatus();
      });
}

bool HasRestrictions(const BalanceTable& balances) {
  return std::any_of(balances.rows().begin(), balances.rows().end(),
                     [](const Row& row) { return row.restrictions != nullptr; });
}

bool HasCalendarOrAlert(const Row& row) {
  const Settings* const settings = row.restrictions;
  return settings != nullptr &&
         (settings->window != Window::kNone || !settings->window_zone.empty() ||
          settings->window_day || settings->alert_below);
}

// The accounts at `at`, once it is sure that --scale suits their assets.
absl::StatusOr<BalanceTable> BalancesToPrint(Ledger& ledger, const FeedPosition& at,
                                             const ExportFlags& flags, AssetScales& scales) {
  ASSIGN_OR_RETURN(BalanceTable balances, BalancesAt(ledger, at, flags.prefix, scales));
  for (const std::string& asset : balances.assets()) RETURN_IF_ERROR(scales.Check(asset));
  return balances;
}

void AddCalendarAndAlert(const Settings& settings, CsvWriter& csv) {
  csv.Words(NameOf(settings.window)).Words(settings.window_zone);
  settings.window_day ? csv.Count(*settings.window_day) : csv.Words("");
  settings.alert_below ? csv.Money(*settings.alert_below) : csv.Words("");
}

void AddRestrictions(const Settings& settings, CsvWriter& csv) {
  csv.Words(NameOf(settings.frozen));
  for (const Amount limit : {settings.max_debit, settings.window_amount}) {
    limit == kNoLimit ? csv.Words("") : csv.Money(limit);
  }
  settings.window_count == kNoLimit ? csv.Words("") : csv.Count(settings.window_count);
  settings.window == Window::kNone ? csv.Count(settings.window_ms) : csv.Words("");
  csv.Count(settings.window_offset_ms);
}

absl::Status WriteBalances(const BalanceTable& balances, const AssetScales& scales) {
  // Without this column, an account whose overdraft was lowered in debt would not import again.
  const bool any_over_limit = std::any_of(balances.rows().begin(), balances.rows().end(),
                                          [](const Row& row) { return row.over_limit() > 0; });
  const bool any_restricted = HasRestrictions(balances);
  const bool any_calendar =
      std::any_of(balances.rows().begin(), balances.rows().end(), HasCalendarOrAlert);
  CsvWriter csv(fmt::format(
      "account,balance,asset,overdraft{}{}{}", any_over_limit ? ",over_limit" : "",
      any_restricted ? ",frozen,max_debit,window_amount,window_count,window_ms,window_offset_ms"
                     : "",
      any_calendar ? ",window,window_zone,window_day,alert_below" : ""));
  const Settings unrestricted;
  for (const Row& row : balances.rows()) {
    csv.Scale(scales.Of(balances.AssetOf(row)));
    csv.Words(row.account).Money(row.balance).Words(balances.AssetOf(row)).Money(row.overdraft);
    if (any_over_limit) csv.Money(row.over_limit());
    const Settings& settings = row.restrictions != nullptr ? *row.restrictions : unrestricted;
    if (any_restricted) AddRestrictions(settings, csv);
    if (any_calendar) AddCalendarAndAlert(settings, csv);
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
  CsvWriter csv("seq,time,op,key,change,balance,version,memo");
  ASSIGN_OR_RETURN(const Reply present, RunWithRetries(ledger, Balance{flags.statement}));
  AssetScales scales(flags.scale);
  for (const AccountState& state : present.accounts) {
    scales.Note(state);
    RETURN_IF_ERROR(scales.Check(state.asset));
    csv.Scale(scales.Of(state.asset));
  }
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

// What one account got and gave in a period.
struct Movement {
  absl::int128 in = 0;
  absl::int128 out = 0;
  // The part of both that is refunds. Net of them, a refund is in neither, and is taken off the
  // side that it reverses, so both fall by this much.
  absl::int128 refunds = 0;
};

absl::Status WriteMovements(Ledger& ledger, const FeedPosition& opening,
                            const FeedPosition& closing, const ExportFlags& flags, bool with_net) {
  AssetScales scales(flags.scale);
  ASSIGN_OR_RETURN(BalanceTable balances, BalancesToPrint(ledger, closing, flags, scales));
  std::vector<Movement> movements(balances.rows().size());
  BalanceSearch<Movement> search(balances, [&](size_t place, const Movement& more) {
    if (place == BalanceTable::kNoRow) return;
    movements[place].in += more.in;
    movements[place].out += more.out;
    movements[place].refunds += more.refunds;
  });
  RETURN_IF_ERROR(ReadEntries(ledger, opening, closing.seq, [&](const FeedEntry& entry) {
    // Money lapses besides the legs, and also in entries that move none, such as a release.
    for (const FeedAccount& one : entry.accounts) {
      if (one.lapsed != 0) search.Add(one.account, {.out = one.lapsed});
    }
    if (!entry.moves_money()) return;
    for (const Leg& leg : entry.legs) {
      const Amount refunds = std::holds_alternative<Refund>(entry.command) ? leg.amount : 0;
      if (leg.from != kOutside) search.Add(leg.from, {.out = leg.amount, .refunds = refunds});
      if (leg.to != kOutside) search.Add(leg.to, {.in = leg.amount, .refunds = refunds});
    }
  }));
  search.Finish();
  CsvWriter csv(
      fmt::format("account,asset,opening,in,out,closing{}", with_net ? ",net_in,net_out" : ""));
  for (size_t place = 0; place < movements.size(); ++place) {
    const Row& row = balances.rows()[place];
    const auto& [in, out, refunds] = movements[place];
    csv.Scale(scales.Of(balances.AssetOf(row))).Words(row.account).Words(balances.AssetOf(row));
    csv.Money(row.balance - in + out).Money(in).Money(out).Money(row.balance);
    if (with_net) csv.Money(in - refunds).Money(out - refunds);
    RETURN_IF_ERROR(csv.EndRow());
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
                    TimeText(now.time), TimeText(own)));
  }
  return absl::OkStatus();
}

absl::Status WriteExport(Ledger& ledger, const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const FeedPosition at, Locate(ledger, flags.at));
  if (!flags.statement.empty()) return WriteStatement(ledger, flags, at.seq);
  AssetScales scales(flags.scale);
  ASSIGN_OR_RETURN(BalanceTable balances, BalancesToPrint(ledger, at, flags, scales));
  size_t with_grants = 0;
  RETURN_IF_ERROR(ReadRestrictions(ledger, balances, with_grants));
  RETURN_IF_ERROR(WriteBalances(balances, scales));
  if (with_grants > 0) {
    Tell(
        fmt::format("hotledger: {} accounts have grants, which an import of this file would turn "
                    "into money that never expires\n",
                    with_grants));
  }
  Tell(fmt::format("hotledger: exported {} accounts at seq {}{}\n", balances.rows().size(), at.seq,
                   flags.at.is_present() || !HasRestrictions(balances)
                       ? ""
                       : ", with the freezes and limits that they have now"));
  return absl::OkStatus();
}

struct Period {
  Time start;
  Time end;  // The first instant after it.
};

// Empty unless `text` is a Civil, such as a day or a month, in its usual form.
template <class Civil>
std::optional<Period> CivilPeriod(const std::string& text, const absl::TimeZone& zone) {
  Civil civil;
  if (!absl::ParseCivilTime(text, &civil) || civil.year() < 1970 || civil.year() > 9999 ||
      absl::FormatCivilTime(civil) != text) {
    return std::nullopt;
  }
  return Period{StartOf(absl::CivilDay(civil), zone), StartOf(absl::CivilDay(civil + 1), zone)};
}

absl::StatusOr<Period> PeriodNamed(const std::string& text, const absl::TimeZone& zone) {
  for (const auto read :
       {CivilPeriod<absl::CivilDay>, CivilPeriod<absl::CivilMonth>, CivilPeriod<absl::CivilYear>}) {
    if (const std::optional<Period> period = read(text, zone)) return *period;
  }
  return absl::InvalidArgumentError(fmt::format(
      "the period {} must be a day, a month or a year, such as 2027-01-02, 2027-01 or 2027",
      Cited(text)));
}

// The period of `period-close`, if it is given as dates.
absl::StatusOr<Period> PeriodOfDates(const ExportFlags& flags) {
  ASSIGN_OR_RETURN(const absl::TimeZone zone, ZoneFrom(flags.zone));
  ASSIGN_OR_RETURN(const Period first, PeriodNamed(flags.date, zone));
  ASSIGN_OR_RETURN(const Period last,
                   flags.through.empty() ? first : PeriodNamed(flags.through, zone));
  return Period{first.start, last.end};
}

// `noun` is "day" or "period".
absl::Status WriteClose(Ledger& ledger, const Period& period, const ExportFlags& flags,
                        std::string_view noun, bool with_net) {
  ASSIGN_OR_RETURN(const Reply now, RunWithRetries(ledger, Position{}));
  const bool over = period.end <= now.time;
  ASSIGN_OR_RETURN(FeedPosition closing, Locate(ledger, {}));
  FeedPosition opening = closing;
  ASSIGN_OR_RETURN(closing.seq, SeqAt(ledger, period.end - Time::duration(1), closing.seq));
  ASSIGN_OR_RETURN(opening.seq, SeqAt(ledger, period.start - Time::duration(1), closing.seq));
  RETURN_IF_ERROR(WriteMovements(ledger, opening, closing, flags, with_net));
  Tell(fmt::format("hotledger: the {} opens at seq {} and {} at seq {}\n", noun, opening.seq,
                   over                      ? "closes"
                   : period.start > now.time ? "has not begun: this is how the ledger stands"
                                             : "is not over yet: this is how it stands",
                   closing.seq));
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
  ASSIGN_OR_RETURN(const absl::TimeZone zone, ZoneFrom(flags.zone));
  const std::optional<Period> day = CivilPeriod<absl::CivilDay>(flags.date, zone);
  if (!day) {
    return absl::InvalidArgumentError(fmt::format(
        "the date {} must be a year, month and day, such as 2027-01-02", Cited(flags.date)));
  }
  ASSIGN_OR_RETURN(const auto ledger, OpenOrConnect(location, /*create=*/false));
  return ExplainIfGone(*ledger, WriteClose(*ledger, *day, flags, "day", /*with_net=*/false),
                       "only a day whose entries are all left can be closed");
}

absl::Status ClosePeriod(const Location& location, const ExportFlags& flags) {
  if (flags.date.empty() && flags.since.empty())
    return absl::InvalidArgumentError("give a period, such as 2027-01, or --since and --until");
  ASSIGN_OR_RETURN(Period period, flags.date.empty() ? Period{} : PeriodOfDates(flags));
  ASSIGN_OR_RETURN(const auto ledger, OpenOrConnect(location, /*create=*/false));
  if (flags.date.empty()) {
    ASSIGN_OR_RETURN(period.start, TimeFrom(*ledger, "since", flags.since));
    ASSIGN_OR_RETURN(period.end, TimeFrom(*ledger, "until", flags.until));
  }
  if (period.end <= period.start)
    return absl::InvalidArgumentError("the period must end after it starts");
  return ExplainIfGone(*ledger, WriteClose(*ledger, period, flags, "period", /*with_net=*/true),
                       "only a period whose entries are all left can be closed");
}

}  // namespace hotledger
