#include "net/server/metrics/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <boost/json/value.hpp>
#include <cmath>
#include <iterator>
#include <vector>

#include "engine/json/json_writer.h"
#include "net/server/policy/copy_records.h"

namespace hotledger {
namespace {

// A name that ends in _total is a counter.
struct Figure {
  std::string_view name;
  int64_t value;
  std::string_view help;
};

// A standby may hear of a copy's last entry before it has that entry itself.
Seq EntriesBehind(const CopyRecord& copy, const Readings& now) {
  return std::max<Seq>(0, now.pipeline.size.entries - copy.seq);
}

// The last backup, and the worst figures among the mirrors. An empty time is unknown.
struct CopyFigures {
  explicit CopyFigures(const Readings& now) {
    for (const CopyRecord& copy : now.copies) {
      const std::optional<int64_t> seconds = SecondsBehind(copy, now.pipeline.time);
      if (copy.mirror.empty()) {
        backup_seq = copy.seq;
        backup_age_s = seconds;
        continue;
      }
      ++mirrors;
      mirror_lag_entries = std::max(mirror_lag_entries, EntriesBehind(copy, now));
      mirror_lag_s = seconds && mirror_lag_s ? std::max(seconds, mirror_lag_s) : std::nullopt;
    }
  }

  Seq backup_seq = 0;
  std::optional<int64_t> backup_age_s{};
  int64_t mirrors = 0;
  Seq mirror_lag_entries = 0;
  std::optional<int64_t> mirror_lag_s = 0;
};

std::vector<Figure> FiguresOf(const Readings& now, const Meters::Counts& totals) {
  const CopyFigures copies(now);
  const LedgerSize& size = now.pipeline.size;
  const HistoryGauges& history = now.pipeline.history;
  const auto flag = [](bool on) { return static_cast<int64_t>(on); };
  return {
      {"serving", flag(!now.pipeline.standing_by && !now.pipeline.failed),
       "1 if this node takes commands"},
      {"ready", flag(now.ready),
       "1 if this node takes commands, or is a standby that has caught up"},
      {"uptime_seconds", now.uptime_s, "Since the daemon started"},
      {"last_seq", size.entries, "The last durable entry"},
      {"accounts", size.accounts, "Accounts in the ledger"},
      {"open_holds", size.open_holds, "Holds that are not yet closed"},
      {"connections", now.connections, "Open connections, of all protocols"},
      {"in_flight_commands", now.in_flight, "Admitted and not yet answered"},
      {"queued_commands", now.pipeline.queued, "Admitted and not yet applied"},
      {"disk_used_bytes", now.capacity.disk.used_bytes, "The size of the ledger's folder"},
      {"disk_free_bytes", now.capacity.disk.free_bytes, "Free space on its disk"},
      {"memory_used_bytes", now.capacity.memory.used_bytes,
       "The daemon's memory, without the page cache"},
      {"memory_free_bytes", now.capacity.memory.free_bytes, "What is left under its nearest limit"},
      {"memory_reserved_bytes", size.reserved_memory_bytes,
       "Writes are refused while less memory than this is free"},
      {"writes_refused", flag(size.writes_refused || now.node.writes_refused),
       "1 if writes are refused for lack of disk space or memory"},
      {"clock_skew_seconds",
       std::chrono::round<std::chrono::seconds>(now.pipeline.clock_skew).count(),
       "How far the wall clock is ahead of the ledger's time, or 0 if they agree"},
      {"test_clock", flag(now.pipeline.test_clock),
       "1 if the ledger's time moves only when told to"},
      {"base_seq", history.base_seq, "Entries up to this one have left the node"},
      {"sealed_seq", history.sealed_seq, "The last entry in a compressed segment"},
      {"has_archive", flag(history.has_archive), "1 if this node has an archive"},
      {"archived_seq", history.archived_seq, "The last entry that the archive is known to hold"},
      {"archive_lag_seconds", std::chrono::floor<std::chrono::seconds>(history.archive_lag).count(),
       "For how long the next entry has waited to be archived"},
      {"archive_failing", flag(!history.archive_problem.empty()),
       "1 if the last attempt to use the archive failed"},
      {"backup_seq", copies.backup_seq, "The last entry in the last backup"},
      {"mirrors", copies.mirrors, "SQL mirrors that have reported, and are not forgotten"},
      {"mirror_lag_entries", copies.mirror_lag_entries, "How far the slowest mirror is behind"},
      {"lag_entries", now.node.lag, "How far this standby is behind the cluster's log"},
      {"log_bytes", now.node.log_bytes, "The size of the cluster's log in etcd"},
      {"etcd_used_bytes", now.node.etcd_used_bytes, "What etcd uses of its quota, on the leader"},
      {"etcd_compaction_overdue", flag(now.node.etcd_compaction_overdue),
       "1 on the leader while nothing compacts etcd's history"},
      {"etcd_out_of_space", flag(now.node.etcd_out_of_space), "1 while etcd's NOSPACE alarm is on"},
      {"replays_total", totals.replays, "Commands whose key was known"},
      {"sync_stalls_total", totals.slow_syncs, "Syncs that took over 100 ms"},
  };
}

// A length of time that may be endless, which is +Inf in the metrics and null in JSON.
struct TimeFigure {
  std::string_view name;
  std::optional<int64_t> seconds;
  std::string_view help;
};

std::array<TimeFigure, 4> TimeFiguresOf(const Readings& now) {
  constexpr std::string_view kForecast = "At the recent rate of growth, or +Inf while use is level";
  const CopyFigures copies(now);
  return {{{"disk_full_in_seconds", now.capacity.disk_full_in_s, kForecast},
           {"memory_full_in_seconds", now.capacity.memory_full_in_s, kForecast},
           {"backup_age_seconds", copies.backup_age_s,
            "Since the last successful backup began, or +Inf if none is known"},
           {"mirror_lag_seconds", copies.mirror_lag_s,
            "Since the slowest mirror was last known to have every entry"}}};
}

boost::json::value SecondsJson(std::optional<int64_t> seconds) {
  return seconds ? boost::json::value(*seconds) : boost::json::value();
}

boost::json::array MirrorsJson(const Readings& now) {
  boost::json::array mirrors;
  for (const CopyRecord& copy : now.copies) {
    if (copy.mirror.empty()) continue;
    mirrors.push_back({{"name", copy.mirror},
                       {"lag_entries", EntriesBehind(copy, now)},
                       {"lag_seconds", SecondsJson(SecondsBehind(copy, now.pipeline.time))}});
  }
  return mirrors;
}

double MaintenanceStallSeconds(const Readings& now) {
  return std::chrono::duration<double>(now.pipeline.maintenance_stall).count();
}

class Exposition {
 public:
  void Family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = name;
    fmt::format_to(std::back_inserter(text),
                   "# HELP hotledger_{0} {1}.\n# TYPE hotledger_{0} {2}\n", name, help, type);
  }

