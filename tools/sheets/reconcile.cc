#include "tools/sheets/reconcile.h"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <future>
#include <system_error>
#include <vector>

#include "engine/check.h"
#include "engine/json/json_writer.h"
#include "tools/ask.h"
#include "tools/mirror/tables.h"
#include "tools/sheets/adjustment.h"
#include "tools/sheets/csv_writer.h"

namespace hotledger {
namespace {

// One of the two may be null.
struct Difference {
  const Row* ours;
  const Row* theirs;
};

// The ledger at one seq, and what it is compared with.
struct Comparison {
  bool SameAsset(const Row& our, const Row& their) const {
    return !theirs.has_assets || ours.AssetOf(our) == theirs.AssetOf(their);
  }

  bool Same(const Row& our, const Row& their) const {
    return our.balance == their.balance && SameAsset(our, their) &&
           (!theirs.has_overdrafts || our.overdraft == their.overdraft) &&
           (!theirs.has_versions || our.version == their.version);
  }

  Seq seq = 0;
  Sheet ours;
  Sheet theirs;
  std::vector<Difference> differences;
  size_t empty = 0;
};

absl::Status LoadWithFile(const Where& where, const ReconcileFlags& flags, Comparison& both) {
  // Each side takes seconds at size, so they are read at once.
  auto file = std::async(std::launch::async, ReadBalances, flags.file, /*need_cover=*/false);
  absl::Status status = [&] {
    ASSIGN_OR_RETURN(const auto ledger, Reach(where, /*create=*/false));
    ASSIGN_OR_RETURN(const FeedPosition at, Locate(*ledger, flags.at));
    both.seq = at.seq;
    ASSIGN_OR_RETURN(both.ours, Snapshot(*ledger, at, flags.prefix));
    return absl::OkStatus();
  }();
  ASSIGN_OR_RETURN(both.theirs, file.get());
  return status;
}

absl::Status LoadWithMirror(const Where& where, const ReconcileFlags& flags, Comparison& both) {
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(flags.mirror));
  ASSIGN_OR_RETURN(const FeedPosition at, tables.BeginReading());
  both.seq = at.seq;
  auto mirror = std::async(std::launch::async, [&] { return tables.ReadAccounts(both.theirs); });
  ASSIGN_OR_RETURN(const auto ledger, Reach(where, /*create=*/false));
  RETURN_IF_ERROR(AboutMirror(CheckPosition(*ledger, at)));
  ASSIGN_OR_RETURN(both.ours, Snapshot(*ledger, at, flags.prefix));
  return mirror.get();
}

void Compare(Comparison& both, std::string_view prefix) {
  std::vector<bool> matched(both.theirs.rows().size());
  SheetSearch<const Row*> search(both.theirs, [&](size_t place, const Row* our) {
    if (place != Sheet::kNoRow) {
      matched[place] = true;
      const Row& their = both.theirs.rows()[place];
      if (!both.Same(*our, their)) both.differences.push_back({our, &their});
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
    if (!matched[place] && their.account.starts_with(prefix)) {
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
  const auto asset = [&](const Sheet& sheet, const Row* row) {
    csv.Words(row != nullptr && sheet.has_assets ? std::string_view(sheet.AssetOf(*row)) : "");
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
  Tell(fmt::format(
      "hotledger: at seq {}: {} the same, {} different, {} missing from the ledger, {} extra{}\n",
      both.seq, both.ours.rows().size() - different - extra - both.empty, different, missing, extra,
      both.empty == 0 ? "" : fmt::format(" (not counting {} with no balance)", both.empty)));
  return absl::OkStatus();
}

// False if no command can mend it.
bool AppendCorrection(std::string& out, const Comparison& both, const Difference& difference,
                      bool guarded) {
  const auto [our, their] = difference;
  const auto append = [&](const Command& command) {
    AppendJson(out, command);
    out += '\n';
  };
  Row target = their != nullptr ? *their : Row{.account = our->account};
  if (our == nullptr) {
    append(Open{target.account, both.theirs.AssetOf(target)});
  } else if ((their != nullptr && !both.SameAsset(*our, *their)) ||
             std::abs(target.balance - our->balance) > kMaxAmount) {
    return false;
  } else if (their == nullptr || !both.theirs.has_overdrafts) {
    target.overdraft = our->overdraft;
  }
  const Adjustment adjustment =
      our == nullptr ? Adjustment::Opening(target) : Adjustment{target, our, guarded};
  std::string key;
  for (const Step step : kSteps) {
    if (const std::optional<Command> command = adjustment.CommandFor(step, key)) append(*command);
  }
  return true;
}

absl::Status WriteCorrections(const Comparison& both, const ReconcileFlags& flags) {
  std::ofstream out(flags.corrections, std::ios::binary);
  size_t mended = 0;
  std::string lines;
  for (const Difference& difference : both.differences) {
    lines.clear();
    // A difference in the past stays one, whatever has moved since. One in the present may not.
    if (AppendCorrection(lines, both, difference, /*guarded=*/flags.at.is_present())) ++mended;
    out << lines;
  }
  out.close();
  if (out.fail()) {
    return absl::InvalidArgumentError(fmt::format("can't write {}: {}", flags.corrections,
                                                  std::generic_category().message(errno)));
  }
  const size_t left = both.differences.size() - mended;
  Tell(fmt::format("hotledger: wrote corrections for {} accounts to {}{}\n", mended,
                   flags.corrections,
                   left == 0 ? ""
                             : fmt::format("; {} have none, as they differ in asset or by more "
                                           "than 10^18",
                                           left)));
  return absl::OkStatus();
}

}  // namespace

Exit Reconcile(const Where& where, const ReconcileFlags& flags) {
  const bool mirror = flags.file.path.empty();
  std::error_code ignored;
  if (std::filesystem::equivalent(flags.file.path, flags.corrections, ignored)) {
    return Report(absl::InvalidArgumentError("--corrections would overwrite the balances"));
  }
  Comparison both;
  absl::Status status =
      mirror ? LoadWithMirror(where, flags, both) : LoadWithFile(where, flags, both);
  if (!status.ok()) return ReportRefusal(status);
  Compare(both, flags.prefix);
  status = ListDifferences(both, mirror ? "mirror" : "file", flags.file.scale);
  if (status.ok() && !flags.corrections.empty()) status = WriteCorrections(both, flags);
  return std::max(Report(status), both.differences.empty() ? Exit::kDone : Exit::kRefused);
}

}  // namespace hotledger
