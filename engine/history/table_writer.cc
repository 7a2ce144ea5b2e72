#include <array>
#include <limits>

#include "engine/base/check.h"
#include "engine/base/compression.h"
#include "engine/format/hash.h"
#include "engine/history/table_format.h"

namespace hotledger {
namespace {

// A random read decompresses a whole frame. docs/storage.md has the measurements behind these.
constexpr size_t kFrameBytes = size_t{32} << 10;
constexpr int kCompressionLevel = 2;

constexpr size_t kLargeTableBytes = size_t{24} << 20;

}  // namespace

struct TableWriter::State {
  void EndFrame() {
    if (frame.empty()) return;
    TableFrame& ended = index.frames.back();
    ended.compressed = compact_bytes < frame.size() - frame.size() / 10;
    // Growing by doubling would copy a large table, and fault in its pages, twice over.
    if (bytes.size() > kLargeTableBytes / 32 && bytes.capacity() < kLargeTableBytes) {
      bytes.reserve(kLargeTableBytes);
    }
    const size_t start = bytes.size();
    ended.compressed ? AppendCompressed(bytes, frame, kCompressionLevel) : void(bytes += frame);
    ended.end = std::ssize(bytes);
    ended.hash = static_cast<int64_t>(Hash(std::string_view(bytes).substr(start)));
    frame.clear();
    compact_bytes = 0;
  }

  std::string frame;
  size_t compact_bytes = 0;  // Of those in `frame`.
  std::string bytes;
  TableIndex index;
  int64_t last_key = -1;
  size_t value_bytes = 0;
};

TableWriter::TableWriter() : state_(std::make_unique<State>()) {}
TableWriter::TableWriter(TableWriter&&) noexcept = default;
TableWriter& TableWriter::operator=(TableWriter&&) noexcept = default;
TableWriter::~TableWriter() = default;

void TableWriter::Add(int64_t key, std::string_view value, bool compact) {
  State& state = *state_;
  INVARIANT(key > state.last_key);
  if (state.frame.size() + value.size() + 2 * kMaxLengthBytes > kFrameBytes) state.EndFrame();
  if (state.frame.empty()) {
    state.index.frames.push_back({.first_key = key});
    state.last_key = key;
  }
  std::array<char, kMaxLengthBytes> rise{};
  state.frame.append(rise.data(),
                     PutLength(rise.data(), static_cast<uint64_t>(key - state.last_key)));
  AppendText(state.frame, value);
  state.last_key = key;
  if (compact) state.compact_bytes += value.size();
  state.value_bytes += value.size();
}

size_t TableWriter::value_bytes() const { return state_->value_bytes; }

TableWriter::Finished TableWriter::Finish(std::string_view folder, TableName seqs,
                                          std::string_view header) && {
  State& state = *state_;
  state.EndFrame();
  state.index.first_seq = seqs.first_seq;
  state.index.last_seq = seqs.last_seq;
  state.index.header = header;
  const std::string index = Encode(state.index);
  INVARIANT(index.size() <= std::numeric_limits<TableIndexLength>::max());
  state.bytes.append(index).append(BytesOf(static_cast<TableIndexLength>(index.size())));
  return {std::string(folder) + TableFileName(seqs, index), std::move(state.bytes)};
}

}  // namespace hotledger
