// Each row is one atomic group, under the key import:NAME. Release 0.1.0 sent separate commands
// instead: an `open`, a `configure` under import-raise:NAME that covered any debt, the money under
// import:NAME, and a `configure` under import-overdraft:NAME that lowered the overdraft again. A
// ledger may hold any start of those, which an import recognizes and finishes.

#include "tools/csv/import.h"

#include <fmt/core.h>

#include <algorithm>
#include <variant>
#include <vector>

#include "engine/format/command_codec.h"
#include "tools/common/progress_bar.h"
#include "tools/common/retry.h"
#include "tools/common/scaled_text.h"
#include "tools/common/table.h"
#include "tools/csv/line_problems.h"
#include "tools/csv/opening.h"

namespace hotledger {
namespace {

constexpr absl::StatusCode kConflict = absl::StatusCode::kAborted;

// How much of one row's import the ledger has already recorded.
enum class Stage : uint8_t {
  kNew,
  kRaised,   // The account has had one write, which should be import-raise:NAME.
  kCovered,  // It has its debt, and an overdraft that may yet have to be lowered.
  kDone,
  kRefused,
};

// What an earlier import gave an account.
struct Imported {
  explicit Imported(const Command& command) {
    std::visit([&](const auto& fields) { Add(fields); }, command);
  }

  template <class T>
  void Add(const T& command) {
    if constexpr (std::is_same_v<T, Atomic>) {
      for (const Step& step : command.commands.Unpack()) {
        std::visit([&](const auto& fields) { Add(fields); }, step);
      }
    } else if constexpr (std::is_same_v<T, Configure>) {
      account = command.account;
      overdraft = command.overdraft.value_or(0);
      Configure rest = command;
      rest.key = {};
      rest.expected_version = rest.overdraft = std::nullopt;
      restrictions = EncodeCommand(rest);
    } else if constexpr (OneOf<T, Credit, Deduct>) {
      account = command.account;
      balance = std::is_same_v<T, Credit> ? command.amount : -command.amount;
    }
  }

  bool HasRestrictionsOf(const Row& row) const {
    return restrictions.empty() ? row.restrictions == nullptr
                                : restrictions == EncodeCommand(RestrictionsOf(row));
  }

  std::string account;
  Amount balance = 0;
  Amount overdraft = 0;
  std::string restrictions;  // A `configure`, or empty if there was none.
};

class Importer {
 public:
  Importer(const BalanceTable& balances, const AssetScales& scales, const std::string& path)
      : balances_(balances), scales_(scales), problems_(path), stages_(balances.rows().size()) {}

  absl::Status Check(Ledger& ledger) {
    ASSIGN_OR_RETURN(const FeedPosition end, EndOf(ledger));
    if (end.seq == 0) return absl::OkStatus();
    return InChunks("checking", [&] {
      RETURN_IF_ERROR(LookUp(ledger, Stage::kNew, "import", &Importer::JudgeImport));
      RETURN_IF_ERROR(
          LookUp(ledger, Stage::kCovered, "import-overdraft", &Importer::JudgeLowering));
      RETURN_IF_ERROR(RunForEachRow(
          ledger, [&](size_t i) { return Balance{row(i).account}; }, &Importer::JudgeAccount));
      return LookUp(ledger, Stage::kRaised, "import-raise", &Importer::JudgeRaising);
    });
  }

