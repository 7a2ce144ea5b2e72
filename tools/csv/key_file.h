// Reads idempotency keys from a list or a CSV file, as people and their spreadsheets save it.

#ifndef TOOLS_CSV_KEY_FILE_H_
#define TOOLS_CSV_KEY_FILE_H_

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace hotledger {

struct KeyFile {
  std::string path{};
  std::string encoding{};  // Empty for UTF-8.
  std::string column{};    // The title of the column with the ids. Empty for a usual one.
  bool no_header = false;  // Every line is an id.
  std::string prefix{};    // Goes before each id, to make its key.
};

// Visits each key, which is valid during the call. Fails with a list of the
// wrong lines, so use no key until it has returned.
absl::Status ReadKeys(const KeyFile& file,
                      absl::FunctionRef<void(std::string_view key, size_t line)> visit);

}  // namespace hotledger

#endif  // TOOLS_CSV_KEY_FILE_H_
