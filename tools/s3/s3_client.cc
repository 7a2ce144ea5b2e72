#include "tools/s3/s3_client.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"

namespace hotledger {
namespace {

constexpr int kAttempts = 3;
constexpr std::chrono::milliseconds kFirstBackoff{50};

// A call has no deadline, as an object may be large and a link slow. It fails once it has moved
// less than kStallBytesPerSecond for this long. A server may take a while to make a write durable.
constexpr long kConnectSeconds = 5;
constexpr long kReadStallSeconds = 5;
constexpr long kWriteStallSeconds = 30;
constexpr long kStallBytesPerSecond = 1000;

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

std::string PercentEncoded(const std::string& text) {
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.c_str(), 0), curl_free);
  return encoded.get();
}

// Returns "" if OpenSSL lacks the algorithm, as it does MD5 in FIPS mode.
std::string HashOf(const EVP_MD* algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), hash.data(), &size, algorithm, nullptr) != 1)
    return "";
  return {hash.begin(), hash.begin() + size};
}

// libcurl signs all of these. Before 8.0 it does not add the payload's hash, which S3 requires.
HeaderList HeadersOf(const S3Request& request, const std::string& session_token) {
  curl_slist* list = nullptr;
  const auto add = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) list = curl_slist_append(list, fmt::format("{}: {}", name, value).c_str());
  };
  add("x-amz-content-sha256",
      absl::BytesToHexString(HashOf(EVP_sha256(), request.body.value_or(""))));
  add("x-amz-security-token", session_token);
  if (request.body) {
    add("Content-Type", "application/octet-stream");
    // Some servers check only this hash, and a bucket with Object Lock requires it.
    add("Content-MD5", absl::Base64Escape(HashOf(EVP_md5(), *request.body)));
  }
  return {list, curl_slist_free_all};
}

size_t AppendToBody(char* bytes, size_t /*one*/, size_t size, void* body) {
  static_cast<std::string*>(body)->append(bytes, size);
  return size;
}

// libcurl calls this about once a second while it waits.
int StopIfCancelled(void* cancelled, curl_off_t /*to_get*/, curl_off_t /*got*/,
                    curl_off_t /*to_send*/, curl_off_t /*sent*/) {
  return *static_cast<std::atomic<bool>*>(cancelled) ? 1 : 0;
}

std::string ResponseHeader(CURL* handle, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                   : "";
}

// A stall is not tried again, so that the caller learns of it soon.
bool IsTransient(CURLcode result, long status) {
  if (result == CURLE_OK) return status == 429 || status == 500 || (status >= 502 && status <= 504);
  return result == CURLE_SEND_ERROR || result == CURLE_RECV_ERROR || result == CURLE_GOT_NOTHING ||
         result == CURLE_PARTIAL_FILE || result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM;
}

}  // namespace

S3Client::S3Client(S3Settings settings) : settings_(std::move(settings)) {
  [[maybe_unused]] static const CURLcode once = curl_global_init(CURL_GLOBAL_DEFAULT);
}

S3Client::Handle S3Client::TakeHandle() {
  const MutexLock lock(mutex_);
  if (idle_.empty()) return Handle(curl_easy_init());
  Handle handle = std::move(idle_.back());
  idle_.pop_back();
  return handle;
}

void S3Client::SetCommonOptions(CURL* handle) {
  curl_easy_setopt(handle, CURLOPT_AWS_SIGV4, ("aws:amz:" + settings_.region + ":s3").c_str());
  curl_easy_setopt(handle, CURLOPT_USERNAME, settings_.key_id.c_str());
  curl_easy_setopt(handle, CURLOPT_PASSWORD, settings_.secret.c_str());
  if (!settings_.ca_bundle.empty()) {
    curl_easy_setopt(handle, CURLOPT_CAINFO, settings_.ca_bundle.c_str());
    curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
  }
  curl_easy_setopt(handle, CURLOPT_USERAGENT, "hotledger");
  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);  // Don't wait for a name lookup that hangs.
  curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_LIMIT, kStallBytesPerSecond);
  curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, StopIfCancelled);
  curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &cancelled_);
  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, AppendToBody);
}

// libcurl 7.88 signs the path and the query as they are given, so they must already be in the
// canonical form: percent-encoded, with the parameters sorted by name.
std::string S3Client::UrlOf(const S3Request& request) const {
  std::string url =
      settings_.bucket_url + '/' + absl::StrReplaceAll(PercentEncoded(request.key), {{"%2F", "/"}});
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    url += fmt::format("{}{}={}", std::exchange(separator, '&'), name, PercentEncoded(value));
  }
  return url;
}

absl::StatusOr<S3Response> S3Client::Send(const S3Request& request) {
  std::array<char, CURL_ERROR_SIZE> error{};  // It must outlive the handle.
  Handle owned = TakeHandle();
  CURL* const handle = owned.get();
  if (handle == nullptr) return absl::UnavailableError("libcurl can't start");
  const HeaderList headers = HeadersOf(request, settings_.session_token);
  S3Response response;
  SetCommonOptions(handle);
  curl_easy_setopt(handle, CURLOPT_URL, UrlOf(request).c_str());
  curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, request.method);
  curl_easy_setopt(handle, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(handle, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, error.data());
  curl_easy_setopt(handle, CURLOPT_LOW_SPEED_TIME,
                   request.body ? kWriteStallSeconds : kReadStallSeconds);
  if (!request.range.empty()) curl_easy_setopt(handle, CURLOPT_RANGE, request.range.c_str());
  if (request.body) {
    // Given a null pointer, libcurl would read the body from standard input.
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request.body->empty() ? "" : request.body->data());
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(*request.body)});
  }

  CURLcode result = CURLE_OK;
  for (int attempt = 1;; ++attempt) {
    response.body.clear();
    result = cancelled_ ? CURLE_ABORTED_BY_CALLBACK : curl_easy_perform(handle);
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response.status);
    if (attempt == kAttempts || !IsTransient(result, response.status)) break;
    std::this_thread::sleep_for(kFirstBackoff * attempt * attempt);
  }
  if (result == CURLE_ABORTED_BY_CALLBACK) return absl::UnavailableError("the call was cancelled");
  if (result != CURLE_OK) {
    return absl::UnavailableError(fmt::format("no answer from {}: {}", settings_.bucket_url,
                                              result == CURLE_OPERATION_TIMEDOUT ? "it timed out"
                                              : error[0] != '\0'                 ? error.data()
                                                                 : curl_easy_strerror(result)));
  }
  response.etag = ResponseHeader(handle, "ETag");
  response.content_range = ResponseHeader(handle, "Content-Range");
  curl_easy_reset(handle);  // This keeps its connection.
  const MutexLock lock(mutex_);
  idle_.push_back(std::move(owned));
  return response;
}

}  // namespace hotledger
