// Every text in a report is the benchmark's own, so none needs escaping.

#include "bench/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>

#include "engine/base/check.h"

namespace hotledger {
namespace {

constexpr double kPlotWidth = 760;
constexpr std::array<std::string_view, 3> kInks = {"#1668c7", "#b86a00", "#c42b3f"};

std::string Briefly(double value) {
  return value >= 1e6   ? fmt::format("{:.3g}M", value / 1e6)
         : value >= 1e3 ? fmt::format("{:.3g}k", value / 1e3)
                        : fmt::format("{:.3g}", value);
}

std::string SvgText(double x, double y, std::string_view anchor, std::string_view text,
                    std::string_view ink = "#1c2330") {
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}" fill="{}">{}</text>)"
                     "\n",
                     x, y, anchor, ink, text);
}

std::string Svg(std::string_view title, double height, const std::string& body) {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="13">)"
      "\n"
      R"(<rect width="100%" height="100%" fill="#fff"/><text x="12" y="24" font-weight="bold">{2}</text>)"
      "\n{3}</svg>\n",
      kPlotWidth, height, title, body);
}

std::string Bars(const std::vector<Series>& all) {
  constexpr double kLeft = 240;
  constexpr double kRow = 26;
  double most = 1;
  for (const Series& series : all) most = std::max(most, series.Median().per_second);
  const bool one_workload = all.front().workload == all.back().workload;
  std::string body;
  double y = 40;
  for (const Series& series : all) {
    const double rate = series.Median().per_second;
    const double width = std::max(1.0, (kPlotWidth - kLeft - 70) * rate / most);
    body += SvgText(kLeft - 8, y + 14, "end",
                    one_workload ? series.target : series.target + ", " + series.workload);
    body += fmt::format(R"(<rect x="{}" y="{}" width="{:.1f}" height="19" fill="{}"/>)", kLeft, y,
                        width, series.target == all.front().target ? kInks[0] : "#9aa5b6");
    body += SvgText(kLeft + width + 6, y + 14, "start", Briefly(rate));
    y += kRow;
  }
  const Series& first = all.front();
  return Svg(fmt::format("Commands a second: {}{} connections x {} in flight",
                         one_workload ? first.workload + ", " : "", first.shape.connections,
                         first.shape.depth),
             y + 10, body);
}

struct Curve {
  std::string label;
  std::vector<std::pair<double, double>> points{};
};

// A round step of which about five reach `most`.
double TickFor(double most) {
  const double power = std::pow(10, std::floor(std::log10(most / 5)));
  const double steps = most / 5 / power;
  return power * (steps <= 1 ? 1 : steps <= 2 ? 2 : steps <= 5 ? 5 : 10);
}

// Both axes start at 0. A value above `y_limit` is drawn at `y_limit`.
std::string Curves(std::string_view title, std::string_view across,
                   const std::vector<Curve>& curves, double y_limit) {
  constexpr double kLeft = 60;
  constexpr double kTop = 60;
  constexpr double kBottom = 280;
  constexpr double kRight = kPlotWidth - 30;
  double most_x = 1;
  double most_y = 1;
  for (const Curve& curve : curves) {
    for (const auto& [x, y] : curve.points) {
      most_x = std::max(most_x, x);
      most_y = std::max(most_y, std::min(y, y_limit));
    }
  }
  const double x_tick = TickFor(most_x);
  const double y_tick = TickFor(most_y);
  const double x_ticks = std::ceil(most_x / x_tick);
  const double y_ticks = std::ceil(most_y / y_tick);
  const auto at_x = [&](double x) { return kLeft + (kRight - kLeft) * x / x_tick / x_ticks; };
  const auto at_y = [&](double y) {
    return kBottom - (kBottom - kTop) * std::min(y, y_limit) / y_tick / y_ticks;
  };

  std::string body = SvgText((kLeft + kRight) / 2, kBottom + 40, "middle", across);
  for (int i = 0; i <= x_ticks; ++i)
    body += SvgText(at_x(i * x_tick), kBottom + 18, "middle", Briefly(i * x_tick));
  for (int i = 0; i <= y_ticks; ++i) {
    body += fmt::format(R"(<path d="M{} {:.0f}H{}" stroke="#dde1e8"/>)", kLeft, at_y(i * y_tick),
                        kRight);
    body += SvgText(kLeft - 8, at_y(i * y_tick) + 4, "end", Briefly(i * y_tick));
  }
  for (size_t i = 0; i < curves.size(); ++i) {
    std::string points;
    for (const auto& [x, y] : curves[i].points)
      points += fmt::format("{:.1f},{:.1f} ", at_x(x), at_y(y));
    body += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)",
                        points, kInks.at(i));
    body += SvgText(kLeft + 90 * static_cast<double>(i), kTop - 14, "start", curves[i].label,
                    kInks.at(i));
  }
  return Svg(title, kBottom + 52, body);
}

std::string LatencyPlot(const std::vector<Series>& ramp) {
  constexpr double kHighestMs = 50;
  std::vector<Curve> curves = {{"p50"}, {"p99"}, {"p99.9"}};
  for (const Series& step : ramp) {
    const Round& round = step.Median();
    size_t curve = 0;
    for (const double us : {round.p50_us, round.p99_us, round.p999_us})
      curves[curve++].points.emplace_back(step.shape.rate, us / 1000);
  }
  return Curves("Latency from when each command was due, in milliseconds, up to 50",
                "Commands offered a second", curves, kHighestMs);
}

std::string TimelinePlot(const Series& series) {
  Curve curve{series.target};
  for (const int64_t count : series.Median().each_second)
    curve.points.emplace_back(curve.points.size() + 1, count);
  return Curves("Commands answered in each second", "Seconds", {curve}, HUGE_VAL);
}

absl::Status WriteText(const std::filesystem::path& path, const std::string& text) {
  std::ofstream file(path);
  return file << text << std::flush ? absl::OkStatus()
                                    : absl::UnavailableError("can't write " + path.string());
}

}  // namespace

absl::Status WriteReport(const std::filesystem::path& folder, const std::vector<Series>& all,
                         const std::vector<Series>& ramp) {
  std::string page = "<!doctype html>\n<meta charset=\"utf-8\">\n<title>hotledger-bench</title>\n";
  const auto add = [&](const char* name, const std::string& svg, const std::vector<Series>& rows) {
    page += fmt::format("{}<pre>{}</pre>\n", svg, ResultsText(rows, /*json=*/false));
    return WriteText(folder / name, svg);
  };
  RETURN_IF_ERROR(add("throughput.svg", Bars(all), all));
  if (!ramp.empty()) RETURN_IF_ERROR(add("latency.svg", LatencyPlot(ramp), ramp));
  if (all.front().Median().each_second.size() >= 2)
    RETURN_IF_ERROR(add("timeline.svg", TimelinePlot(all.front()), {}));
  return WriteText(folder / "report.html", page);
}

}  // namespace hotledger
