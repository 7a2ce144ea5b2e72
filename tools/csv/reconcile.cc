#include "tools/csv/reconcile.h"

#include <fmt/core.h>

#include <array>
#include <filesystem>
#include <future>
#include <system_error>
#include <vector>

#include "engine/base/check.h"
#include "tools/common/retry.h"
#include "tools/csv/corrections.h"
#include "tools/csv/csv_writer.h"
#include "tools/mirror/history_check.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

absl::Status OpenOurs(const Location& location, const ReconcileFlags& flags, Comparison& both) {
  ASSIGN_OR_RETURN(both.ledger, OpenOrConnect(location, /*create=*/false));
  both.scales = AssetScales(flags.file.scale, both.ledger.get());
  return absl::OkStatus();
}

// Reads the file at the scales of the ledger's assets.
absl::StatusOr<BalanceTable> ReadAtOurScales(const BalanceText& text, Comparison& both) {
  std::vector<size_t> places;
  return ReadBalances(text, both.scales, /*need_cover=*/false, [&](std::string_view account) {
    both.ours.Find({&account, 1}, places);
    if (places.front() == BalanceTable::kNoRow) return both.LikelyAsset();
    return std::string_view(both.ours.AssetOf(both.ours.rows()[places.front()]));
  });
}

absl::Status LoadWithFile(const Location& location, const ReconcileFlags& flags, Comparison& both) {
  ASSIGN_OR_RETURN(const std::unique_ptr<BalanceText> text, LoadBalanceText(flags.file));
  // Each side takes seconds for millions of accounts, so they are read in parallel. The file is
  // read again if it turns out that an asset has a scale.
  auto unscaled = std::async(std::launch::async, [&] {
    AssetScales none(flags.file.scale);
    return ReadBalances(*text, none, /*need_cover=*/false);
  });
  RETURN_IF_ERROR(OpenOurs(location, flags, both));
  ASSIGN_OR_RETURN(const FeedPosition at, Locate(*both.ledger, flags.at));
  both.seq = at.seq;
  ASSIGN_OR_RETURN(both.ours, BalancesAt(*both.ledger, at, flags.prefix, both.scales));
  absl::StatusOr<BalanceTable> theirs = unscaled.get();
  if (theirs.ok() && theirs->has_assets) {
    for (const std::string& asset : theirs->assets()) RETURN_IF_ERROR(both.scales.Check(asset));
  } else if (theirs.ok() && both.ours.rows().empty()) {
    RETURN_IF_ERROR(both.scales.Check(both.LikelyAsset()));
  }
  if (!theirs.ok() || both.scales.any_own()) theirs = ReadAtOurScales(*text, both);
  ASSIGN_OR_RETURN(both.theirs, std::move(theirs));
  return absl::OkStatus();
}

absl::StatusOr<MirrorState> LoadMirrorAccounts(const Location& location,
                                               const ReconcileFlags& flags, Comparison& both) {
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(flags.mirror));
  ASSIGN_OR_RETURN(const FeedPosition at, tables.BeginReading());
  both.inexact_seq = tables.snapshot_seq();
  both.seq = at.seq;
  MirrorState state{at, tables.snapshot_seq()};
  auto mirror = std::async(std::launch::async, [&] {
    return tables.ReadStates(both.theirs, both.their_activity, state.grants);
  });
  RETURN_IF_ERROR(OpenOurs(location, flags, both));
  RETURN_IF_ERROR(AboutMirror(CheckPosition(*both.ledger, at)));
  ASSIGN_OR_RETURN(both.ours, BalancesAt(*both.ledger, at, flags.prefix, both.scales));
  RETURN_IF_ERROR(mirror.get());
  for (const std::string& asset : both.ours.assets()) RETURN_IF_ERROR(both.scales.Check(asset));
  return state;
}

