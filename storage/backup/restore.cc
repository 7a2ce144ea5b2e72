#include "storage/backup/restore.h"

#include <fmt/core.h>

#include <algorithm>

#include "storage/backup/history_copy.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks_store.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

// What decides where a restore starts and ends, as of one entry.
struct Moment {
  JournalPoint point{};
  Time time = Time::min();  // As it was recorded.
  Rewinds rewinds{};
  Retention retention{};
};

absl::StatusOr<Moment> MomentOf(HistorySource& source, const ObjectInfo& object) {
  ASSIGN_OR_RETURN(const auto snapshot, Snapshot::Open(source.objects(), object));
  return Moment{PointOf(BaseOf(*snapshot)), snapshot->time(), snapshot->header().rewinds,
                snapshot->header().retention};
}

// The newest snapshot up to `last_seq` that `is_early` accepts, or else the source's start. The
// accepted ones must all come before the others.
absl::StatusOr<Moment> NewestSnapshot(HistorySource& source, Seq last_seq,
                                      const std::function<bool(const Moment&)>& is_early) {
  const Seq start_seq = source.extent().start_seq;
  ASSIGN_OR_RETURN(const auto snapshots, source.Snapshots(start_seq, last_seq));
  std::optional<Moment> found;
  // The search goes back in growing steps, so that it doesn't depend on much older snapshots.
  size_t step = 1;
  for (size_t low = 0, high = snapshots.size(); low < high; step *= 2) {
    const size_t probe = high - std::min(step, (high - low + 1) / 2);
    ASSIGN_OR_RETURN(Moment moment, MomentOf(source, snapshots[probe]));
    if (is_early(moment)) {
      found = std::move(moment);
      low = probe + 1;
    } else {
      high = probe;
    }
  }
  if (found || start_seq == 0) return found.value_or(Moment());
  ASSIGN_OR_RETURN(const HistoryBase base, source.BaseAt(start_seq));
  return MomentOf(source, base.snapshot);
}

// Reads on from the last snapshot up to `seq`. Only the result's `point` is not that of `seq`.
absl::StatusOr<Moment> MomentAt(HistorySource& source, Seq seq) {
  ASSIGN_OR_RETURN(Moment moment, NewestSnapshot(source, seq, [](const Moment&) { return true; }));
  Entry scratch;
  const Journal::VisitEntry note = [&](const Entry& entry) {
    moment.time = entry.time;
    if (entry.rewind) moment.rewinds.push_back(*entry.rewind);
    if (entry.op() == kOp<Retain> && entry.ok()) {
      moment.retention = moment.retention.After(CommandOf<Retain>(entry), entry.time);
    }
    return absl::OkStatus();
  };
  const auto visit = [&](std::string_view block, const JournalPoint& /*before*/) {
    return VisitEntries(block, 1, seq, scratch, note);
  };
  RETURN_IF_ERROR(source.Read(moment.point, seq, visit).status());
  return moment;
}

absl::Status TooEarly(HistorySource& source) {
  return absl::InvalidArgumentError(
      fmt::format("{} starts with a snapshot at seq {}, and can't be restored to an earlier moment",
                  source.objects().location(), source.extent().start_seq));
}

// Any later rewind corrects an entry's time, so those of the whole source count.
absl::StatusOr<Seq> LastSeqAt(HistorySource& source, Time time) {
  const Seq last_seq = source.extent().last_seq;
  ASSIGN_OR_RETURN(const Moment end, MomentAt(source, last_seq));
  const auto is_early = [&](const Moment& moment) {
    return CorrectedTime(end.rewinds, moment.point.seq, moment.time) <= time;
  };
  ASSIGN_OR_RETURN(const Moment start, NewestSnapshot(source, last_seq, is_early));
  if (start.point.seq > 0 && !is_early(start)) return TooEarly(source);
  std::optional<Seq> found;
  const auto visit = [&](std::string_view block, const JournalPoint& before) {
    // The entries of a block share one time, and a rewind that changes it starts a block.
    if (CorrectedTime(end.rewinds, before.seq + 1, HeaderOf(block).time) <= time) {
      return absl::OkStatus();
    }
    found = before.seq;
    return absl::CancelledError();
  };
  const absl::Status status = source.Read(start.point, last_seq, visit).status();
  if (!found) RETURN_IF_ERROR(status);
  return found.value_or(last_seq);
}

