#include "net/server/resp/scripts.h"

#include <fmt/ranges.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"

namespace hotledger {
namespace {

// Copies with these endings work on every node without SCRIPT LOAD, and are never forgotten.
constexpr std::array kScriptEndings = {"", "\n", "\r\n"};

// A client whose digest was forgotten gets NOSCRIPT, and sends its script again.
constexpr size_t kMaxScriptDigests = 64;

auto WordsOfScript(std::string_view text) {
  return absl::StrSplit(absl::string_view(text.data(), text.size()), absl::ByAnyChar(" \t\r\n"),
                        absl::SkipEmpty());
}

}  // namespace

bool IsPublishedScript(std::string_view text) {
  if (text == kPublishedScript) return true;
  const auto given = WordsOfScript(text);
  const auto published = WordsOfScript(kPublishedScript);
  return std::equal(given.begin(), given.end(), published.begin(), published.end());
}

ScriptDigests::ScriptDigests() {
  for (const char* ending : kScriptEndings) Add(std::string(kPublishedScript) + ending);
}

std::string ScriptDigests::Add(std::string_view text) {
  std::array<unsigned char, SHA_DIGEST_LENGTH> bytes{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), bytes.data());
  std::string digest = fmt::format("{:02x}", fmt::join(bytes, ""));
  if (Has(digest)) return digest;
  const WriterLock lock(mutex_);
  if (digests_.size() == kMaxScriptDigests)
    digests_.erase(digests_.begin() + kScriptEndings.size());
  digests_.push_back(digest);
  return digest;
}

bool ScriptDigests::Has(std::string_view digest) const {
  const ReaderLock lock(mutex_);
  return std::any_of(digests_.begin(), digests_.end(), [&](const std::string& known) {
    return absl::EqualsIgnoreCase(known, {digest.data(), digest.size()});
  });
}

}  // namespace hotledger
