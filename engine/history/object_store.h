// Named byte strings that are written whole. A node's history folder, a backup and an archive are
// each one of these, and all hold the same kinds of object: see docs/storage.md.

#ifndef ENGINE_HISTORY_OBJECT_STORE_H_
#define ENGINE_HISTORY_OBJECT_STORE_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace hotledger {

struct ObjectInfo {
  bool operator==(const ObjectInfo&) const = default;

  std::string name{};
  int64_t size = 0;
};

// Thread-safe. A name is letters, digits, dots and dashes, after at most one folder and a slash.
// A missing object is kNotFound, a full store kResourceExhausted, and any other failure
// kUnavailable.
class ObjectStore {
 public:
  static constexpr int64_t kWhole = std::numeric_limits<int64_t>::max();

  virtual ~ObjectStore() = default;

  // The path or URL, for messages. It holds no secret.
  virtual std::string location() const = 0;

  // Creates or replaces an object, atomically and durably. After an error it may still appear.
  virtual absl::Status Put(std::string_view name, std::string_view bytes) = 0;

  // Gives fewer than `length` bytes only where the object ends.
  virtual absl::StatusOr<std::string> Get(std::string_view name, int64_t offset,
                                          int64_t length) = 0;

  // Gives, in byte order, the first `limit` objects in `folder`, such as "segments/", whose whole
  // names sort after `after`. The folder "" holds the objects that have none.
  virtual absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder,
                                                       std::string_view after, size_t limit) = 0;

  // It is no error if the object is missing.
  virtual absl::Status Delete(std::string_view name) = 0;

  // Makes the calls that are waiting for a server fail soon, and later ones too, until Resume.
  virtual void Cancel() {}
  virtual void Resume() {}

  // Makes the error for a damaged or missing object. `what` follows its name, as in "is missing".
  virtual absl::Status Damage(std::string_view name, std::string_view what) const {
    return absl::DataLossError(location().append("/").append(name).append(" ").append(what));
  }
};

}  // namespace hotledger

#endif  // ENGINE_HISTORY_OBJECT_STORE_H_
