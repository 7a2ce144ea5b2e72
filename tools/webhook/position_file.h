// The file in which a webhook keeps how far it has delivered.

#ifndef TOOLS_WEBHOOK_POSITION_FILE_H_
#define TOOLS_WEBHOOK_POSITION_FILE_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "hotledger/feed.h"

namespace hotledger {

class PositionFile {
 public:
  explicit PositionFile(std::string path) : path_(std::move(path)) {}
  PositionFile(const PositionFile&) = delete;
  PositionFile& operator=(const PositionFile&) = delete;
  ~PositionFile();

  // Locks the file against other processes, and reads it. Gives nothing if it doesn't exist yet.
  absl::StatusOr<std::optional<FeedPosition>> Take();

  // Replaces the file atomically and durably. Every part of `position` must be set.
  absl::Status Save(const FeedPosition& position) const;

 private:
  const std::string path_;
  int lock_ = -1;
};

}  // namespace hotledger

#endif  // TOOLS_WEBHOOK_POSITION_FILE_H_
