#include "tools/csv/reconcile.h"

#include <fmt/core.h>

#include <filesystem>
#include <future>
#include <system_error>
#include <vector>

#include "engine/base/check.h"
#include "tools/common/retry.h"
#include "tools/csv/corrections.h"
#include "tools/csv/csv_writer.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

absl::Status LoadWithFile(const Location& location, const ReconcileFlags& flags, Comparison& both) {
  // Each side takes seconds at size, so they are read at once.
  auto file = std::async(std::launch::async, ReadBalances, flags.file, /*need_cover=*/false);
  absl::Status status = [&] {
    ASSIGN_OR_RETURN(both.ledger, OpenOrConnect(location, /*create=*/false));
    ASSIGN_OR_RETURN(const FeedPosition at, Locate(*both.ledger, flags.at));
    both.seq = at.seq;
    ASSIGN_OR_RETURN(both.ours, Snapshot(*both.ledger, at, flags.prefix));
    return absl::OkStatus();
  }();
  ASSIGN_OR_RETURN(both.theirs, file.get());
  return status;
}

absl::Status LoadWithMirror(const Location& location, const ReconcileFlags& flags,
                            Comparison& both) {
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(flags.mirror));
  ASSIGN_OR_RETURN(const FeedPosition at, tables.BeginReading());
  both.seq = at.seq;
  auto mirror = std::async(std::launch::async, [&] { return tables.ReadAccounts(both.theirs); });
  ASSIGN_OR_RETURN(both.ledger, OpenOrConnect(location, /*create=*/false));
  RETURN_IF_ERROR(AboutMirror(CheckPosition(*both.ledger, at)));
  ASSIGN_OR_RETURN(both.ours, Snapshot(*both.ledger, at, flags.prefix));
  return mirror.get();
}

void Compare(Comparison& both, const ReconcileFlags& flags) {
  // A file that is all of the asset that a flag names says nothing of the others.
  const bool one_asset = both.theirs.assets() == std::vector{flags.file.asset};
  std::vector<bool> matched(both.theirs.rows().size());
  BalanceSearch<const Row*> search(both.theirs, [&](size_t place, const Row* our) {
    if (place != BalanceTable::kNoRow) {
      matched[place] = true;
      const Row& their = both.theirs.rows()[place];
      if (!both.Same(*our, their)) both.differences.push_back({our, &their});
    } else if (one_asset && both.ours.AssetOf(*our) != flags.file.asset) {
      ++both.of_other_assets;
    } else if (our->balance == 0 && !both.theirs.has_versions) {
      ++both.empty;  // An account can't be deleted, so this is as far as a correction could go.
    } else {
      both.differences.push_back({our, nullptr});
    }
  });
  for (const Row& our : both.ours.rows()) search.Add(our.account, &our);
  search.Finish();
  for (size_t place = 0; place < matched.size(); ++place) {
    const Row& their = both.theirs.rows()[place];
    if (!matched[place] && their.account.starts_with(flags.prefix)) {
      both.differences.push_back({nullptr, &their});
    }
  }
}

absl::Status ListDifferences(const Comparison& both, std::string_view source, int scale) {
  CsvWriter csv(
      fmt::format("account,finding,ledger_balance,{0}_balance,difference,ledger_asset,"
                  "{0}_asset,ledger_overdraft,{0}_overdraft{1}",
                  source, both.theirs.has_versions ? ",ledger_version,mirror_version" : ""),
      scale);
  const auto money = [&](const Row* row, Amount Row::*amount) {
    row != nullptr ? csv.Money(row->*amount) : csv.Words("");
  };
  const auto asset = [&](const BalanceTable& balances, const Row* row) {
    csv.Words(row != nullptr && balances.has_assets ? std::string_view(balances.AssetOf(*row))
                                                    : "");
  };
  size_t missing = 0;
  size_t extra = 0;
  for (const auto [our, their] : both.differences) {
    if (our == nullptr) ++missing;
    if (their == nullptr) ++extra;
    csv.Words((our != nullptr ? our : their)->account);
    csv.Words(our == nullptr ? "missing" : their == nullptr ? "extra" : "different");
    money(our, &Row::balance);
    money(their, &Row::balance);
    csv.Money((their != nullptr ? their->balance : 0) - (our != nullptr ? our->balance : 0));
    asset(both.ours, our);
    asset(both.theirs, their);
    money(our, &Row::overdraft);
    money(both.theirs.has_overdrafts ? their : nullptr, &Row::overdraft);
    if (both.theirs.has_versions) {
      for (const Row* row : {our, their}) row != nullptr ? csv.Count(row->version) : csv.Words("");
    }
    RETURN_IF_ERROR(csv.EndRow());
  }
  if (!both.differences.empty()) RETURN_IF_ERROR(csv.Flush());
  const size_t different = both.differences.size() - missing - extra;
  const auto not_counting = [](size_t count, std::string_view which) {
    return count == 0 ? "" : fmt::format(" (not counting {} {})", count, which);
  };
  Tell(fmt::format(
      "hotledger: at seq {}: {} the same, {} different, {} missing from the ledger, {} extra{}{}\n",
      both.seq, both.ours.rows().size() - different - extra - both.empty - both.of_other_assets,
      different, missing, extra, not_counting(both.empty, "with no balance"),
      not_counting(both.of_other_assets, "of other assets")));
  return absl::OkStatus();
}

}  // namespace

Exit Reconcile(const Location& location, const ReconcileFlags& flags) {
  const bool mirror = flags.file.path.empty();
  std::error_code ignored;
  if (std::filesystem::equivalent(flags.file.path, flags.corrections, ignored)) {
    return Report(absl::InvalidArgumentError("--corrections would overwrite the balances"));
  }
  Comparison both;
  absl::Status status =
      mirror ? LoadWithMirror(location, flags, both) : LoadWithFile(location, flags, both);
  if (!status.ok()) return ReportRefusal(status);
  Compare(both, flags);
  status = ListDifferences(both, mirror ? "mirror" : "file", flags.file.scale);
  if (status.ok() && !flags.corrections.empty()) {
    // A difference in the past stays one, whatever has moved since. One in the present may not.
    status = WriteCorrections(both, flags.corrections, /*guarded=*/flags.at.is_present());
  }
  return std::max(Report(status), both.differences.empty() ? Exit::kDone : Exit::kRefused);
}

}  // namespace hotledger