// A restore never ends inside an atomic group.
absl::StatusOr<Seq> EndOfGroup(HistorySource& source, Seq seq) {
  ASSIGN_OR_RETURN(const Moment start,
                   NewestSnapshot(source, seq, [](const Moment&) { return true; }));
  Seq end = seq;
  const auto visit = [&](std::string_view block, const JournalPoint& before) {
    if (seq - before.seq <= kMostBlockEntries) end = std::max(end, EndOfGroupIn(block, seq));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(source.Read(start.point, seq, visit).status());
  return end;
}

absl::StatusOr<Seq> TargetSeq(HistorySource& source, const RestoreOptions& options) {
  const HistorySource::Extent& extent = source.extent();
  if (options.until_time) {
    ASSIGN_OR_RETURN(const Seq seq, LastSeqAt(source, *options.until_time));
    if (seq > 0 || extent.last_seq == 0) return seq;
    return absl::InvalidArgumentError(
        fmt::format("the first entry in {} is later than that time", source.objects().location()));
  }
  const Seq seq = options.until_seq.value_or(extent.last_seq);
  if (seq < extent.start_seq) return TooEarly(source);
  if (seq == extent.last_seq) return seq;
  if (seq < extent.last_seq) return EndOfGroup(source, seq);
  return absl::InvalidArgumentError(fmt::format("{} ends at seq {}, before seq {}",
                                                source.objects().location(), extent.last_seq, seq));
}

// The newest snapshot that leaves all of `history_ms` before `target` on the node.
absl::StatusOr<Seq> StartSeq(HistorySource& source, Seq target) {
  const Seq oldest = source.extent().start_seq;
  ASSIGN_OR_RETURN(const auto choices, source.Snapshots(oldest + 1, target));
  if (choices.empty()) return oldest;
  ASSIGN_OR_RETURN(const Moment end, MomentAt(source, target));
  if (!end.retention.history_ms) return oldest;
  const Time horizon =
      end.time - std::chrono::milliseconds(*end.retention.history_ms) - kCallerClockSlack;
  ASSIGN_OR_RETURN(const Moment start, NewestSnapshot(source, target, [&](const Moment& moment) {
                     return CorrectedTime(end.rewinds, moment.point.seq, moment.time) < horizon;
                   }));
  return start.point.seq;
}

}  // namespace

absl::StatusOr<RestoreReport> Restore(HistorySource& source, const std::filesystem::path& folder,
                                      const RestoreOptions& options) {
  const Identity& identity = source.extent().identity;
  RETURN_IF_ERROR(
      CheckTestClock(options.test_clock, identity.test_clock, source.objects().location()));
  ASSIGN_OR_RETURN(const Seq target, TargetSeq(source, options));
  RestoreReport report;
  ASSIGN_OR_RETURN(report.start_seq,
                   options.all_history ? source.extent().start_seq : StartSeq(source, target));
  const auto copy = [&](Store& store) {
    // The copying is counted as the first half of the work.
    return CopyHistory(source, report.start_seq, target, store,
                       [&](Seq done, Seq total) { options.progress(done, 2 * total); });
  };
  const auto derive = [&](Store& store) {
    ASSIGN_OR_RETURN(report.digest, store.history().DigestAt(target));
    ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, Engine::Open(store, {}));
    engine->PrepareToClose();
    for (bool more = true; more;) {
      ASSIGN_OR_RETURN(more, engine->Maintain());
    }
    report.size = engine->size();
    // An earlier attempt may have left tokens that this one was not asked for.
    return options.policy ? ReplaceSmallFile(folder / kPolicyFile, *options.policy)
                          : RemoveAll(folder / kPolicyFile);
  };
  RETURN_IF_ERROR(RestoreStore(folder, identity, copy, derive));
  return report;
}

}  // namespace hotledger
