#include "engine/base/compression.h"

#include <zstd.h>

#include <memory>

#include "engine/base/check.h"

namespace hotledger {

void AppendCompressed(std::string& out, std::string_view plain, int level) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  INVARIANT(context != nullptr);
  const size_t start = out.size();
  out.resize(start + ZSTD_compressBound(plain.size()));
  const size_t size = ZSTD_compressCCtx(context.get(), &out[start], out.size() - start,
                                        plain.data(), plain.size(), level);
  INVARIANT(ZSTD_isError(size) == 0);
  out.resize(start + size);
}

bool Decompress(std::string_view frame, size_t most_bytes, std::string& plain) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(),
                                                                                  ZSTD_freeDCtx);
  INVARIANT(context != nullptr);
  const size_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > most_bytes) return false;  // So are the codes for an error.
  plain.resize(size);
  return ZSTD_decompressDCtx(context.get(), plain.data(), size, frame.data(), frame.size()) == size;
}

}  // namespace hotledger
