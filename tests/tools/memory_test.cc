// The memory limit, and the forecasts of memory and disk.

#include <sys/resource.h>

#include <boost/json/parse.hpp>
#include <filesystem>
#include <functional>
#include <map>

#include "engine/base/memory_gauge.h"
#include "net/server/metrics/forecast.h"
#include "net/server/metrics/report.h"
#include "tests/support/fake_disk.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

using KernelFiles = std::map<std::string, std::string>;

void WriteKernelFiles(const ScratchFolder& root, const KernelFiles& files) {
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    WriteFile(root / name, text);
  }
}

int64_t FreeMemoryAmong(const KernelFiles& files) {
  const ScratchFolder root;
  WriteKernelFiles(root, {{"proc/meminfo", "MemFree: 1 kB\nMemAvailable:      50 kB\n"},
                          {"proc/self/status", "VmSize:\t  8 kB\nVmData:\t  4 kB\n"}});
  WriteKernelFiles(root, files);
  return MemoryGauge(root / "").Measure().free_bytes;
}

TEST(MemoryGauge, TheNearestLimitOfCgroupV2CountsWithoutThePageCache) {
  KernelFiles files = {{"proc/self/mountinfo", "30 23 0:26 / /cg rw - cgroup2 cgroup2 rw\n"},
                       {"proc/self/cgroup", "0::/pod/ledger\n"},
                       {"cg/pod/ledger/memory.max", "max\n"},
                       {"cg/pod/memory.max", "9000\n"},
                       {"cg/pod/memory.current", "8990\n"},
                       {"cg/pod/memory.stat",
                        "anon 1500\nfile 7400\nshmem 400\ninactive_file 4000\nactive_file 3000\n"
                        "slab_reclaimable 40\n"}};
  EXPECT_EQ(FreeMemoryAmong(files), 7050);
  files["cg/pod/ledger/memory.high"] = "3000\n";
  files["cg/pod/ledger/memory.current"] = "1000\n";
  EXPECT_EQ(FreeMemoryAmong(files), 2000);
}

TEST(MemoryGauge, TheLimitOfCgroupV1CountsEvenIfItsOwnerIsHidden) {
  KernelFiles files = {
      {"proc/self/mountinfo", "40 30 0:31 /pod /cg rw - cgroup cgroup rw,memory\n"},
      {"proc/self/cgroup", "4:memory:/pod/ledger\n"},
      {"cg/ledger/memory.limit_in_bytes", "9223372036854771712\n"},
      {"cg/ledger/memory.stat",
       "rss 7\nhierarchical_memory_limit 9000\ntotal_cache 7000\ntotal_rss 1500\ntotal_shmem "
       "400\n"}};
  EXPECT_EQ(FreeMemoryAmong(files), 7100);
  files["cg/memory.limit_in_bytes"] = "9000\n";
  files["cg/memory.stat"] = "hierarchical_memory_limit 9000\ntotal_rss 8000\n";
  EXPECT_EQ(FreeMemoryAmong(files), 1000);
}

TEST(MemoryGauge, WithoutACgroupTheMachineAndTheResourceLimitsCount) {
  EXPECT_EQ(FreeMemoryAmong({}), 50 * 1024);
  EXPECT_EQ(FreeMemoryAmong({{"proc/self/limits",
                              "Max data size   unlimited  unlimited  bytes\n"
                              "Max address space   9192   unlimited  bytes\n"}}),
            1000);
  EXPECT_EQ(FreeMemoryAmong({{"proc/self/limits", "Max data size   4196  9999  bytes\n"}}), 100);
  EXPECT_EQ(MemoryGauge("/no/such/root").Measure().free_bytes, INT64_MAX);
}

TEST(MemoryGauge, ItMeasuresRarelyUnlessTheLimitIsNear) {
  using std::chrono::milliseconds;
  const ScratchFolder root;
  MemoryGauge gauge(root / "");
  const auto start = MemoryGauge::Clock::now();
  const auto free_kb = [&](int64_t really, int ms) {
    WriteKernelFiles(root, {{"proc/meminfo", fmt::format("MemAvailable: {} kB\n", really)}});
    return gauge.RecentFreeBytes(start + milliseconds(ms)) / 1024;
  };
  EXPECT_EQ(free_kb(8'000'000, 0), 8'000'000);
  EXPECT_EQ(free_kb(100'000, 999), 8'000'000);
  EXPECT_EQ(free_kb(100'000, 1000), 100'000);
  EXPECT_EQ(free_kb(5, 1030), 5);
}

TEST(MemoryLimit, NewWritesAreRefusedWhileReadsReplaysExpiriesAndRetainGoOn) {
  FakeDisk disk;
  const auto ledger = LedgerOn(disk.Open());
  Fund(*ledger, "a", 10);
  ledger->Run(Hold{"hold", {{"a", kOutside, 4}}, 200});
  disk.spare_memory_bytes = 50'000'000;
  const Reply refused = ledger->Run(Deduct{"k", "a", 1});
  EXPECT_EQ(refused.status, Status::kOverloaded);
  EXPECT_HAS(refused.message, "memory");
  EXPECT_TRUE(ledger->Run(Credit{"fund-a", "a", 10}).replayed);
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Balance{"a"}).accounts.at(0).held == 0; }));
  EXPECT_EQ(ledger->Run(Retain{.key = "r", .keys_ms = 86'400'000}).status, Status::kOk);
  disk.spare_memory_bytes = INT64_MAX;
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Deduct{"k", "a", 1}).ok(); }));
}

