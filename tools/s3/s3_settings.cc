#include "tools/s3/s3_settings.h"

#include <curl/curl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/check.h"

namespace hotledger {
namespace {

// Returns the value of the first of `names` that is set and not empty, or else "".
absl::StatusOr<std::string> Variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
    // A value that was read from a file often ends with a newline.
    std::string value(absl::StripAsciiWhitespace(text != nullptr ? text : ""));
    if (std::any_of(value.begin(), value.end(), absl::ascii_iscntrl)) {
      return absl::InvalidArgumentError(fmt::format("{} must be one line of text", name));
    }
    if (!value.empty()) return value;
  }
  return "";
}

bool IsMadeOf(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::all_of(text.begin(), text.end(), [&](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c)) ||
           punctuation.find(c) != std::string_view::npos;
  });
}

// These are the characters that AWS calls safe in a key, and the = of partitioned layouts.
bool IsPrefix(const std::string& prefix) {
  for (const absl::string_view view : absl::StrSplit(prefix, '/')) {
    const std::string part(view);
    if (!IsMadeOf(part, "!-_.*'()=") || part == "." || part == "..") return false;
  }
  return prefix.size() <= 800;
}

bool IsEndpoint(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  return (text.starts_with("https://") || text.starts_with("http://")) &&
         text.find_first_of("@?#") == std::string::npos &&
         curl_url_set(url.get(), CURLUPART_URL, text.c_str(), 0) == CURLUE_OK;
}

std::string AwsBucketUrl(const std::string& bucket, const std::string& region) {
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate covers only one more label, and a host name has no upper case.
  return IsMadeOf(bucket, "-") && bucket == absl::AsciiStrToLower(bucket)
             ? fmt::format("https://{}.{}", bucket, host)
             : fmt::format("https://{}/{}", host, bucket);
}

}  // namespace

absl::StatusOr<S3Settings> ReadS3Settings(const std::string& url) {
  S3Settings settings;
  settings.location = std::string(absl::StripSuffix(url, "/"));
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(absl::StripPrefix(settings.location, "s3://"), absl::MaxSplits('/', 1));
  const auto& [bucket, prefix] = parts;
  if (!IsMadeOf(bucket, ".-_") || !IsMadeOf(bucket.substr(0, 1), "") ||
      (!prefix.empty() && !IsPrefix(prefix))) {
    return absl::InvalidArgumentError(
        "an S3 URL is s3://BUCKET or s3://BUCKET/PREFIX, where the prefix is names made of "
        "letters, digits and !-_.*'()= with one slash between them; the server and the credentials "
        "go in AWS_ENDPOINT_URL, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
  if (!prefix.empty()) settings.prefix = prefix + '/';

  ASSIGN_OR_RETURN(settings.key_id, Variable({"AWS_ACCESS_KEY_ID"}));
  ASSIGN_OR_RETURN(settings.secret, Variable({"AWS_SECRET_ACCESS_KEY"}));
  ASSIGN_OR_RETURN(settings.session_token, Variable({"AWS_SESSION_TOKEN"}));
  if (settings.key_id.empty() || settings.secret.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("{} needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY in the environment; "
                    "profiles and instance roles are not read",
                    settings.location));
  }
  ASSIGN_OR_RETURN(settings.ca_bundle, Variable({"AWS_CA_BUNDLE"}));
  if (!settings.ca_bundle.empty() && access(settings.ca_bundle.c_str(), R_OK) != 0) {
    return absl::InvalidArgumentError("can't read the file that AWS_CA_BUNDLE names");
  }

  ASSIGN_OR_RETURN(const std::string endpoint,
                   Variable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}));
  if (!endpoint.empty() && !IsEndpoint(endpoint)) {
    return absl::InvalidArgumentError(
        "AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL must be a URL such as https://HOST:PORT, without "
        "a user or a query");
  }
  ASSIGN_OR_RETURN(settings.region, Variable({"AWS_REGION", "AWS_DEFAULT_REGION"}));
  // Servers that have no regions expect this one.
  if (settings.region.empty() && !endpoint.empty()) settings.region = "us-east-1";
  if (!IsMadeOf(settings.region, "-_")) {
    return absl::InvalidArgumentError(
        fmt::format("{} needs the bucket's region, such as eu-west-1, in AWS_REGION; for a server "
                    "that is not Amazon's, set AWS_ENDPOINT_URL",
                    settings.location));
  }
  settings.bucket_url = endpoint.empty()
                            ? AwsBucketUrl(bucket, settings.region)
                            : std::string(absl::StripSuffix(endpoint, "/")) + '/' + bucket;
  return settings;
}

}  // namespace hotledger
