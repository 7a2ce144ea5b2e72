// Opens the place that a user names for an archive or a backup.

#ifndef TOOLS_COMMON_ARCHIVE_H_
#define TOOLS_COMMON_ARCHIVE_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/history/object_store.h"

namespace hotledger {

// Takes a folder, or s3://BUCKET/PREFIX. With `create`, a missing folder is made. A bucket is never
// made, and is not contacted here: its address and credentials come from the AWS variables.
absl::StatusOr<std::shared_ptr<ObjectStore>> OpenObjects(const std::string& url_or_path,
                                                         bool create);

}  // namespace hotledger

#endif  // TOOLS_COMMON_ARCHIVE_H_
