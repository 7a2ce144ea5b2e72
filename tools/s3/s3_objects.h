// The entry point of the module that keeps objects in S3. The program calls it through OpenObjects.

#ifndef TOOLS_S3_S3_OBJECTS_H_
#define TOOLS_S3_S3_OBJECTS_H_

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/history/object_store.h"

// `url` starts with s3://. It checks the URL and the AWS variables, and contacts nothing.
extern "C" [[gnu::visibility("default")]] void HotledgerOpenS3(
    const std::string& url, absl::StatusOr<std::shared_ptr<hotledger::ObjectStore>>& objects);

#endif  // TOOLS_S3_S3_OBJECTS_H_
