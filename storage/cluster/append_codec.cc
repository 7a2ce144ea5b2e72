#include "storage/cluster/append_codec.h"

#include <algorithm>
#include <utility>

#include "engine/base/compression.h"
#include "engine/format/codec.h"
#include "engine/journal/packed_block.h"

namespace hotledger {
namespace {

constexpr size_t kLeastCompressedBytes = 4096;
constexpr size_t kMostAppendBytes = size_t{16} << 20;  // Far more than a leader writes.

std::string Compressed(std::string_view records) {
  std::string append(1, '\0');
  AppendCompressed(append, records, 1);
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
    if (!Decompress(append.substr(1), kMostAppendBytes, plain)) return damaged();
    append = plain;
  }
  std::string buffer;
  Reader blocks(append);
  while (!blocks.empty()) AppendText(records, Unpacked(blocks.Record(), buffer));
  return blocks.ok() ? absl::OkStatus() : damaged();
}

}  // namespace hotledger
