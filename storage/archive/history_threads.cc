#include "storage/archive/history_threads.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace hotledger {
namespace {

constexpr std::chrono::milliseconds kHistoryPause{100};
// The closer the sealer follows, the fewer blocks RocksDB has to flush.
constexpr std::chrono::milliseconds kBusyPause{10};
constexpr std::chrono::seconds kLastUploadTime{2};

}  // namespace

HistoryThreads::HistoryThreads(TieredJournal& history, const TierTuning& tuning,
                               std::function<void(const absl::Status&)> halt)
    : history_(history),
      tuning_(tuning),
      halt_(std::move(halt)),
      archiving_(history.archive() != nullptr) {
  history.SetLeading(false);
  sealer_ = std::jthread([this](const std::stop_token& stop) { Seal(stop); });
  if (history.archive() == nullptr) return;
  archiver_ = std::jthread([this](const std::stop_token& stop) { Archive(stop); });
}

HistoryThreads::~HistoryThreads() {
  sealer_.request_stop();
  archiver_.request_stop();
  const auto deadline = TieredJournal::Clock::now() + kLastUploadTime;
  MutexLock lock(mutex_);
  while (archiving_ && wake_.wait_until(lock, deadline) == std::cv_status::no_timeout) {
  }
  if (!archiving_) return;
  history_.archive()->Cancel();
  lock.Unlock();
  archiver_.join();
  history_.archive()->Resume();  // A standby that needs a snapshot opens its store again.
}

void HistoryThreads::Pause(const std::stop_token& stop, bool busy) {
  const auto pause = std::clamp(tuning_.upload_every / 4, std::chrono::milliseconds(1),
                                busy ? kBusyPause : kHistoryPause);
  MutexLock lock(mutex_);
  wake_.wait_for(lock, stop, pause, [] { return false; });
}

void HistoryThreads::Seal(const std::stop_token& stop) {
  bool busy = false;
  // Pausing comes first, so that a command that opens the ledger for a moment seals nothing.
  for (Pause(stop); !stop.stop_requested();) {
    const absl::StatusOr<bool> worked = history_.SealStep();
    if (!worked.ok()) return halt_(worked.status());
    if (!*worked) Pause(stop, busy);
    busy = *worked;
  }
}

void HistoryThreads::Archive(const std::stop_token& stop) {
  using Clock = TieredJournal::Clock;
  for (Pause(stop); !stop.stop_requested();) {
    if (!history_.ArchiveStep(Clock::now())) Pause(stop);
  }
  // Once the lag has been sampled, a later time makes all that is left due at once.
  const Clock::time_point now = Clock::now();
  if (history_.gauges(now).archive_problem.empty()) {
    while (Clock::now() < now + kLastUploadTime &&
           history_.ArchiveStep(now + tuning_.upload_every)) {
    }
  }
  const MutexLock lock(mutex_);
  archiving_ = false;
  wake_.notify_all();
}

}  // namespace hotledger
