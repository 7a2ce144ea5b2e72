#include "tools/csv/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "engine/format/command_codec.h"
#include "tools/common/progress_bar.h"
#include "tools/common/retry.h"
#include "tools/common/table.h"
#include "tools/csv/adjustment.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

constexpr absl::StatusCode kConflict = absl::StatusCode::kAborted;

// How much of one row's import the ledger has already recorded.
struct Found {
  bool open : 1 = false;
  bool conflict : 1 = false;
  bool unfinished : 1 = false;  // A step is missing.
  uint8_t steps : 3 = 0;        // How many steps are recorded.
};

class Importer {
 public:
  Importer(const BalanceTable& balances, const BalanceFile& file)
      : balances_(balances),
        scale_(file.scale),
        problems_(file.path),
        found_(balances.rows().size()) {}

  // `ledger` is null if the ledger doesn't exist yet.
  absl::Status Check(Ledger* ledger) {
    FeedPosition end;
    if (ledger != nullptr) {
      ASSIGN_OR_RETURN(end, EndOf(*ledger));
    }
    if (end.seq == 0) {
      std::fill(found_.begin(), found_.end(), Found{.unfinished = true});
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(InChunks("checking", [&] {
      for (const AdjustmentStep step : kSteps) RETURN_IF_ERROR(LookUp(*ledger, step));
      return CheckHistories(*ledger);
    }));
    return problems_.ToStatus(kConflict);
  }

  // A step is sent only once the one before it is acknowledged. If a busy ledger rejected the
  // earlier step, the later one would be refused, and that refusal would be replayed forever.
  absl::Status Write(Ledger& ledger) {
    return InChunks("importing", [&] {
      RETURN_IF_ERROR(WriteEach(ledger, [&](size_t i) -> std::optional<Command> {
        if (found_[i].open) return std::nullopt;
        return Open{row(i).account, balances_.AssetOf(row(i))};
      }));
      for (const AdjustmentStep step : kSteps) {
        RETURN_IF_ERROR(WriteEach(ledger, [&](size_t i) { return CommandFor(i, step); }));
      }
      return absl::OkStatus();
    });
  }

  std::string Summary(bool dry_run) const {
    std::vector<std::pair<size_t, absl::int128>> sums(balances_.assets().size());
    for (const Row& one : balances_.rows()) {
      ++sums[one.asset].first;
      sums[one.asset].second += one.balance;
    }
    TextTable table({"ASSET", ">ACCOUNTS", ">BALANCE"});
    for (size_t asset = 0; asset < sums.size(); ++asset) {
      table.AddRow({balances_.assets()[asset], std::to_string(sums[asset].first),
                    ScaledText(sums[asset].second, scale_)});
    }
    const auto added =
        std::count_if(found_.begin(), found_.end(), [](Found found) { return found.unfinished; });
    return fmt::format("{}: {} new, {} already imported\n{}",
                       dry_run ? "dry run, nothing changed" : "imported", added,
                       std::ssize(found_) - added, table.Text());
  }

 private:
  const Row& row(size_t i) const { return balances_.rows()[i]; }

  std::optional<Command> CommandFor(size_t i, AdjustmentStep step) {
    return Adjustment::Opening(row(i)).CommandFor(step, key_);
  }

  absl::Status InChunks(std::string_view label, absl::FunctionRef<absl::Status()> work) {
    constexpr size_t kChunkRows = 65'536;
    ProgressBar bar(label);
    for (first_ = 0; first_ < found_.size(); first_ += count_) {
      bar.Show(static_cast<int64_t>(first_), std::ssize(found_));
      count_ = std::min(kChunkRows, found_.size() - first_);
      RETURN_IF_ERROR(work());
    }
    return absl::OkStatus();
  }

  // Runs `command` for each row of the chunk that has no conflict so far. `judge` looks at the
  // reply, and returns the row's conflict, if any.
  absl::Status RunForEachRow(Ledger& ledger,
                             absl::FunctionRef<std::optional<Command>(size_t)> command,
                             absl::FunctionRef<Problem(size_t, const Reply&)> judge) {
    return RunAllWithRetries(
        ledger, count_,
        [&](size_t i, Batch& batch) {
          if (found_[first_ + i].conflict) return;
          if (const std::optional<Command> one = command(first_ + i)) batch.Add(*one);
        },
        [&](size_t i, const Reply& reply) {
          if (const Problem problem = judge(first_ + i, reply)) {
            found_[first_ + i].conflict = true;
            problems_.Add(row(first_ + i).line, Cited(row(first_ + i).account) + ' ' + *problem);
          }
          return absl::OkStatus();
        });
  }

  absl::Status LookUp(Ledger& ledger, AdjustmentStep step) {
    return RunForEachRow(
        ledger,
        [&](size_t i) -> std::optional<Command> {
          if (CommandFor(i, step)) return Lookup{key_};
          // An earlier file may have had the same debt with less of it covered, or another freeze.
          if (row(i).balance >= 0 && row(i).restrictions == nullptr) return std::nullopt;
          return Lookup{Adjustment::Opening(row(i)).KeyFor(step, key_)};
        },
        [&](size_t i, const Reply& reply) -> Problem {
          if (reply.reply == nullptr) {
            if (CommandFor(i, step)) found_[i].unfinished = true;
            return std::nullopt;
          }
          if (!reply.reply->ok() || !IsStep(reply.command.bytes, row(i), step)) {
            return DescribeConflict(row(i), step, reply);
          }
          ++found_[i].steps;
          return std::nullopt;
        });
  }

  // Whether `recorded` is the command of this step. It may lack the version check, because a
  // correction from `reconcile --at-seq` imports a missing account without one.
  bool IsStep(std::string_view recorded, const Row& wanted, AdjustmentStep step) {
    const auto is = [&](bool guarded) {
      const Adjustment opening = Adjustment::Opening(wanted, guarded);
      const std::optional<Command> command = opening.CommandFor(step, key_);
      const auto encode = [](const auto& one) { return EncodeCommand(one); };
      return command && SameCommand(recorded, std::visit(encode, *command));
    };
    return is(true) || is(false);
  }

  std::string DescribeConflict(const Row& wanted, AdjustmentStep step, const Reply& found) {
    const Reply& first = *found.reply;
    if (!first.ok() || first.accounts.size() != 1 || first.accounts[0].account != wanted.account) {
      return fmt::format("can't be imported: its key {} was used by seq {} ({})",
                         Cited(Adjustment::Opening(wanted).KeyFor(step, key_)), first.seq,
                         StatusName(first.status));
    }
    const AccountState& was = first.accounts[0];
    const Amount was_balance = step == AdjustmentStep::kPrepareDebt && !first.amounts.empty()
                                   ? -first.amounts[0]
                                   : was.balance;
    const bool balance = (step == AdjustmentStep::kMove || step == AdjustmentStep::kPrepareDebt) &&
                         was_balance != wanted.balance;
    const std::optional<Command> command = found.command.Decode();
    const auto* const configure = command ? std::get_if<Configure>(&*command) : nullptr;
    const bool was_restricted =
        step == AdjustmentStep::kPrepareDebt || (configure != nullptr && configure->frozen);
    const bool same_overdraft = was.available - was.balance == wanted.overdraft;
    if (!balance && (same_overdraft || was_restricted || wanted.restrictions != nullptr)) {
      return fmt::format(
          "conflicts with its import at seq {}, which had another overdraft, freeze or limits; "
          "leave it out, and change those with `hotledger configure`",
          first.seq);
    }
    return fmt::format(
        "conflicts with its import at seq {}: the {} was {}, but the file has {}; `hotledger "
        "reconcile` can write a correction",
        first.seq, balance ? "balance" : "overdraft",
        ScaledText(balance ? was_balance : was.available - was.balance, scale_),
        ScaledText(balance ? wanted.balance : wanted.overdraft, scale_));
  }

  absl::Status CheckHistories(Ledger& ledger) {
    return RunForEachRow(
        ledger, [&](size_t i) { return Balance{row(i).account}; },
        [&](size_t i, const Reply& reply) -> Problem {
          if (reply.accounts.empty()) return std::nullopt;
          const AccountState& state = reply.accounts[0];
          found_[i].open = true;
          if (state.asset != balances_.AssetOf(row(i))) {
            return fmt::format("already exists with the asset {}, but the file has {}",
                               Cited(state.asset), Cited(balances_.AssetOf(row(i))));
          }
          if (!found_[i].unfinished || state.version == found_[i].steps) return std::nullopt;
          return fmt::format(
              "already has other history, and a balance of {}; leave it out, or let `hotledger "
              "reconcile` write a correction",
              ScaledText(state.balance, scale_));
        });
  }

  absl::Status WriteEach(Ledger& ledger,
                         absl::FunctionRef<std::optional<Command>(size_t)> command) {
    RETURN_IF_ERROR(RunForEachRow(
        ledger, [&](size_t i) { return found_[i].unfinished ? command(i) : std::nullopt; },
        [](size_t /*i*/, const Reply& reply) -> Problem {
          if (reply.ok()) return std::nullopt;
          return fmt::format("was changed by someone else during the import ({})",
                             StatusName(reply.status));
        }));
    return problems_.ToStatus(kConflict);
  }

  const BalanceTable& balances_;
  const int scale_;
  LineProblems problems_;
  std::vector<Found> found_;
  size_t first_ = 0;  // The first row of the current chunk.
  size_t count_ = 0;
  std::string key_;
};

}  // namespace

Exit Import(const Location& location, const BalanceFile& file, bool dry_run) {
  constexpr std::string_view kUntouched = "nothing was imported";
  const absl::StatusOr<BalanceTable> balances = ReadBalances(file, /*need_cover=*/true);
  if (!balances.ok()) return ReportStop(balances.status(), kUntouched);
  const auto ledger = OpenForBulkWrites(location, dry_run);
  if (!ledger.ok()) return ReportStop(ledger.status(), kUntouched);
  Importer importer(*balances, file);
  absl::Status status = importer.Check(ledger->get());
  if (!status.ok()) return ReportStop(status, kUntouched);
  if (!dry_run) status = importer.Write(**ledger);
  if (!status.ok()) {
    return ReportStop(status, "the import stopped part-way; running it again credits nobody twice");
  }
  return Report(Print(importer.Summary(dry_run)));
}

}  // namespace hotledger
