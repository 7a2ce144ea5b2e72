// The small files that the daemon keeps in a ledger's folder, beside the store. Only their owner
// may read them.

#ifndef STORAGE_SMALL_FILES_H_
#define STORAGE_SMALL_FILES_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hotledger {

// The file that holds the tokens' hashes and the rate limits.
inline constexpr std::string_view kPolicyFile = "POLICY";

// Returns nullopt if there is no such file.
absl::StatusOr<std::optional<std::string>> ReadSmallFile(const std::filesystem::path& path);

// Replaces the file atomically and durably.
absl::Status ReplaceSmallFile(const std::filesystem::path& path, std::string_view bytes);

// Sets disk space aside, if there is any, for the next ReplacePolicyFile. This is what lets a token
// be revoked on a full disk. Calls to these two functions must not overlap.
void ReservePolicySpace(const std::filesystem::path& folder);

// Replaces the policy file in `folder`, and reserves space for the next time.
absl::Status ReplacePolicyFile(const std::filesystem::path& folder, std::string_view bytes);

// The total size of the files under `folder`. It is approximate while they change.
int64_t FolderBytes(const std::filesystem::path& folder);

}  // namespace hotledger

#endif  // STORAGE_SMALL_FILES_H_
