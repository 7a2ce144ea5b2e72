#include "engine/history/digest.h"

#include <openssl/evp.h>

#include <memory>

#include "absl/strings/escaping.h"
#include "engine/base/check.h"
#include "engine/journal/block.h"

namespace hotledger {
namespace {

// The bytes of `block` that the digest at `seq` covers. The checksums are left out, because they
// depend on the entries after `seq`.
std::string_view DigestedBytes(std::string_view block, Seq seq) {
  const char* end = block.data() + block.size();
  // No block is longer than kMostBlockEntries, so most need not be parsed.
  if (seq - HeaderOf(block).first_seq < kMostBlockEntries) {
    for (BlockReader reader(block); reader.Next();) {
      const std::string_view record = reader.entry().record;
      if (reader.entry().seq == seq && !record.empty()) end = record.data() + record.size();
    }
  }
  return {block.data() + offsetof(BlockHeader, first_seq), end};
}

}  // namespace

HistoryDigest ExtendDigest(const HistoryDigest& before, std::string_view block, Seq seq) {
  // Looking up the algorithm, or making a context, costs about as much as hashing a block.
  static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  thread_local const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(
      EVP_MD_CTX_new(), EVP_MD_CTX_free);
  const std::string_view bytes = DigestedBytes(block, seq);
  HistoryDigest after{};
  INVARIANT(context != nullptr && EVP_DigestInit_ex2(context.get(), sha256, nullptr) == 1 &&
            EVP_DigestUpdate(context.get(), before.data(), before.size()) == 1 &&
            EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1 &&
            EVP_DigestFinal_ex(context.get(), after.data(), nullptr) == 1);
  return after;
}

std::string DigestText(const HistoryDigest& digest) {
  return absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

}  // namespace hotledger
