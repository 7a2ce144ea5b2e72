// What was measured, and how it is printed.

#ifndef BENCH_RESULTS_H_
#define BENCH_RESULTS_H_

#include <string>
#include <vector>

#include "bench/probes.h"
#include "bench/trial.h"

namespace hotledger {

struct Round {
  int64_t answered = 0;
  int64_t shed = 0;
  double per_second = 0;
  double p50_us = 0;
  double p99_us = 0;
  double p999_us = 0;
  std::vector<int64_t> each_second{};
  double cpu_us = 0;
};

// One workload on one target.
struct Series {
  // The round with the median rate or, if the rate was fixed, with the median p99.
  const Round& Median() const;

  std::string target;
  std::string workload;
  Shape shape;
  std::vector<Round> rounds{};
  bool audited = true;
};

// With `json`, each gives one object a line.
std::string ResultsText(const std::vector<Series>& all, bool json);
std::string ProbesText(const ProbeTimes& times, bool json);

// Rates alone: a row for each workload, and a column for each target.
std::string GridText(const std::vector<Series>& all);

}  // namespace hotledger

#endif  // BENCH_RESULTS_H_
