// zstd, with a context for each thread.

#ifndef ENGINE_BASE_COMPRESSION_H_
#define ENGINE_BASE_COMPRESSION_H_

#include <string>
#include <string_view>

namespace hotledger {

// Appends `plain` to `out` as one zstd frame.
void AppendCompressed(std::string& out, std::string_view plain, int level);

// Returns false if `frame` is malformed, or holds more than `most_bytes`.
bool Decompress(std::string_view frame, size_t most_bytes, std::string& plain);

}  // namespace hotledger

#endif  // ENGINE_BASE_COMPRESSION_H_
