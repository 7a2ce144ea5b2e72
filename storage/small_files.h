// The files of a ledger's folder that the daemon keeps beside the store. Only their owner may read
// them.

#ifndef STORAGE_SMALL_FILES_H_
#define STORAGE_SMALL_FILES_H_

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace hotledger {

// The tokens and flow rules.
inline constexpr std::string_view kPolicyFile = "POLICY";

// Empty if there is no such file.
absl::StatusOr<std::optional<std::string>> ReadSmallFile(const std::filesystem::path& path);

// Durably, and whole or not at all.
absl::Status ReplaceSmallFile(const std::filesystem::path& path, std::string_view bytes);

// The size of all files under `folder`, as well as can be told while they change.
int64_t FolderBytes(const std::filesystem::path& folder);

}  // namespace hotledger

#endif  // STORAGE_SMALL_FILES_H_
