#include "tools/cli/control.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <cstdlib>

#include "absl/time/time.h"
#include "tools/cli/for_people.h"
#include "tools/common/table.h"
#include "tools/daemon/clock_watch.h"

namespace hotledger {
namespace {

using Json = boost::json::value;

std::string Megabytes(const Json& bytes) {
  return fmt::format("{} MB", bytes.as_int64() / 1'000'000);
}

// Returns nothing while use is level.
std::string ForecastText(const Json& seconds) {
  if (seconds.is_null()) return "";
  const double minutes = seconds.to_number<double>() / 60;
  const std::string time = minutes < 2          ? "under 2 minutes"
                           : minutes < 120      ? fmt::format("about {:.0f} minutes", minutes)
                           : minutes < 2 * 1440 ? fmt::format("about {:.0f} hours", minutes / 60)
                                                : fmt::format("about {:.0f} days", minutes / 1440);
  return fmt::format("; full in {} at the recent rate", time);
}

std::string AgeText(const Json& seconds) {
  if (seconds.is_null()) return "an unknown time";
  return seconds.as_int64() == 0 ? "0s" : absl::FormatDuration(absl::Seconds(seconds.as_int64()));
}

std::string Timing(const Json& us) {
  return fmt::format("p50 {:.2f} ms, p99 {:.2f} ms", us.at("p50").to_number<double>() / 1000,
                     us.at("p99").to_number<double>() / 1000);
}

std::string StatusText(const Json& status) {
  const auto of = [&](std::string_view name) { return Inert(ShownValue(status.at(name))); };
  const Json& recent = status.at("recent");
  const double seconds = recent.at("ms").to_number<double>() / 1000;
  std::string text;
  const auto line = [&](std::string_view label, const std::string& what) {
    text += fmt::format("{:9}{}\n", label, what);
  };
  line("role", fmt::format("{}, up for {} s", of("role"), of("uptime_seconds")));
  const bool scoped = status.as_object().contains("scoped");
  if (!scoped && status.at("role") != "single") {
    line("cluster", fmt::format("led by {}; this node, {}, is {} entries behind; {} of log in etcd",
                                status.at("leader") == "" ? "nobody" : of("leader"), of("address"),
                                of("lag_entries"), Megabytes(status.at("log_bytes"))));
  }
  if (!scoped && status.at("problem") != "") line("problem", of("problem"));
  line("time", of("time") + (status.at("test_clock") == 1
                                 ? ", on a test clock: only `hotledger advance-clock` moves it"
                                 : ""));
  if (const int64_t skew = status.at("clock_skew_seconds").as_int64(); skew != 0) {
    line("clock", fmt::format("the daemon's wall clock is {} {} the ledger's time",
                              absl::FormatDuration(absl::Seconds(std::abs(skew))),
                              skew > 0 ? "ahead of" : "behind"));
    line("", std::string(ClockAdvice(skew)));
  }
  const auto rate = [&](const Json& count) {
    return fmt::format("{:.1f}", count.to_number<double>() / seconds);
  };
  TextTable hottest({"HOTTEST ACCOUNTS", ">PER SECOND"});
  for (const Json& one : recent.at("hottest").as_array()) {
    hottest.AddRow({ShownValue(one.at("account")), rate(one.at("commands"))});
  }
  if (scoped) {
    if (status.at("writes_refused") == 1) line("problem", "writes are refused");
    line("scope", "this token sees only some accounts, so the ledger's own figures are left out");
    return recent.at("hottest").as_array().empty() ? text : text + '\n' + hottest.Text();
  }
  line("ledger", fmt::format("{} entries, {} accounts, {} open holds", of("last_seq"),
                             of("accounts"), of("open_holds")));
  if (status.at("sealed_seq") != 0 || status.at("base_seq") != 0) {
    line("history", fmt::format("on this node from entry {}, and sealed up to entry {}",
                                status.at("base_seq").as_int64() + 1, of("sealed_seq")));
  }
  if (status.at("has_archive") == 1) {
    const bool troubled = status.at("archive_problem") != "";
    line("archive", troubled && status.at("archived_seq") == 0
                        ? "is not known to hold any entry"
                        : fmt::format("holds up to entry {}, and is {} s behind",
                                      of("archived_seq"), of("archive_lag_seconds")));
    if (troubled) line("", of("archive_problem"));
  }
  if (const Json& age = status.at("backup_age_seconds"); !age.is_null()) {
    line("backup",
         fmt::format("holds up to entry {}, and began {} ago", of("backup_seq"), AgeText(age)));
  }
  for (const Json& mirror : status.at("mirror_lags").as_array()) {
    line("mirror",
         fmt::format("{} is {} entries and {} behind", Inert(ShownValue(mirror.at("name"))),
                     ShownValue(mirror.at("lag_entries")), AgeText(mirror.at("lag_seconds"))));
  }
  line("disk", fmt::format("{} used, {} free{}", Megabytes(status.at("disk_used_bytes")),
                           Megabytes(status.at("disk_free_bytes")),
                           ForecastText(status.at("disk_full_in_seconds"))));
  line("memory", fmt::format("{} used, {} free, of which writes need {}{}",
                             Megabytes(status.at("memory_used_bytes")),
                             Megabytes(status.at("memory_free_bytes")),
                             Megabytes(status.at("memory_reserved_bytes")),
                             ForecastText(status.at("memory_full_in_seconds"))));
  if (status.at("writes_refused") == 1) line("problem", "writes are refused; the log says why");
  line("load", fmt::format("{} connections, {} commands in flight, {} of them queued",
                           of("connections"), of("in_flight_commands"), of("queued_commands")));
  line("stalls", fmt::format("{} syncs over 100 ms, and {} ms for maintenance",
                             of("sync_stalls_total"), of("upkeep_stall_ms_total")));

  text += fmt::format("\nOver the last {:.0f} s:\n", seconds);
  if (recent.at("outcomes").as_object().empty()) return text + "no commands\n";
  line("latency", Timing(recent.at("latency_us")));
  line("sync", fmt::format("{}; {} entries in the median one", Timing(recent.at("sync_us")),
                           ShownValue(recent.at("group_entries"))));
  TextTable outcomes({"OUTCOME", ">PER SECOND"});
  for (const auto& outcome : recent.at("outcomes").as_object()) {
    outcomes.AddRow({outcome.key(), rate(outcome.value())});
  }
  return fmt::format("{}\n{}\n{}", text, outcomes.Text(), hottest.Text());
}

std::string FlowText(const Json& rules) {
  TextTable table({"RULE", "ACCOUNT", ">LIMIT"});
  table.AddRow({"rate", "", ShownValue(rules.at("rate"))});
  table.AddRow({"in-flight", "", ShownValue(rules.at("in_flight"))});
  table.AddRow({"account-rate", "", ShownValue(rules.at("account_rate"))});
  for (const auto& own : rules.at("accounts").as_object()) {
    table.AddRow({"account", own.key(), ShownValue(own.value())});
  }
  return table.Text();
}

}  // namespace

Exit SendControlRequest(const Location& location, const boost::json::object& request, bool json,
                        const std::function<std::string(const Json&)>& render) {
  const auto ledger = OpenOrConnect(location, /*create=*/false);
  if (!ledger.ok()) return Report(ledger.status());
  Batch batch;
  batch.AddControl(boost::json::serialize(request));
  const Replies replies = (*ledger)->Run(std::move(batch));
  const Reply reply = *replies.begin();
  if (!reply.ok()) {
    Tell(ForPeople(reply));
    return ExitFor(reply.status);
  }
  try {
    return Report(Print(json ? reply.document + '\n' : render(boost::json::parse(reply.document))));
  } catch (const std::exception& error) {
    return Report(absl::InternalError(fmt::format("the answer is malformed: {}", error.what())));
  }
}

std::string ShownValue(const Json& value) {
  return value.is_string() ? std::string(value.get_string()) : boost::json::serialize(value);
}

Exit ShowStatus(const Location& location, bool json) {
  return SendControlRequest(location, {{"op", "status"}}, json, StatusText);
}

Exit RunHandover(const Location& location, bool json) {
  return SendControlRequest(location, {{"op", "handover"}}, json,
                            [](const Json& /*ok*/) { return "the leader has stepped down\n"; });
}

Exit RunForgetMirror(const Location& location, const std::string& name, bool json) {
  return SendControlRequest(
      location, {{"op", "forget_mirror"}, {"name", name}}, json,
      [](const Json& /*ok*/) { return "forgotten until it reports again\n"; });
}

Exit RunFlow(const Location& location, const FlowFlags& flags, bool json) {
  boost::json::object request;
  if (flags.rate) request["rate"] = *flags.rate;
  if (flags.account_rate) request["account_rate"] = *flags.account_rate;
  if (flags.in_flight) request["in_flight"] = *flags.in_flight;
  boost::json::object accounts;
  for (const auto& [account, rate] : flags.accounts) accounts[account] = rate;
  if (!accounts.empty()) request["accounts"] = std::move(accounts);
  const char* const op = request.empty() ? "flow" : "set_flow";
  request["op"] = op;
  return SendControlRequest(location, request, json, FlowText);
}

}  // namespace hotledger
