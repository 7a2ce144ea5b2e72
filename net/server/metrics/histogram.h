#ifndef NET_SERVER_METRICS_HISTOGRAM_H_
#define NET_SERVER_METRICS_HISTOGRAM_H_

#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace hotledger {

// Counts whole numbers to within about 3%. A duration counts as its nanoseconds.
class Histogram {
 public:
  void Add(int64_t value, int64_t count = 1) {
    counts_[BucketOf(value)] += count;
    sum_ += static_cast<double>(value) * static_cast<double>(count);
  }
  void Add(std::chrono::nanoseconds duration, int64_t count = 1) { Add(duration.count(), count); }

  // A `sign` of -1 takes `other` away.
  void Merge(const Histogram& other, int sign = 1) {
    for (size_t i = 0; i < counts_.size(); ++i) counts_[i] += sign * other.counts_[i];
    sum_ += sign * other.sum_;
  }

  double sum() const { return sum_; }
  int64_t count() const { return CountUpTo(INT64_MAX); }
  int64_t CountUpTo(int64_t value) const {
    return std::accumulate(counts_.data(), counts_.data() + BucketOf(value) + 1, int64_t{0});
  }

  // The result is rounded up to the top of its bucket. It is 0 if the histogram is empty.
  int64_t Percentile(double percent) const {
    auto rank = static_cast<int64_t>(std::ceil(static_cast<double>(count()) * percent / 100));
    size_t bucket = 0;
    while ((rank -= counts_.at(bucket)) > 0) ++bucket;
    const size_t shift = std::max<size_t>(bucket >> kFineBits, 1) - 1;
    return static_cast<int64_t>(((bucket - (shift << kFineBits) + 1) << shift) - 1);
  }
  double PercentileUs(double percent) const {
    return static_cast<double>(Percentile(percent)) / 1000;
  }

 private:
  static constexpr int kFineBits = 5;

  static size_t BucketOf(int64_t value) {
    const auto bits = static_cast<uint64_t>(std::max<int64_t>(value, 0));
    const size_t shift = std::max<size_t>(std::bit_width(bits), kFineBits + 1) - kFineBits - 1;
    return (shift << kFineBits) + (bits >> shift);
  }

  std::array<int64_t, 60 << kFineBits> counts_{};
  double sum_ = 0;
};

}  // namespace hotledger

#endif  // NET_SERVER_METRICS_HISTOGRAM_H_
