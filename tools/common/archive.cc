#include "tools/common/archive.h"

#include "absl/strings/match.h"
#include "engine/base/check.h"
#include "storage/archive/folder_objects.h"
#include "tools/common/modules.h"
#include "tools/s3/s3_objects.h"

namespace hotledger {

absl::StatusOr<std::shared_ptr<ObjectStore>> OpenObjects(const std::string& url_or_path,
                                                         bool create) {
  if (url_or_path.starts_with("s3://")) {
    ASSIGN_OR_RETURN(void* const open, LoadFromModule("hotledger-s3.so", "HotledgerOpenS3",
                                                      "libcurl4-openssl-dev and libpugixml-dev"));
    absl::StatusOr<std::shared_ptr<ObjectStore>> objects;
    reinterpret_cast<decltype(&HotledgerOpenS3)>(open)(url_or_path, objects);
    return objects;
  }
  // A mistyped URL must not become a local folder. It is not repeated, as it may hold a secret.
  if (url_or_path.empty() || absl::StrContains(url_or_path, "://") ||
      absl::StartsWithIgnoreCase(url_or_path, "s3:")) {
    return absl::InvalidArgumentError(
        "an archive or a backup is a folder or s3://BUCKET/PREFIX; the address of an S3 server "
        "goes in AWS_ENDPOINT_URL");
  }
  return OpenFolderObjects(url_or_path, create);
}

}  // namespace hotledger
