#include "tools/csv/adopt_keys.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <vector>

#include "engine/format/command_codec.h"
#include "engine/format/reply_codec.h"
#include "tools/common/progress_bar.h"
#include "tools/common/retry.h"
#include "tools/csv/csv_writer.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

class Adopter {
 public:
  void Add(std::string_view key, size_t line) { keys_.push_back({text_.append(key).size(), line}); }

  // A dry run only looks each key up.
  absl::Status Run(Ledger& ledger, bool dry_run) {
    ProgressBar bar(dry_run ? "checking" : "adopting");
    return RunAllWithRetries(
        ledger, keys_.size(),
        [&](size_t i, Batch& batch) {
          if (i % 16'384 == 0) bar.Show(static_cast<int64_t>(i), std::ssize(keys_));
          dry_run ? batch.Add(Lookup{KeyAt(i)}) : batch.Add(Adopt{KeyAt(i)});
        },
        [&](size_t i, const Reply& reply) {
          const Reply& first = reply.reply ? *reply.reply : reply.first ? *reply.first : reply;
          if (first.status == Status::kAdopted) {
            if (dry_run || reply.replayed) ++already_;
          } else if (first.seq != 0) {
            used_.push_back({i, first.seq, first.status});
          } else if (first.status != Status::kNotFound) {
            return FailureOf(reply);
          }
          return absl::OkStatus();
        });
  }

  Exit ShowResult(bool dry_run) {
    const absl::Status printed = used_.empty() ? absl::OkStatus() : PrintUsed();
    Tell(fmt::format("hotledger: {}: {} new, {} already adopted, {} used for something else{}\n",
                     dry_run ? "dry run, nothing changed" : "adopted",
                     keys_.size() - already_ - used_.size(), already_, used_.size(),
                     keys_.empty() ? ""
                                   : fmt::format("; the keys go from {} to {}", Cited(KeyAt(0)),
                                                 Cited(KeyAt(keys_.size() - 1)))));
    return std::max(Report(printed), used_.empty() ? Exit::kDone : Exit::kRefused);
  }

 private:
  struct Key {
    size_t end;  // In `text_`.
    size_t line;
  };

  // A key that another command has.
  struct Used {
    size_t key;
    Seq seq;
    Status status;
  };

  std::string_view KeyAt(size_t i) const {
    const size_t start = i == 0 ? 0 : keys_[i - 1].end;
    return std::string_view(text_).substr(start, keys_[i].end - start);
  }

  absl::Status PrintUsed() {
    std::sort(used_.begin(), used_.end(),
              [](const Used& a, const Used& b) { return a.key < b.key; });
    CsvWriter csv("line,key,seq,status");
    for (const Used& used : used_) {
      csv.Count(static_cast<int64_t>(keys_[used.key].line)).Words(KeyAt(used.key));
      RETURN_IF_ERROR(csv.Count(used.seq).Words(StatusName(used.status)).EndRow());
    }
    return csv.Flush();
  }

  std::string text_;
  std::deque<Key> keys_;
  size_t already_ = 0;
  std::vector<Used> used_;
};

}  // namespace

Exit AdoptKeys(const Location& location, const KeyFile& file, bool dry_run) {
  constexpr std::string_view kUntouched = "nothing was adopted";
  Adopter adopter;
  const absl::Status read =
      ReadKeys(file, [&](std::string_view key, size_t line) { adopter.Add(key, line); });
  if (!read.ok()) return ReportStop(read, kUntouched);
  const auto ledger = OpenForBulkWrites(location, dry_run);
  if (!ledger.ok()) return ReportStop(ledger.status(), kUntouched);
  if (*ledger != nullptr) {
    if (const absl::Status status = adopter.Run(**ledger, dry_run); !status.ok()) {
      return ReportStop(status, dry_run ? kUntouched : "it is safe to run this again");
    }
  }
  return adopter.ShowResult(dry_run);
}

}  // namespace hotledger