absl::Status LoadWithMirror(const Location& location, const ReconcileFlags& flags, Comparison& both,
                            HistoryFindings& history) {
  ASSIGN_OR_RETURN(const MirrorState mirror, LoadMirrorAccounts(location, flags, both));
  both.our_activity.resize(both.ours.rows().size());
  ASSIGN_OR_RETURN(const Seq start, StartOfFeed(*both.ledger));
  both.inexact_seq = std::max(both.inexact_seq, start);
  BalanceSearch<AccountActivity> search(both.ours,
                                        [&](size_t place, const AccountActivity& latest) {
                                          if (place != BalanceTable::kNoRow)
                                            both.our_activity[place] = latest;
                                        });
  if (start > 0) {
    Tell(
        fmt::format("hotledger: the ledger has discarded its entries up to seq {}, so their rows "
                    "are not compared\n",
                    start));
    RETURN_IF_ERROR(
        ListAccounts(*both.ledger, flags.prefix, both.seq, [&](const AccountState& state) {
          search.Add(state.account, {.held = state.held.value_or(0)});
        }));
  }
  const auto note_activity = [&](const FeedEntry& entry) {
    if (const auto* open = std::get_if<Open>(&entry.command)) {
      search.Add(open->account, {.last_seq = entry.seq});
    }
    for (const FeedAccount& one : entry.accounts) search.Add(one.account, {one.held, entry.seq});
  };
  ASSIGN_OR_RETURN(history, CheckHistory(*both.ledger, flags.mirror, start, mirror, note_activity));
  search.Finish();
  return absl::OkStatus();
}

const AccountActivity* ActivityAt(const std::vector<AccountActivity>& activity, size_t place) {
  return activity.empty() ? nullptr : &activity[place];
}

void Compare(Comparison& both, const ReconcileFlags& flags) {
  // If every row of the file has the asset of --asset, the file says nothing about other assets.
  const bool one_asset = both.theirs.assets() == std::vector{flags.file.asset};
  std::vector<bool> matched(both.theirs.rows().size());
  BalanceSearch<size_t> search(both.theirs, [&](size_t place, size_t our_place) {
    const Row& our = both.ours.rows()[our_place];
    const AccountActivity* const our_activity = ActivityAt(both.our_activity, our_place);
    if (place != BalanceTable::kNoRow) {
      matched[place] = true;
      const Row& their = both.theirs.rows()[place];
      if (!both.Same(our, their) ||
          (our_activity != nullptr && !both.Same(*our_activity, both.their_activity[place]))) {
        both.differences.push_back(
            {&our, &their, our_activity, ActivityAt(both.their_activity, place)});
      }
    } else if (one_asset && both.ours.AssetOf(our) != flags.file.asset) {
      ++both.of_other_assets;
    } else if (our.balance == 0 && !both.theirs.has_versions) {
      ++both.empty;  // An account can't be deleted, so an empty one is not a difference.
    } else {
      both.differences.push_back({&our, nullptr, our_activity});
    }
  });
  size_t our_place = 0;
  for (const Row& our : both.ours.rows()) search.Add(our.account, our_place++);
  search.Finish();
  for (size_t place = 0; place < matched.size(); ++place) {
    const Row& their = both.theirs.rows()[place];
    if (!matched[place] && their.account.starts_with(flags.prefix)) {
      both.differences.push_back(
          {nullptr, &their, nullptr, ActivityAt(both.their_activity, place)});
    }
  }
}

std::string NotCounting(size_t count, std::string_view which) {
  return count == 0 ? "" : fmt::format(" (not counting {} {})", count, which);
}

void AddMirrorCells(const Difference& difference, CsvWriter& csv) {
  for (const Row* row : {difference.ours, difference.theirs}) {
    row != nullptr ? csv.Count(row->version) : csv.Words("");
  }
  const std::array sides = {difference.our_activity, difference.their_activity};
  for (const auto* side : sides) side != nullptr ? csv.Money(side->held) : csv.Words("");
  for (const auto* side : sides) side != nullptr ? csv.Count(side->last_seq) : csv.Words("");
}

