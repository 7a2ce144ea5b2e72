#ifndef TOOLS_COMMON_PROGRESS_BAR_H_
#define TOOLS_COMMON_PROGRESS_BAR_H_

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <utility>

#include "tools/common/location.h"

namespace hotledger {

// Draws a progress bar on standard error, if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label) : label_(label) { Show(0, 1); }
  ~ProgressBar() { End(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  std::function<void(Seq done, Seq total)> progress() {
    return [this](Seq done, Seq total) { Show(done, total); };
  }

  // Clears the bar, and returns the seconds since it appeared.
  double End() {
    if (std::exchange(visible_, false)) Tell("\r\033[K");
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

  void Show(Seq done, Seq total) {
    constexpr int kWidth = 40;
    const auto percent = static_cast<int>(100 * done / std::max<Seq>(total, 1));
    if (!visible_ || percent == std::exchange(percent_, percent)) return;
    Tell(fmt::format("\r{} [{:{}}] {}%", label_,
                     std::string(static_cast<size_t>(kWidth * percent / 100), '#'), kWidth,
                     percent));
  }

 private:
  std::string_view label_;
  bool visible_ = isatty(STDERR_FILENO) != 0;
  int percent_ = -1;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace hotledger

#endif  // TOOLS_COMMON_PROGRESS_BAR_H_
