#ifndef TESTS_SUPPORT_FOLDER_CONTENTS_H_
#define TESTS_SUPPORT_FOLDER_CONTENTS_H_

#include <filesystem>
#include <map>
#include <string>

#include "tests/support/testing.h"

namespace hotledger {

// The name of everything under `folder`, with a hash of each file's bytes.
inline std::map<std::string, size_t> ContentsOf(const std::string& folder) {
  std::map<std::string, size_t> contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    contents[entry.path().lexically_relative(folder)] =
        entry.is_regular_file() ? std::hash<std::string>()(ReadFile(entry.path())) : 0;
  }
  return contents;
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_FOLDER_CONTENTS_H_