  template <class Number>
  void Sample(std::string_view suffix, Number value) {
    fmt::format_to(std::back_inserter(text), "hotledger_{}{} {}\n", name_, suffix, value);
  }

  // Writes a histogram. Its bucket bounds are 1, 2 and 5 times each power of ten from `first`, and
  // are divided by `unit`.
  void Buckets(std::string_view name, std::string_view help, const Histogram& histogram,
               int64_t first, double unit) {
    Family(name, "histogram", help);
    for (int64_t power = first; power < first * 100'000; power *= 10) {
      for (const int64_t bound : {power, 2 * power, 5 * power}) {
        Sample(fmt::format("_bucket{{le=\"{}\"}}", static_cast<double>(bound) / unit),
               histogram.CountUpTo(bound));
      }
    }
    Sample("_bucket{le=\"+Inf\"}", histogram.count());
    Sample("_sum", histogram.sum() / unit);
    Sample("_count", histogram.count());
  }

  std::string text;

 private:
  std::string_view name_;
};

boost::json::object MicrosecondsJson(const Histogram& times) {
  return {{"p50", std::llround(times.PercentileUs(50))},
          {"p99", std::llround(times.PercentileUs(99))}};
}

}  // namespace

std::string PrometheusText(const Readings& readings, const Meters::Counts& totals) {
  Exposition out;
  out.Family("commands_total", "counter", "Commands answered, by op and status");
  for (size_t op = 0; op < totals.outcomes.size(); ++op) {
    for (size_t code = 0; code < kStatusCount; ++code) {
      if (totals.outcomes[op][code] == 0) continue;
      out.Sample(fmt::format(R"({{op="{}",status="{}"}})", op < kOpCount ? kOps[op].name : "none",
                             StatusName(static_cast<Status>(code))),
                 totals.outcomes[op][code]);
    }
  }
  out.Buckets("latency_seconds", "From a command's admission until its reply is ready",
              totals.latency, 100'000, 1e9);
  out.Buckets("sync_seconds", "The time to make one group durable", totals.sync_time, 100'000, 1e9);
  out.Buckets("group_entries", "Entries made durable by one sync", totals.sync_entries, 1, 1);
  out.Family("upkeep_stall_seconds_total", "counter",
             "Time for which commands were held back for the key index");
  out.Sample("", MaintenanceStallSeconds(readings));
  out.Family("role", "gauge", "1 for this node's role");
  for (const std::string_view role : {"single", "leader", "standby"}) {
    out.Sample(fmt::format("{{role=\"{}\"}}", role), static_cast<int>(role == readings.node.role));
  }
  for (const Figure& figure : FiguresOf(readings, totals)) {
    out.Family(figure.name, figure.name.ends_with("_total") ? "counter" : "gauge", figure.help);
    out.Sample("", figure.value);
  }
  for (const auto& [name, seconds, help] : TimeFiguresOf(readings)) {
    out.Family(name, "gauge", help);
    out.Sample("", seconds ? std::to_string(*seconds) : "+Inf");
  }
  return std::move(out.text);
}

boost::json::object StatusJson(const Readings& readings, const Meters::Counts& totals,
                               const Meters::Recent& recent) {
  boost::json::object status = {{"role", readings.node.role},
                                {"address", readings.node.address},
                                {"leader", readings.node.leader},
                                {"problem", readings.node.problem},
                                {"archive_problem", readings.pipeline.history.archive_problem},
                                {"time", TimeText(readings.pipeline.time)}};
  for (const Figure& figure : FiguresOf(readings, totals)) status[figure.name] = figure.value;
  for (const TimeFigure& figure : TimeFiguresOf(readings))
    status[figure.name] = SecondsJson(figure.seconds);
  status["mirror_lags"] = MirrorsJson(readings);
  status["upkeep_stall_ms_total"] = std::llround(MaintenanceStallSeconds(readings) * 1000);

  boost::json::object outcomes;
  for (size_t code = 0; code < kStatusCount; ++code) {
    const auto one = static_cast<Status>(code);
    if (recent.counts.Of(one) != 0) outcomes[StatusName(one)] = recent.counts.Of(one);
  }
  boost::json::array hottest;
  for (const auto& [account, commands] : recent.hottest) {
    hottest.push_back({{"account", account}, {"commands", commands}});
  }
  status["recent"] = {{"ms", std::max<int64_t>(1, std::llround(recent.seconds * 1000))},
                      {"outcomes", std::move(outcomes)},
                      {"latency_us", MicrosecondsJson(recent.counts.latency)},
                      {"sync_us", MicrosecondsJson(recent.counts.sync_time)},
                      {"group_entries", recent.counts.sync_entries.Percentile(50)},
                      {"hottest", std::move(hottest)}};

  boost::json::array history;
  for (const Meters::Second& second : recent.history) {
    history.push_back({{"time", TimeText(second.end)},
                       {"ok", second.ok},
                       {"refused", second.refused},
                       {"shed", second.shed},
                       {"p50_us", std::llround(second.p50_us)},
                       {"p99_us", std::llround(second.p99_us)}});
  }
  status["history"] = std::move(history);
  return status;
}

// It lists what stays, so that a new figure is left out until someone adds it here.
boost::json::object WithoutLedgerFigures(const boost::json::object& status) {
  boost::json::object kept = {{"scoped", true}};
  for (const std::string_view name : {"role", "address", "leader", "time", "serving", "test_clock",
                                      "clock_skew_seconds", "uptime_seconds", "writes_refused"}) {
    kept[name] = status.at(name);
  }
  const boost::json::value& recent = status.at("recent");
  kept["recent"] = {{"ms", recent.at("ms")}, {"hottest", recent.at("hottest")}};
  return kept;
}

}  // namespace hotledger
