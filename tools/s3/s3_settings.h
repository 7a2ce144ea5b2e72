// Where a bucket is and how to sign for it, from an s3:// URL and the AWS environment variables.

#ifndef TOOLS_S3_S3_SETTINGS_H_
#define TOOLS_S3_S3_SETTINGS_H_

#include <string>

#include "absl/status/statusor.h"

namespace hotledger {

struct S3Settings {
  std::string location;    // s3://BUCKET/PREFIX, without a final slash.
  std::string prefix;      // Empty, or ends with a slash.
  std::string bucket_url;  // The bucket's HTTP address, without a final slash.
  std::string region;
  std::string key_id;
  std::string secret;
  std::string session_token;
  std::string ca_bundle;
};

// No error repeats the URL or a variable's value, as either may hold a secret by mistake.
absl::StatusOr<S3Settings> ReadS3Settings(const std::string& url);

}  // namespace hotledger

#endif  // TOOLS_S3_S3_SETTINGS_H_
