#include "tools/webhook/signer.h"

#include <fmt/core.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include <array>
#include <cstdlib>
#include <fstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/base/check.h"
#include "engine/format/validate.h"

namespace hotledger {
namespace {

constexpr size_t kLeastSecretBytes = 24;
constexpr size_t kMostSecretBytes = 64;
constexpr size_t kSecretFileBytes = 1024;

}  // namespace

absl::StatusOr<WebhookSigner> WebhookSigner::Load(const std::string& file) {
  const char* variable = std::getenv("HOTLEDGER_WEBHOOK_SECRET");  // NOLINT(concurrency-mt-unsafe)
  std::string text = variable != nullptr ? variable : "";
  if (!file.empty()) {
    std::ifstream stream(file, std::ios::binary);
    text.assign(kSecretFileBytes + 1, '\0');
    stream.read(text.data(), std::ssize(text));
    // The name is not shown, because the secret itself may have been passed by mistake.
    if (stream.bad() || !stream.is_open())
      return absl::InvalidArgumentError("can't read the file of --secret-file");
    text.resize(static_cast<size_t>(stream.gcount()));
  }
  WebhookSigner signer;
  bool sound = text.size() <= kSecretFileBytes;
  for (absl::string_view word : absl::StrSplit(absl::StripPrefix(text, std::string(kByteOrderMark)),
                                               absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    std::string& key = signer.keys_.emplace_back();
    sound = sound && absl::ConsumePrefix(&word, "whsec_") && absl::Base64Unescape(word, &key) &&
            key.size() >= kLeastSecretBytes && key.size() <= kMostSecretBytes;
  }
  if (sound && !signer.keys_.empty()) return signer;
  return absl::InvalidArgumentError(fmt::format(
      "{} must hold a secret: whsec_ and then {} to {} random bytes in base64. Make one with `echo "
      "whsec_$(openssl rand -base64 32)`",
      file.empty() ? "HOTLEDGER_WEBHOOK_SECRET, or the file of --secret-file," : file,
      kLeastSecretBytes, kMostSecretBytes));
}

std::vector<std::string> WebhookSigner::Headers(std::string_view id, int64_t unix_seconds,
                                                std::string_view body) const {
  const std::string content = fmt::format("{}.{}.{}", id, unix_seconds, body);
  std::string signatures = "webhook-signature:";
  for (const std::string& key : keys_) {
    std::array<unsigned char, EVP_MAX_MD_SIZE> mac{};
    unsigned size = 0;
    INVARIANT(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
                   reinterpret_cast<const unsigned char*>(content.data()), content.size(),
                   mac.data(), &size) != nullptr);
    signatures += " v1," + absl::Base64Escape(std::string(mac.begin(), mac.begin() + size));
  }
  return {fmt::format("webhook-id: {}", id), fmt::format("webhook-timestamp: {}", unix_seconds),
          signatures};
}

}  // namespace hotledger
