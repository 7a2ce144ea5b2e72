#include "tools/mirror/mirror.h"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <future>
#include <thread>

#include "engine/base/check.h"
#include "tools/common/feed_follower.h"
#include "tools/common/retry.h"
#include "tools/mirror/start.h"
#include "tools/mirror/tables.h"

namespace hotledger {
namespace {

// The most data in one transaction. An account that changes many times within it is written once.
constexpr size_t kStretchBytes = size_t{16} << 20;

// What one transaction adds.
struct Stretch {
  MirrorRows rows{};
  Seq from = 0;
  FeedPosition to{};
  Seq ledger_seq = 0;
};

class Mirrorer {
 public:
  Mirrorer(const MirrorPlace& place, bool from_snapshot, MirrorTables tables, FeedFollower follower)
      : place_(place),
        from_snapshot_(from_snapshot),
        tables_(std::move(tables)),
        follower_(std::move(follower)) {}

  absl::Status Run() {
    const absl::Status status = Follow();
    return ExplainIfGone(
        follower_.ledger(), status,
        "these tables can't go on without a gap, so start new ones with --table-prefix");
  }

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Follow() {
    while (!placed_ || !follower_.done()) {
      absl::Status status = placed_ ? CatchUp() : Place();
      if (status.ok()) continue;
      if (std::exchange(ledger_failed_, false)) {
        if (!absl::IsAborted(status) || !follower_.NoticeRestore().value_or(false)) return status;
        placed_ = false;
        continue;
      }
      if (absl::IsNotFound(status))
        return absl::AbortedError(status.message());  // A table is gone.
      if (!absl::IsUnavailable(status)) return status;
      // The last commit may or may not have succeeded, and a crash of the database may have undone
      // earlier ones. Reconnect, and resume from the stored cursor.
      tables_.reset();
      placed_ = false;
      RETURN_IF_ERROR(outage_.Wait(status, /*bounded=*/!follower_.live()));
    }
    return Print(
        fmt::format("mirrored: {} entries, {} of them new\n", follower_.position().seq, written_));
  }

  absl::Status Place() {
    if (!tables_) {
      ASSIGN_OR_RETURN(tables_, MirrorTables::Connect(place_));
    }
    ASSIGN_OR_RETURN(const FeedPosition cursor, tables_->Prepare(follower_.start_end()));
    // Both of these move the stored cursor, which the next call then reads.
    if (cursor.ledger == follower_.start_end().ledger &&
        cursor.history != follower_.start_end().history) {
      RETURN_IF_ERROR(follower_.NoticeRestore().status());
      if (cursor.history != follower_.start_end().history) {
        return UndoLostEntries(follower_.ledger(), place_, cursor, follower_.start_end());
      }
    }
    if (cursor.seq == 0 && follower_.start_end().seq > 0) {
      const absl::Status history = CheckPosition(follower_.ledger(), cursor);
      if (absl::IsOutOfRange(history) || (history.ok() && from_snapshot_)) {
        return StartFromSnapshot(follower_.ledger(), place_, cursor);
      }
    }
    follower_.Seek(cursor);
    placed_ = true;
    return absl::OkStatus();
  }

  // Returns nothing while the ledger is unreachable.
  absl::StatusOr<std::optional<Stretch>> Read() {
    Stretch stretch{.from = follower_.position().seq};
    do {
      absl::Status added;
      RETURN_IF_ERROR(
          follower_.Next([&](const FeedEntry& entry) { added.Update(stretch.rows.Add(entry)); }));
      RETURN_IF_ERROR(added);
    } while (follower_.heard() && !follower_.done() && stretch.rows.bytes() < kStretchBytes &&
             follower_.position().seq < follower_.ledger_seq());
    if (!follower_.heard() && stretch.rows.empty()) return std::nullopt;
    stretch.to = follower_.position();
    stretch.ledger_seq = follower_.ledger_seq();
    return stretch;
  }

  // While the mirror is behind, it reads the next stretch as it writes the current one.
  absl::Status CatchUp() {
    absl::StatusOr<std::optional<Stretch>> read = Read();
    while (read.ok() && read->has_value()) {
      const Stretch& stretch = **read;
      if (stretch.to.seq >= stretch.ledger_seq || follower_.done()) return Write(stretch);
      auto next = std::async(std::launch::async, [this] { return Read(); });
      RETURN_IF_ERROR(Write(stretch));
      if (!placed_) return absl::OkStatus();
      read = next.get();
    }
    ledger_failed_ = !read.ok();
    return read.status();
  }

  absl::Status Write(const Stretch& stretch) {
    using std::chrono_literals::operator""ms;
    const auto& [rows, from, to, ledger_seq] = stretch;
    const Clock::time_point start = Clock::now();
    // Even with no new entries, the cursor's checked_at is renewed every two seconds.
    if (rows.empty() && start - written_at_ < 2000ms) return absl::OkStatus();
    ASSIGN_OR_RETURN(placed_, tables_->Write(rows, from, to, ledger_seq));
    outage_.End();
    if (!placed_) {
      if (!std::exchange(met_rival_, true)) {
        Tell(
            "hotledger: another mirror writes these tables too; that is safe, but one is enough\n");
      }
      std::this_thread::sleep_for(250ms);
      return absl::OkStatus();
    }
    written_ += to.seq - from;
    written_at_ = start;
    if (start - told_at_ >= 5000ms && to.seq != std::exchange(told_seq_, to.seq)) {
      told_at_ = start;
      TellLag(to, ledger_seq - to.seq);
    }
    // Once caught up, commit at most every 20 ms. A SQL transaction for each of the ledger's
    // commits would load both servers.
    if (follower_.live() && to.seq == ledger_seq) {
      std::this_thread::sleep_until(start + 20ms);
    }
    return absl::OkStatus();
  }

  static void TellLag(const FeedPosition& at, Seq behind) {
    const std::chrono::duration<double> age = std::chrono::system_clock::now() - *at.time;
    Tell(behind == 0 ? fmt::format("hotledger: at seq {}, caught up\n", at.seq)
                     : fmt::format("hotledger: at seq {}, {} entries and {:.1f} s behind\n", at.seq,
                                   behind, age.count()));
  }

  const MirrorPlace& place_;
  const bool from_snapshot_;
  std::optional<MirrorTables> tables_;
  FeedFollower follower_;
  Outage outage_{"the database"};
  bool placed_ = false;  // Whether the follower is at the stored cursor's position.
  bool ledger_failed_ = false;
  bool met_rival_ = false;
  Seq written_ = 0;
  Seq told_seq_ = -1;
  Clock::time_point written_at_{};
  Clock::time_point told_at_{};
};

}  // namespace

absl::Status Mirror(const Location& location, const MirrorPlace& place, const MirrorFlags& flags) {
  ASSIGN_OR_RETURN(FeedFollower follower, FeedFollower::Start(location, /*live=*/!flags.once));
  ASSIGN_OR_RETURN(MirrorTables tables, MirrorTables::Connect(place));
  // Exiting at once is safe, because the database rolls back an unfinished transaction.
  if (follower.live()) std::signal(SIGTERM, [](int /*signal*/) { _exit(0); });
  return AboutMirror(
      Mirrorer(place, flags.from_snapshot, std::move(tables), std::move(follower)).Run());
}

}  // namespace hotledger
