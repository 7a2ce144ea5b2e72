#include "bench/cpu_time.h"

#include <unistd.h>
#include <array>
#include <fstream>
#include <string>

namespace hotledger {

double MachineCpuSeconds() {
  std::ifstream stat("/proc/stat");
  std::string label;
  std::array<double, 7> ticks{};
  stat >> label;
  for (double& kind : ticks) stat >> kind;
  const auto [user, nice, system, idle, io_wait, irq, soft_irq] = ticks;
  return (user + nice + system + irq + soft_irq) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace hotledger
