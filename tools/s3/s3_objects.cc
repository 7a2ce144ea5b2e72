#include "tools/s3/s3_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "engine/base/check.h"
#include "tools/s3/s3_client.h"

namespace hotledger {
namespace {

constexpr size_t kMaxKeysPerPage = 1000;
constexpr size_t kMaxServerMessageBytes = 300;

class S3Objects : public ObjectStore {
 public:
  explicit S3Objects(S3Settings settings) : client_(std::move(settings)) {}

  std::string location() const override { return settings().location; }

  absl::Status Put(std::string_view name, std::string_view bytes) override {
    ASSIGN_OR_RETURN(const S3Response response,
                     Send("write", name, {.method = "PUT", .key = KeyOf(name), .body = bytes}));
    // History is dropped on the strength of this answer, so any web server's 200 is not enough.
    return response.etag.empty() ? NotS3("write", name) : absl::OkStatus();
  }

  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override {
    S3Request request{.key = KeyOf(name)};
    if (length < kWhole - offset) {
      // HTTP has no empty range, and a missing object must still be noticed.
      request.range = fmt::format("{}-{}", offset, offset + std::max<int64_t>(length, 1) - 1);
    } else if (offset > 0) {
      request.range = fmt::format("{}-", offset);
    }
    ASSIGN_OR_RETURN(S3Response response, Send("read", name, request));
    if (response.status == 416) return "";  // The object ends before the range starts.
    if (response.status != 206) {
      response.body.erase(0, static_cast<size_t>(offset));  // A server may ignore a range.
    } else if (!response.content_range.starts_with(fmt::format("bytes {}-", offset))) {
      return NotS3("read", name);
    }
    response.body.resize(std::min(response.body.size(), static_cast<size_t>(length)));
    return std::move(response.body);
  }

  absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder, std::string_view after,
                                               size_t limit) override {
    const std::string start = KeyOf(folder);
    std::string last = KeyOf(std::max(folder, after));
    S3Request request{.query = {{"delimiter", "/"}, {"list-type", "2"}}};
    if (!start.empty()) request.query["prefix"] = start;
    if (after > folder) request.query["start-after"] = last;
    std::vector<ObjectInfo> objects;
    if (after > folder && !after.starts_with(folder)) return objects;
    while (objects.size() < limit) {
      request.query["max-keys"] = std::to_string(std::min(limit - objects.size(), kMaxKeysPerPage));
      ASSIGN_OR_RETURN(const S3Response response, Send("list", folder, request));
      pugi::xml_document document;
      const bool parsed = document.load_buffer(response.body.data(), response.body.size());
      const pugi::xml_node page = document.child("ListBucketResult");
      if (!parsed || page.empty()) return NotS3("list", folder);
      for (const pugi::xml_node item : page.children("Contents")) {
        std::string key = item.child_value("Key");
        if (key.ends_with('/')) continue;  // Consoles make such an object for each folder.
        const int64_t size = item.child("Size").text().as_llong(-1);
        if (!key.starts_with(start) || key <= last || size < 0) return NotS3("list", folder);
        if (objects.size() < limit) objects.push_back({key.substr(settings().prefix.size()), size});
        last = std::move(key);
      }
      if (!page.child("IsTruncated").text().as_bool()) break;
      const std::string next = page.child_value("NextContinuationToken");
      if (next.empty() || std::exchange(request.query["continuation-token"], next) == next) {
        return NotS3("list", folder);
      }
      request.query.erase("start-after");
    }
    return objects;
  }

  absl::Status Delete(std::string_view name) override {
    const absl::Status status =
        Send("delete", name, {.method = "DELETE", .key = KeyOf(name)}).status();
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  }

  void Cancel() override { client_.SetCancelled(true); }
  void Resume() override { client_.SetCancelled(false); }

 private:
  const S3Settings& settings() const { return client_.settings(); }
  std::string KeyOf(std::string_view name) const { return settings().prefix + std::string(name); }

  absl::Status Failure(absl::StatusCode code, std::string_view verb, std::string_view name,
                       const std::string& reason) const {
    return {code, fmt::format("can't {} {}/{}: {}", verb, location(), name, reason)};
  }

  absl::Status NotS3(std::string_view verb, std::string_view name) const {
    return Failure(absl::StatusCode::kUnavailable, verb, name,
                   settings().bucket_url + " did not answer as S3 does; check AWS_ENDPOINT_URL");
  }

  // Makes a server's text fit for a log. Some errors quote the request's headers.
  std::string Redacted(const std::string& text) const {
    const std::string clean = absl::StrReplaceAll(
        text, {{settings().secret, "[secret]"}, {settings().session_token, "[secret]"}});
    return absl::StrReplaceAll(absl::CHexEscape(clean.substr(0, kMaxServerMessageBytes)),
                               {{"\\'", "'"}, {"\\\"", "\""}});
  }

  // Sends the request, and turns an error answer into the status that ObjectStore promises.
  absl::StatusOr<S3Response> Send(std::string_view verb, std::string_view name,
                                  const S3Request& request) {
    absl::StatusOr<S3Response> response = client_.Send(request);
    if (!response.ok()) {
      return Failure(response.status().code(), verb, name,
                     std::string(response.status().message()));
    }
    const long status = response->status;
    if (status / 100 == 2 || (status == 416 && !request.range.empty())) return response;

    pugi::xml_document document;
    document.load_buffer(response->body.data(), response->body.size());
    const std::string code = document.child("Error").child_value("Code");
    const std::string message = document.child("Error").child_value("Message");
    std::string reason = fmt::format("HTTP {}", status);
    if (!code.empty()) reason += ", " + Redacted(code + ": " + message);
    if (status == 301) reason += " (is AWS_REGION the bucket's region?)";
    // A missing bucket or a wrong endpoint also gives 404, and must not pass for an empty archive.
    const bool missing = status == 404 && code == "NoSuchKey" && !request.key.empty();
    const bool full = status == 507 || code.ends_with("QuotaExceeded");
    return Failure(missing ? absl::StatusCode::kNotFound
                   : full  ? absl::StatusCode::kResourceExhausted
                           : absl::StatusCode::kUnavailable,
                   verb, name, reason);
  }

  S3Client client_;
};

absl::StatusOr<std::shared_ptr<ObjectStore>> OpenS3(const std::string& url) {
  ASSIGN_OR_RETURN(S3Settings settings, ReadS3Settings(url));
  return std::make_shared<S3Objects>(std::move(settings));
}

}  // namespace
}  // namespace hotledger

void HotledgerOpenS3(const std::string& url,
                     absl::StatusOr<std::shared_ptr<hotledger::ObjectStore>>& objects) {
  objects = hotledger::OpenS3(url);
}
