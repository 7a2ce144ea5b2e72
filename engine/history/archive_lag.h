// Tracks how far the archive reaches, and for how long the next entry has waited for it.

#ifndef ENGINE_HISTORY_ARCHIVE_LAG_H_
#define ENGINE_HISTORY_ARCHIVE_LAG_H_

#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <utility>

#include "hotledger/commands.h"

namespace hotledger {

// It samples the journal's end, so commits pay nothing for it. Entries count as having waited since
// the sample before the one that first saw them, so the lag is never understated.
class ArchiveLag {
 public:
  using Clock = std::chrono::steady_clock;

  Seq archived_seq() const { return archived_seq_; }
  void SetArchived(Seq seq) { archived_seq_ = seq; }

  // Takes a sample, and returns the lag.
  Clock::duration Observe(Seq head, Clock::time_point now) {
    constexpr size_t kMostSamples = 256;
    const Clock::time_point since = observed_.value_or(now);
    observed_ = std::max(since, now);
    while (!samples_.empty() && samples_.front().last_seq <= archived_seq_) samples_.pop_front();
    if (head > (samples_.empty() ? archived_seq_ : samples_.back().last_seq)) {
      samples_.push_back({head, since});
    }
    if (samples_.size() == kMostSamples) {
      for (size_t i = 0; i < kMostSamples / 2; ++i) {
        samples_[i] = {samples_[2 * i + 1].last_seq, samples_[2 * i].since};
      }
      samples_.resize(kMostSamples / 2);
    }
    return samples_.empty() ? Clock::duration() : *observed_ - samples_.front().since;
  }

 private:
  struct Sample {
    Seq last_seq = 0;
    Clock::time_point since{};
  };

  Seq archived_seq_ = 0;
  std::optional<Clock::time_point> observed_;
  std::deque<Sample> samples_;
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_ARCHIVE_LAG_H_
