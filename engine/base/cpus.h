// How much CPU this process may use, which in a container is often far less than the machine has.

#ifndef ENGINE_BASE_CPUS_H_
#define ENGINE_BASE_CPUS_H_

#include <filesystem>
#include <optional>

namespace hotledger {

// The number of threads that can be busy at once: the CPUs in the calling thread's affinity mask,
// or the cgroup quota rounded up if that is less. It is at least 1. Each call reads a few files.
int UsableCpus();

// Whether a cgroup quota would stop this process before it had filled the CPUs that it may run on.
// Time spent polling is then taken from real work.
bool CpuQuotaBinds();

// Whether many threads are ready to run, right now, for each of the machine's CPUs. It looks for
// /proc under `root`.
bool CpusAreCrowded(const std::filesystem::path& root = "/");

// The lowest quota, in CPUs, of this process's cgroup and of every visible cgroup above it, in
// cgroup v1 or v2. It looks for /proc and the cgroup mounts under `root`.
std::optional<double> CgroupCpuQuota(const std::filesystem::path& root = "/");

}  // namespace hotledger

#endif  // ENGINE_BASE_CPUS_H_
