#include "tools/webhook/receiver.h"

#include <arpa/inet.h>
#include <curl/curl.h>

#include <utility>

namespace hotledger {
namespace {

constexpr long kConnectSeconds = 10;
constexpr long kRequestSeconds = 30;

using Url = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

std::string PartOf(const Url& url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url.get(), part, &text, 0);
  const std::unique_ptr<char, decltype(&curl_free)> owned(text, curl_free);
  return text != nullptr ? text : "";
}

bool IsLoopback(const std::string& host) {
  in_addr address{};
  return host == "localhost" || host == "[::1]" ||
         (inet_pton(AF_INET, host.c_str(), &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

size_t Discard(char* /*bytes*/, size_t /*one*/, size_t size, void* /*unused*/) { return size; }

int StopIfAsked(void* options, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                curl_off_t /*sent*/) {
  return static_cast<ReceiverOptions*>(options)->stopping() ? 1 : 0;
}

// It keeps its connection from one request to the next.
class CurlReceiver final : public Receiver {
 public:
  CurlReceiver(ReceiverOptions options, Url url)
      : options_(std::move(options)), url_(std::move(url)) {
    CURL* const handle = handle_.get();
    curl_easy_setopt(handle, CURLOPT_CURLU, url_.get());
    // Plain text may stay on this machine, so it must not leave for a proxy.
    if (IsLoopback(PartOf(url_, CURLUPART_HOST))) curl_easy_setopt(handle, CURLOPT_PROXY, "");
    if (!options_.ca_file.empty()) {
      curl_easy_setopt(handle, CURLOPT_CAINFO, options_.ca_file.c_str());
      curl_easy_setopt(handle, CURLOPT_CAPATH, nullptr);
    }
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "hotledger");
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT, kRequestSeconds);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, Discard);
    curl_easy_setopt(handle, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(handle, CURLOPT_XFERINFOFUNCTION, StopIfAsked);
    curl_easy_setopt(handle, CURLOPT_XFERINFODATA, &options_);
  }

  absl::StatusOr<ReceiverAnswer> Post(const std::vector<std::string>& headers,
                                      const std::string& body) override {
    curl_slist* list = curl_slist_append(nullptr, "Expect:");  // It would cost a round trip.
    for (const std::string& header : headers) list = curl_slist_append(list, header.c_str());
    const std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> owned(list,
                                                                            curl_slist_free_all);
    CURL* const handle = handle_.get();
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, list);
    curl_easy_setopt(handle, CURLOPT_POSTFIELDS, body.c_str());
    curl_easy_setopt(handle, CURLOPT_POSTFIELDSIZE_LARGE, curl_off_t{std::ssize(body)});
    if (const CURLcode result = curl_easy_perform(handle); result != CURLE_OK)
      return absl::UnavailableError(curl_easy_strerror(result));
    ReceiverAnswer answer;
    curl_off_t seconds = 0;
    curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &answer.code);
    curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    answer.retry_after = std::chrono::seconds(seconds);
    return answer;
  }

 private:
  ReceiverOptions options_;
  Url url_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
};

absl::StatusOr<std::unique_ptr<Receiver>> OpenCurlReceiver(const ReceiverOptions& options) {
  if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
    return absl::UnavailableError("libcurl can't start");
  Url url(curl_url(), curl_url_cleanup);
  const bool parsed = curl_url_set(url.get(), CURLUPART_URL, options.url.c_str(), 0) == CURLUE_OK;
  const std::string scheme = parsed ? PartOf(url, CURLUPART_SCHEME) : "";
  if (scheme != "https" && scheme != "http")
    return absl::InvalidArgumentError(
        "the receiver must be a URL such as https://shop.example/hooks");
  if (scheme == "http" && !options.ca_file.empty())
    return absl::InvalidArgumentError("--receiver-ca needs an https URL");
  if (scheme == "http" && !options.allow_plaintext && !IsLoopback(PartOf(url, CURLUPART_HOST))) {
    return absl::InvalidArgumentError(
        "entries would cross the network unencrypted; use an https URL, or --allow-plaintext for a "
        "network that you trust");
  }
  return std::make_unique<CurlReceiver>(options, std::move(url));
}

}  // namespace
}  // namespace hotledger

void HotledgerOpenReceiver(const hotledger::ReceiverOptions& options,
                           absl::StatusOr<std::unique_ptr<hotledger::Receiver>>& receiver) {
  receiver = hotledger::OpenCurlReceiver(options);
}
