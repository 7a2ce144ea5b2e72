#include "tools/webhook/position_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>

#include <boost/json/parse.hpp>
#include <cerrno>
#include <filesystem>

#include "engine/base/check.h"
#include "engine/format/feed_schema.h"
#include "storage/files.h"
#include "storage/small_files.h"

namespace hotledger {
namespace {

constexpr uintmax_t kPositionFileBytes = 4096;

std::optional<FeedPosition> ParsePosition(const std::string& text) {
  boost::json::error_code error;
  const boost::json::value value = boost::json::parse(text, error);
  const auto number = [&](const char* pointer) -> std::optional<int64_t> {
    const boost::json::value* const field = value.find_pointer(pointer, error);
    return field != nullptr && field->is_int64() ? std::optional(field->get_int64()) : std::nullopt;
  };
  const auto id = [&](const char* pointer) -> std::optional<int64_t> {
    const boost::json::value* const field = value.find_pointer(pointer, error);
    return field != nullptr && field->is_string() ? IdFrom(field->get_string()) : std::nullopt;
  };
  const std::optional<int64_t> time = number("/time_us");
  const FeedPosition position{number("/seq").value_or(-1), id("/ledger"), id("/history"),
                              Time(Time::duration(time.value_or(0)))};
  if (position.seq < 0 || position.seq >= kMaxAmount || !position.ledger || !position.history ||
      !time)
    return std::nullopt;
  return position;
}

}  // namespace

PositionFile::~PositionFile() {
  if (lock_ >= 0) close(lock_);
}

absl::StatusOr<std::optional<FeedPosition>> PositionFile::Take() {
  const absl::Status foreign = absl::InvalidArgumentError(
      fmt::format("{} is not a position that `hotledger webhook` saved; name a new file", path_));
  std::error_code error;
  if (Exists(path_) && std::filesystem::file_size(path_, error) > kPositionFileBytes)
    return foreign;
  // The file itself is replaced at each save, so it can't carry the lock.
  const std::string lock_path = path_ + ".lock";
  lock_ = open(lock_path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (lock_ < 0)
    return absl::InvalidArgumentError(SystemError("create", lock_path, errno).message());
  if (flock(lock_, LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return SystemError("lock", lock_path, errno);
    return absl::InvalidArgumentError(
        fmt::format("another webhook is using {}; each needs a position file of its own", path_));
  }
  ASSIGN_OR_RETURN(const std::optional<std::string> text, ReadSmallFile(path_));
  if (!text) return std::nullopt;
  const std::optional<FeedPosition> position = ParsePosition(*text);
  if (!position) return foreign;
  return position;
}

absl::Status PositionFile::Save(const FeedPosition& position) const {
  return ReplaceSmallFile(
      std::filesystem::absolute(path_),
      fmt::format(R"({{"ledger":"{}","history":"{}","seq":{},"time_us":{}}})"
                  "\n",
                  IdText(position.ledger.value()), IdText(position.history.value()), position.seq,
                  position.time.value().time_since_epoch().count()));
}

}  // namespace hotledger
