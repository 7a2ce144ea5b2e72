#include "engine/base/cpus.h"

#include <sched.h>

#include <filesystem>

#include "tests/support/program.h"

namespace hotledger {
namespace {

// The quota that is found in a tree with these files.
std::optional<double> QuotaAmong(const std::vector<std::pair<std::string, std::string>>& files) {
  const ScratchFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root / name).parent_path());
    WriteFile(root / name, text);
  }
  return CgroupCpuQuota(root / "");
}

constexpr const char* kCgroupV2Mount =
    "30 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(Cpus, TheLowestQuotaOfACgroupAndItsParentsCounts) {
  EXPECT_EQ(QuotaAmong({{"proc/self/mountinfo", kCgroupV2Mount},
                        {"proc/self/cgroup", "0::/pods/one/ledger\n"},
                        {"sys/fs/cgroup/pods/cpu.max", "800000 100000\n"},
                        {"sys/fs/cgroup/pods/one/cpu.max", "150000 100000\n"},
                        {"sys/fs/cgroup/pods/one/ledger/cpu.max", "max 100000\n"},
                        {"sys/fs/cgroup/pods/other/cpu.max", "10000 100000\n"}}),
            1.5);
}

TEST(Cpus, AContainerFindsItsQuotaAtTheRootOfItsMount) {
  EXPECT_EQ(QuotaAmong({{"proc/self/mountinfo", kCgroupV2Mount},
                        {"proc/self/cgroup", "0::/\n"},
                        {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}),
            0.5);
  EXPECT_EQ(
      QuotaAmong({{"proc/self/mountinfo",
                   "40 30 0:31 /docker/c1 /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
                   "41 30 0:32 /docker/c1 /cg/my\\040cpu ro - cgroup cgroup rw,cpu,cpuacct\n"},
                  {"proc/self/cgroup", "5:cpuset:/elsewhere\n4:cpu,cpuacct:/docker/c1\n0::/\n"},
                  {"cg/my cpu/cpu.cfs_quota_us", "200000\n"},
                  {"cg/my cpu/cpu.cfs_period_us", "100000\n"}}),
      2);
}

TEST(Cpus, OnlyThreadsThatAreReadyNowMakeACrowd) {
  const ScratchFolder root;
  EXPECT_FALSE(CpusAreCrowded(root / ""));
  std::filesystem::create_directory(root / "proc");
  WriteFile(root / "proc/loadavg", "90000.25 90000.10 90000.05 3/100000 4242\n");
  EXPECT_FALSE(CpusAreCrowded(root / ""));
  WriteFile(root / "proc/loadavg", "0.25 0.10 0.05 90000/100000 4242\n");
  EXPECT_TRUE(CpusAreCrowded(root / ""));
}

TEST(Cpus, MissingOrUnreadableFilesMeanNoQuota) {
  EXPECT_EQ(QuotaAmong({}), std::nullopt);
  for (const char* limit : {"max 100000\n", "", "nonsense", "-1 100000", "100000 0"}) {
    EXPECT_EQ(QuotaAmong({{"proc/self/mountinfo", kCgroupV2Mount},
                          {"proc/self/cgroup", "0::/\n"},
                          {"sys/fs/cgroup/cpu.max", limit}}),
              std::nullopt)
        << limit;
  }
  // This process is outside the part of the hierarchy that it can see.
  EXPECT_EQ(QuotaAmong({{"proc/self/mountinfo", kCgroupV2Mount},
                        {"proc/self/cgroup", "0::/../other\n"},
                        {"sys/fs/cgroup/cpu.max", "50000 100000\n"}}),
            std::nullopt);
}

TEST(Cpus, AffinityLimitsTheCount) {
  std::jthread([] {
    cpu_set_t one{};
    CPU_SET(static_cast<size_t>(sched_getcpu()), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(UsableCpus(), 1);
    // A child process inherits this thread's mask.
    EXPECT_HAS(TestDaemon().log(), "usable CPUs: 1; network threads: 1;");
  }).join();
}

TEST(Cpus, TheFlagSetsTheNumberOfNetworkThreads) {
  const auto threads_with = [](const char* count) {
    const TestDaemon daemon({"--network-threads", count});
    EXPECT_TRUE(daemon.Client()->Run(Totals{}).ok());
    return std::distance(
        std::filesystem::directory_iterator(fmt::format("/proc/{}/task", daemon.pid())), {});
  };
  // RocksDB's own short-lived threads can blur the count a little.
  EXPECT_NEAR(static_cast<double>(threads_with("21") - threads_with("1")), 20, 4);

  const ScratchFolder scratch;
  for (const char* count : {"0", "65", "many"}) {
    const Outcome outcome = Hotledger({"serve", "--data", scratch / "ledger", "--listen",
                                       "127.0.0.1:0", "--network-threads", count});
    EXPECT_EQ(outcome.status, 2);
    EXPECT_HAS(outcome.errors, "--network-threads");
  }
}

}  // namespace
}  // namespace hotledger