  absl::Status Write(Ledger& ledger) {
    return InChunks("importing", [&] {
      RETURN_IF_ERROR(RunForEachRow(
          ledger, [&](size_t i) { return RestOf(i); }, &Importer::JudgeWrite));
      return problems_.ToStatus(kConflict);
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
      const std::string& name = balances_.assets()[asset];
      table.AddRow({name, std::to_string(sums[asset].first),
                    ScaledText(sums[asset].second, scales_.Of(name))});
    }
    const auto done = std::count(stages_.begin(), stages_.end(), Stage::kDone);
    return fmt::format("{}: {} new, {} already imported\n{}",
                       dry_run ? "dry run, nothing changed" : "imported",
                       std::ssize(stages_) - done, done, table.Text());
  }

 private:
  // Looks at the reply for a row, and returns the row's conflict, if any.
  using Judge = Problem (Importer::*)(size_t, const Reply&);

  const Row& row(size_t i) const { return balances_.rows()[i]; }

  std::string Money(size_t i, Amount amount) const {
    return ScaledText(amount, scales_.Of(balances_.AssetOf(row(i))));
  }

  // The command that finishes the row's import.
  std::optional<Command> RestOf(size_t i) const {
    const Row& wanted = row(i);
    if (stages_[i] == Stage::kDone) return std::nullopt;
    if (stages_[i] == Stage::kCovered) {
      return Configure{.key = KeyOfAccount("import-overdraft", wanted.account),
                       .account = wanted.account,
                       .overdraft = wanted.overdraft};
    }
    return OpeningOf(wanted, balances_.AssetOf(wanted), KeyOfAccount("import", wanted.account),
                     /*version=*/stages_[i] == Stage::kRaised ? 1 : 0);
  }

  absl::Status InChunks(std::string_view label, absl::FunctionRef<absl::Status()> work) {
    constexpr size_t kChunkRows = 65'536;
    ProgressBar bar(label);
    for (first_ = 0; first_ < stages_.size(); first_ += count_) {
      bar.Show(static_cast<int64_t>(first_), std::ssize(stages_));
      count_ = std::min(kChunkRows, stages_.size() - first_);
      RETURN_IF_ERROR(work());
    }
    return problems_.ToStatus(kConflict);
  }

  // Runs `command` for each row of the chunk that has no conflict so far.
  absl::Status RunForEachRow(Ledger& ledger,
                             absl::FunctionRef<std::optional<Command>(size_t)> command,
                             Judge judge) {
    return RunAllWithRetries(
        ledger, count_,
        [&](size_t i, Batch& batch) {
          if (stages_[first_ + i] == Stage::kRefused) return;
          if (const std::optional<Command> one = command(first_ + i)) batch.Add(*one);
        },
        [&](size_t i, const Reply& reply) {
          if (const Problem problem = (this->*judge)(first_ + i, reply)) {
            stages_[first_ + i] = Stage::kRefused;
            problems_.Add(row(first_ + i).line, Cited(row(first_ + i).account) + ' ' + *problem);
          }
          return absl::OkStatus();
        });
  }

  // Looks up the key with this stem for each row that is at `stage`.
  absl::Status LookUp(Ledger& ledger, Stage stage, std::string_view stem, Judge judge) {
    const auto lookup = [&](size_t i) -> std::optional<Command> {
      if (stages_[i] != stage) return std::nullopt;
      return Lookup{KeyOfAccount(stem, row(i).account)};
    };
    return RunForEachRow(ledger, lookup, judge);
  }

  Problem Differs(size_t i, Seq seq, std::string_view what, Amount was, Amount wanted) const {
    if (was == wanted) return std::nullopt;
    return fmt::format(
        "conflicts with its import at seq {}: the {} was {}, but the file has {}; `hotledger "
        "reconcile` can write a correction",
        seq, what, Money(i, was), Money(i, wanted));
  }

  Problem JudgeImport(size_t i, const Reply& found) {
    const std::optional<Command> command = found.command.Decode();
    if (!command || !found.reply) return std::nullopt;
    const Row& wanted = row(i);
    const Reply& first = *found.reply;
    Imported was(*command);
    if (!first.ok() || was.account != wanted.account) {
      return fmt::format("can't be imported: its key {} was used by seq {} ({})",
                         Cited(KeyOfAccount("import", wanted.account)), first.seq,
                         StatusName(first.status));
    }
    if (Problem problem = Differs(i, first.seq, "balance", was.balance, wanted.balance)) {
      return problem;
    }
    if (!was.HasRestrictionsOf(wanted)) {
      return fmt::format(
          "conflicts with its import at seq {}, which had another freeze or other limits; leave it "
          "out, and change those with `hotledger configure`",
          first.seq);
    }
    stages_[i] = Stage::kDone;
    if (!first.accounts.empty()) {  // It is a command of 0.1.0, rather than a group.
      was.overdraft = first.accounts[0].available - first.accounts[0].balance;
      if (was.balance < 0 && was.overdraft == -was.balance && wanted.overdraft <= was.overdraft) {
        stages_[i] = Stage::kCovered;
        return std::nullopt;
      }
    }
    return Differs(i, first.seq, "overdraft", was.overdraft, wanted.overdraft);
  }

  Problem JudgeLowering(size_t i, const Reply& found) {
    const std::optional<Command> command = found.command.Decode();
    if (command || row(i).over_limit() == 0) stages_[i] = Stage::kDone;
    if (!command || !found.reply) return std::nullopt;
    return Differs(i, found.reply->seq, "overdraft", Imported(*command).overdraft,
                   row(i).overdraft);
  }

  Problem JudgeAccount(size_t i, const Reply& reply) {
    if (reply.accounts.empty()) return std::nullopt;
    const AccountState& state = reply.accounts[0];
    if (state.asset != balances_.AssetOf(row(i))) {
      return fmt::format("already exists with the asset {}, but the file has {}",
                         Cited(state.asset), Cited(balances_.AssetOf(row(i))));
    }
    if (stages_[i] == Stage::kNew && state.version == 1 && state.balance == 0) {
      stages_[i] = Stage::kRaised;
      return std::nullopt;
    }
    if (stages_[i] == Stage::kDone || state.version == (stages_[i] == Stage::kCovered ? 2 : 0)) {
      return std::nullopt;
    }
    return OtherHistory(i, state.balance);
  }

  Problem JudgeRaising(size_t i, const Reply& found) {
    if (found.reply && found.reply->ok()) return std::nullopt;
    return OtherHistory(i, 0);
  }

  std::string OtherHistory(size_t i, Amount balance) const {
    return fmt::format(
        "already has other history, and a balance of {}; leave it out, or let `hotledger "
        "reconcile` write a correction",
        Money(i, balance));
  }

  // NOLINTNEXTLINE(readability-make-member-function-const): it is a Judge.
  Problem JudgeWrite(size_t /*i*/, const Reply& reply) {
    if (reply.ok()) return std::nullopt;
    if (reply.status == Status::kInvalid) return "was refused: " + Inert(reply.message);
    return fmt::format("was changed by someone else during the import ({})",
                       StatusName(reply.status));
  }

  const BalanceTable& balances_;
  const AssetScales& scales_;
  LineProblems problems_;
  std::vector<Stage> stages_;
  size_t first_ = 0;  // The first row of the current chunk.
  size_t count_ = 0;
};

}  // namespace

Exit Import(const Location& location, const BalanceFile& file, bool dry_run) {
  constexpr std::string_view kUntouched = "nothing was imported";
  absl::StatusOr<std::unique_ptr<BalanceText>> text = LoadBalanceText(file);
  if (!text.ok()) return ReportStop(text.status(), kUntouched);
  // An existing ledger has the assets' scales, but a new one is made only for a sound file.
  auto ledger = OpenForBulkWrites(location, /*dry_run=*/true);
  if (!ledger.ok()) return ReportStop(ledger.status(), kUntouched);
  AssetScales scales(file.scale, ledger->get());
  const absl::StatusOr<BalanceTable> balances = ReadBalances(**text, scales, /*need_cover=*/true);
  if (!balances.ok()) return ReportStop(balances.status(), kUntouched);
  text->reset();  // It may take gigabytes.
  if (*ledger == nullptr && !dry_run) ledger = OpenForBulkWrites(location, /*dry_run=*/false);
  if (!ledger.ok()) return ReportStop(ledger.status(), kUntouched);

  Importer importer(*balances, scales, file.path);
  absl::Status status = *ledger != nullptr ? importer.Check(**ledger) : absl::OkStatus();
  if (!status.ok()) return ReportStop(status, kUntouched);
  if (!dry_run) status = importer.Write(**ledger);
  if (!status.ok()) {
    return ReportStop(status, "the import stopped part-way; running it again credits nobody twice");
  }
  return Report(Print(importer.Summary(dry_run)));
}

}  // namespace hotledger