TEST(MemoryLimit, ADaemonThatFillsItsLimitRefusesWritesAndResumesOnceItIsRaised) {
  if (kMemoryFactor > 1) GTEST_SKIP() << "a sanitizer maps its memory in advance";
  const TestDaemon daemon(kAllProtocols);
  const auto ledger = Connect(daemon.address(), {.token = kToken, .retry_share = 0}).value();
  Fund(*ledger, "a", 10);
  const auto status = [&] { return boost::json::parse(daemon.Tell({"status", "--json"})); };
  EXPECT_TRUE(status().at("memory_full_in_seconds").is_null());
  EXPECT_HAS(Exchange(daemon.http(), "GET /metrics HTTP/1.1\r\n\r\n"),
             "\nhotledger_disk_full_in_seconds +Inf\n");

  const std::string facts = ReadFile(fmt::format("/proc/{}/status", daemon.pid()));
  const int64_t bytes = std::stoll(facts.substr(facts.find("VmData:") + 7)) * 1024 +
                        status().at("memory_reserved_bytes").as_int64() + 40'000'000;
  rlimit limit{static_cast<rlim_t>(bytes), RLIM_INFINITY};
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_DATA, &limit, nullptr), 0);
  Reply last;
  for (int next = 0; last.ok() && next < 3'000'000;) {
    Batch batch;
    while (batch.size() < 4000) batch.Add(Open{fmt::format("{:0>128}", next++)});
    for (const Reply& reply : ledger->Run(std::move(batch))) last = reply;
  }
  ASSERT_EQ(last.status, Status::kOverloaded) << daemon.log();
  EXPECT_HAS(last.message, "memory");
  EXPECT_EQ(BalanceOf(*ledger, "a"), 10);
  EXPECT_TRUE(
      Eventually([&] { return daemon.log().find("MB of memory is free") != std::string::npos; }));
  EXPECT_HAS(daemon.Tell({"status"}), "writes are refused");

  limit.rlim_cur = RLIM_INFINITY;
  ASSERT_EQ(prlimit(daemon.pid(), RLIMIT_DATA, &limit, nullptr), 0);
  EXPECT_TRUE(Eventually([&] { return ledger->Run(Deduct{"k", "a", 1}).ok(); }));
  EXPECT_EQ(status().at("writes_refused"), 0);
}

constexpr int64_t kForecastMb = 1'000'000;

// The forecast at each tenth second, for a disk of 100 GB with `used` bytes at each second.
std::vector<std::optional<int64_t>> ForecastsFor(int64_t seconds,
                                                 const std::function<int64_t(int64_t)>& used) {
  Forecast forecast;
  std::vector<std::optional<int64_t>> all;
  for (int64_t s = 0; s <= seconds; s += 10) {
    all.push_back(forecast.Add(Forecast::Clock::time_point(std::chrono::seconds(s)), used(s),
                               100'000 * kForecastMb - used(s)));
  }
  return all;
}

TEST(Forecast, SteadyGrowthGivesTheTimeLeftDespiteBuffersAndJumps) {
  const auto all = ForecastsFor(
      7200, [](int64_t s) { return (s + s % 50 * 4 + (s > 6000 ? 10'000 : 0)) * kForecastMb; });
  EXPECT_EQ(all.at(5), std::nullopt);
  EXPECT_NEAR(static_cast<double>(all.at(500).value()), 95'000, 1000);
  EXPECT_NEAR(static_cast<double>(all.back().value()), 82'800, 1000);
}

TEST(Forecast, LevelUseGivesNone) {
  const auto none_from = [](int64_t first, const std::function<int64_t(int64_t)>& used) {
    const auto all = ForecastsFor(30'000, used);
    return std::count(all.begin() + first / 10, all.end(), std::nullopt) == 3001 - first / 10;
  };
  EXPECT_TRUE(none_from(0, [](int64_t s) { return (s < 20 ? s * 20 : 400) * kForecastMb; }));
  EXPECT_TRUE(none_from(0, [](int64_t s) { return (s < 5000 ? 400 : 9000) * kForecastMb; }));
  EXPECT_TRUE(none_from(0, [](int64_t s) { return (40'000 - s) * kForecastMb; }));
  // A retention drops history every two hours.
  EXPECT_TRUE(none_from(9000, [](int64_t s) { return (50'000 + s % 7200) * kForecastMb; }));
  // An import has ended.
  EXPECT_TRUE(none_from(4300, [](int64_t s) { return std::min<int64_t>(s, 3000) * kForecastMb; }));
}

TEST(Forecast, StatusAndMetricsShowIt) {
  Readings readings{};
  readings.capacity.disk_full_in_s = 7200;
  const Meters::Counts totals;
  EXPECT_HAS(PrometheusText(readings, totals), "\nhotledger_disk_full_in_seconds 7200\n");
  EXPECT_EQ(StatusJson(readings, totals, {}).at("disk_full_in_seconds"), 7200);
}

}  // namespace
}  // namespace hotledger
