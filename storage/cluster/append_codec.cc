#include "storage/cluster/append_codec.h"

#include <zstd.h>
#include <algorithm>
#include <memory>
#include <utility>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/journal/packed_block.h"

namespace hotledger {
namespace {

constexpr size_t kLeastCompressedBytes = 4096;
constexpr size_t kMostAppendBytes = size_t{16} << 20;  // Far more than a leader writes.

std::string Compressed(std::string_view records) {
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                                  ZSTD_freeCCtx);
  std::string append(1 + ZSTD_compressBound(records.size()), '\0');
  const size_t size = ZSTD_compressCCtx(context.get(), &append[1], append.size() - 1,
                                        records.data(), records.size(), 1);
  INVARIANT(ZSTD_isError(size) == 0);
  append.resize(1 + size);
  return append;
}

}  // namespace

void AppendWriter::Add(std::string_view block) {
  const PackedBlock packed = Packed(block, packed_);
  if (packed.compact) compact_bytes_ += packed.bytes.size();
  AppendText(records_, packed.bytes);
}

std::string AppendWriter::Finish() {
  std::string records = std::exchange(records_, {});
  const size_t loose_bytes = records.size() - std::exchange(compact_bytes_, 0);
  return loose_bytes < std::max(kLeastCompressedBytes, records.size() / 4) ? std::move(records)
                                                                           : Compressed(records);
}

absl::Status ReadAppend(std::string_view append, std::string& records) {
  const auto damaged = [] {
    return absl::DataLossError("a part of the journal in etcd is damaged");
  };
  std::string plain;
  if (append.starts_with('\0')) {
    append.remove_prefix(1);
    const auto size = ZSTD_getFrameContentSize(append.data(), append.size());
    if (size > kMostAppendBytes) return damaged();
    plain.resize(size);
    if (ZSTD_decompress(plain.data(), size, append.data(), append.size()) != size) return damaged();
    append = plain;
  }
  std::string buffer;
  Reader blocks(append);
  while (!blocks.empty()) AppendText(records, Unpacked(blocks.Record(), buffer));
  return blocks.ok() ? absl::OkStatus() : damaged();
}

}  // namespace hotledger