absl::Status ListDifferences(const Comparison& both, std::string_view source) {
  constexpr std::string_view kMirrorColumns =
      ",ledger_version,mirror_version,ledger_held,mirror_held,ledger_last_seq,mirror_last_seq";
  CsvWriter csv(
      fmt::format("account,finding,ledger_balance,{0}_balance,difference,ledger_asset,"
                  "{0}_asset,ledger_overdraft,{0}_overdraft{1}",
                  source, both.theirs.has_versions ? kMirrorColumns : ""));
  const auto money = [&](const Row* row, Amount Row::*amount, int scale) {
    row != nullptr ? csv.Scale(scale).Money(row->*amount) : csv.Words("");
  };
  const auto asset = [&](const BalanceTable& balances, const Row* row) {
    csv.Words(row != nullptr && balances.has_assets ? std::string_view(balances.AssetOf(*row))
                                                    : "");
  };
  size_t missing = 0;
  size_t extra = 0;
  for (const Difference& difference : both.differences) {
    const Row* const our = difference.ours;
    const Row* const their = difference.theirs;
    if (our == nullptr) ++missing;
    if (their == nullptr) ++extra;
    csv.Words((our != nullptr ? our : their)->account);
    csv.Words(our == nullptr ? "missing" : their == nullptr ? "extra" : "different");
    const int their_scale = both.TheirScale(difference);
    const int our_scale = our != nullptr ? both.OurScale(*our) : their_scale;
    money(our, &Row::balance, our_scale);
    money(their, &Row::balance, their_scale);
    // Amounts of different scales have no difference.
    our_scale == their_scale
        ? csv.Money((their != nullptr ? their->balance : 0) - (our != nullptr ? our->balance : 0))
        : csv.Words("");
    asset(both.ours, our);
    asset(both.theirs, their);
    money(our, &Row::overdraft, our_scale);
    money(both.theirs.has_overdrafts ? their : nullptr, &Row::overdraft, their_scale);
    if (both.theirs.has_versions) AddMirrorCells(difference, csv);
    RETURN_IF_ERROR(csv.EndRow());
  }
  if (!both.differences.empty()) RETURN_IF_ERROR(csv.Flush());
  const size_t different = both.differences.size() - missing - extra;
  Tell(fmt::format(
      "hotledger: at seq {}: {} the same, {} different, {} missing from the ledger, {} extra{}{}\n",
      both.seq, both.ours.rows().size() - different - extra - both.empty - both.of_other_assets,
      different, missing, extra, NotCounting(both.empty, "with no balance"),
      NotCounting(both.of_other_assets, "of other assets")));
  return absl::OkStatus();
}

// Prints the findings on standard error, and returns whether any row differs.
bool TellFindings(const HistoryFindings& history) {
  bool differs = false;
  for (const TableFindings& table : history) {
    for (const std::string& example : table.examples) Tell(fmt::format("hotledger: {}\n", example));
    Tell(fmt::format(
        "hotledger: {}: {} the same, {} different, {} missing, {} not in the ledger{}\n",
        table.table, table.same, table.different, table.missing, table.extra,
        NotCounting(static_cast<size_t>(table.deleted),
                    "old rows that were deleted or never copied")));
    differs = differs || !table.examples.empty();
  }
  return differs;
}

}  // namespace

Exit Reconcile(const Location& location, const ReconcileFlags& flags) {
  const bool mirror = flags.file.path.empty();
  std::error_code ignored;
  if (std::filesystem::equivalent(flags.file.path, flags.corrections, ignored)) {
    return Report(absl::InvalidArgumentError("--corrections would overwrite the balances"));
  }
  Comparison both;
  HistoryFindings history;
  absl::Status status =
      mirror ? LoadWithMirror(location, flags, both, history) : LoadWithFile(location, flags, both);
  if (both.ledger != nullptr) {
    status = ExplainIfGone(
        *both.ledger, status,
        mirror ? "the mirror is too far behind to be compared" : "compare a later moment");
  }
  if (!status.ok()) return ReportRefusal(status);
  Compare(both, flags);
  status = ListDifferences(both, mirror ? "mirror" : "file");
  if (status.ok() && !flags.corrections.empty()) {
    // A difference at a past seq needs correcting whatever has happened since. A difference at the
    // present may be due to traffic in flight, so its correction checks the account's version.
    status = WriteCorrections(both, flags.corrections, /*guarded=*/flags.at.is_present());
  }
  const bool differs = (mirror && TellFindings(history)) || !both.differences.empty();
  return std::max(Report(status), differs ? Exit::kRefused : Exit::kDone);
}

}  // namespace hotledger
