#include "storage/clock_note.h"

#include <fstream>
#include <string>

#include "engine/runtime/ledger_clock.h"
#include "storage/files.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

constexpr const char* kClockFile = "CLOCK";

std::string BootId() {
  std::string id;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

}  // namespace

absl::Status WriteClockNote(const std::filesystem::path& folder, Time time) {
  const Time::duration offset = time.time_since_epoch() - ClockReading::Now().uptime;
  return ReplaceSmallFile(folder / kClockFile,
                          std::to_string(offset.count()) + ' ' + BootId() + '\n');
}

absl::Status RemoveClockNote(const std::filesystem::path& folder) {
  return RemoveAll(folder / kClockFile);
}

std::optional<Time> ReadClockNote(const std::filesystem::path& folder) {
  int64_t offset = 0;
  std::string boot;
  if (!(std::ifstream(folder / kClockFile) >> offset >> boot) || boot != BootId())
    return std::nullopt;
  return Time(ClockReading::Now().uptime + Time::duration(offset));
}

}  // namespace hotledger
