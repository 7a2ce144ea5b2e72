#include "bench/results.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "tools/common/table.h"

namespace hotledger {
namespace {

// Empty for 0, which stands for what does not apply.
std::string Rounded(double value) { return value == 0 ? "" : fmt::format("{:.0f}", value); }

std::string JsonLineOf(const Series& series) {
  const Round& round = series.Median();
  return fmt::format(
      R"({{"target":"{}","workload":"{}","connections":{},"depth":{},"offered":{:.0f},"count":{},"shed":{},"rounds":{},)"
      R"("per_second":{:.0f},"p50_us":{:.1f},"p99_us":{:.1f},"p999_us":{:.1f},"cpu_us":{:.3f},"audit":"{}","each_second":[{}]}})"
      "\n",
      series.target, series.workload, series.shape.connections, series.shape.depth,
      series.shape.rate, round.answered, round.shed, series.rounds.size(), round.per_second,
      round.p50_us, round.p99_us, round.p999_us, round.cpu_us, series.audited ? "ok" : "none",
      fmt::join(round.each_second, ","));
}

}  // namespace

const Round& Series::Median() const {
  std::vector<const Round*> sorted;
  sorted.reserve(rounds.size());
  for (const Round& round : rounds) sorted.push_back(&round);
  std::sort(sorted.begin(), sorted.end(), [&](const Round* a, const Round* b) {
    return shape.rate == 0 ? a->per_second < b->per_second : a->p99_us > b->p99_us;
  });
  return *sorted[(sorted.size() - 1) / 2];
}

std::string ResultsText(const std::vector<Series>& all, bool json) {
  TextTable table({"TARGET", "WORKLOAD", "SHAPE", ">OFFERED", ">COMMANDS", ">SHED", ">PER SECOND",
                   ">P50 US", ">P99 US", ">P99.9 US", ">CPU US", ">FIRST ROW / THIS"});
  std::string lines;
  for (const Series& series : all) {
    const Round& round = series.Median();
    const bool compares = all.size() > 1 && series.shape.rate == 0;
    table.AddRow({series.target, series.workload,
                  fmt::format("{} x {}", series.shape.connections, series.shape.depth),
                  Rounded(series.shape.rate), std::to_string(round.answered),
                  Rounded(static_cast<double>(round.shed)), Rounded(round.per_second),
                  Rounded(round.p50_us), Rounded(round.p99_us), Rounded(round.p999_us),
                  round.cpu_us == 0 ? "" : fmt::format("{:.2f}", round.cpu_us),
                  compares
                      ? fmt::format("{:.2f}", all.front().Median().per_second / round.per_second)
                      : ""});
    lines += JsonLineOf(series);
  }
  return json ? lines : table.Text();
}

std::string ProbesText(const ProbeTimes& times, bool json) {
  TextTable table({"PROBE", ">COUNT", ">P50 US", ">P99 US"});
  std::string lines;
  for (const auto& [probe, latencies] : times) {
    const std::string p50 = fmt::format("{:.0f}", latencies.PercentileUs(50));
    const std::string p99 = fmt::format("{:.0f}", latencies.PercentileUs(99));
    table.AddRow({probe, std::to_string(latencies.count()), p50, p99});
    lines += fmt::format(R"({{"probe":"{}","count":{},"p50_us":{},"p99_us":{}}})"
                         "\n",
                         probe, latencies.count(), p50, p99);
  }
  return json ? lines : table.Text();
}

std::string GridText(const std::vector<Series>& all) {
  std::vector<std::string> titles = {"PER SECOND"};
  std::vector<std::vector<std::string>> rows;
  for (const Series& series : all) {
    if (rows.empty() || rows.back().front() != series.workload) rows.push_back({series.workload});
    if (rows.size() == 1) titles.push_back('>' + series.target);
    rows.back().push_back(Rounded(series.Median().per_second));
  }
  TextTable table(std::move(titles));
  for (auto& row : rows) table.AddRow(std::move(row));
  return table.Text();
}

}  // namespace hotledger
