// Signed HTTP requests to one bucket, over connections that are reused.

#ifndef TOOLS_S3_S3_CLIENT_H_
#define TOOLS_S3_S3_CLIENT_H_

#include <curl/curl.h>

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/base/mutex.h"
#include "tools/s3/s3_settings.h"

namespace hotledger {

struct S3Request {
  const char* method = "GET";
  std::string key{};  // Empty for the bucket itself.
  std::map<std::string, std::string> query{};
  std::string range{};  // FIRST-LAST or FIRST-, in bytes.
  std::optional<std::string_view> body{};
};

struct S3Response {
  long status = 0;
  std::string body;
  std::string etag;
  std::string content_range;
};

// Thread-safe. Each call that is in flight has a connection of its own.
class S3Client {
 public:
  explicit S3Client(S3Settings settings);

  const S3Settings& settings() const { return settings_; }

  // Returns the server's answer, whatever its HTTP status, or kUnavailable if none came. It tries
  // again, twice, after a broken connection or an answer that asks for that.
  absl::StatusOr<S3Response> Send(const S3Request& request);

  // While this is set, new calls fail at once, and those in flight within about a second.
  void SetCancelled(bool cancelled) { cancelled_ = cancelled; }

 private:
  struct Close {
    void operator()(CURL* handle) const { curl_easy_cleanup(handle); }
  };
  using Handle = std::unique_ptr<CURL, Close>;

  Handle TakeHandle();
  void SetCommonOptions(CURL* handle);
  std::string UrlOf(const S3Request& request) const;

  const S3Settings settings_;
  std::atomic<bool> cancelled_ = false;
  Mutex mutex_;
  std::vector<Handle> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace hotledger

#endif  // TOOLS_S3_S3_CLIENT_H_
