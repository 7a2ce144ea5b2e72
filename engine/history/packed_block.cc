#include "engine/history/packed_block.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/journal/block.h"

namespace hotledger {
namespace {

constexpr size_t kMostInByte = 255;

// The records of equal size at the end of a block.
struct RecordRun {
  size_t stride = 0;
  size_t rows = 0;  // Not counting the first.
};

RecordRun LastRunOf(std::string_view block) {
  RecordRun run;
  Reader reader(block.substr(sizeof(BlockHeader)));
  while (!reader.empty()) {
    const size_t before = reader.rest().size();
    reader.Record();
    const size_t size = before - reader.rest().size();
    run = {size, size == run.stride ? run.rows + 1 : 0};
  }
  return run;
}

// Gives the offsets at which a row differs from the run's first record, which is at `first`.
std::string VaryingColumns(const char* first, RecordRun run) {
  constexpr size_t kWord = sizeof(uint64_t);
  std::array<char, kMostInByte> differences{};
  for (size_t next = 0; next < run.stride; next += kWord) {
    const size_t offset = std::min(next, run.stride - kWord);
    const auto word = LoadFixed<uint64_t>(first + offset);
    uint64_t differs = 0;
    for (size_t row = 1; row <= run.rows; ++row) {
      differs |= word ^ LoadFixed<uint64_t>(first + row * run.stride + offset);
    }
    StoreFixed(&differences[offset], differs);
  }
  std::string columns;
  for (size_t offset = 0; offset < run.stride; ++offset) {
    if (differences[offset] != 0) columns += static_cast<char>(offset);
  }
  return columns;
}

}  // namespace

bool PackBlock(std::string_view block, std::string& packed) {
  constexpr size_t kFewestRows = 8;
  const RecordRun run = LastRunOf(block);
  const bool fits = run.rows >= kFewestRows && run.rows <= kMostInByte &&
                    run.stride >= sizeof(uint64_t) && run.stride <= kMostInByte;
  const std::string_view start = block.substr(0, block.size() - run.rows * run.stride);
  const char* const rows = start.data() + start.size();
  const std::string columns = fits ? VaryingColumns(rows - run.stride, run) : "";
  // With more columns than this, zstd does better on the records as they are.
  if (!fits || columns.size() > run.stride / 2) {
    packed.assign(1, '\0').append(block);
    return false;
  }
  packed = {static_cast<char>(run.stride), static_cast<char>(run.rows)};
  AppendText(packed, columns);
  AppendText(packed, start);
  const size_t cells = packed.size();
  packed.resize(cells + columns.size() * run.rows);
  char* out = packed.data() + cells;
  for (const char column : columns) {
    const char* const in = rows + static_cast<uint8_t>(column);
    for (size_t row = 0; row < run.rows; ++row) *out++ = in[row * run.stride];
  }
  return columns.size() * run.rows > 4 * start.size();
}

bool UnpackBlock(std::string_view packed, std::string& block) {
  if (packed.size() <= 1 + sizeof(BlockHeader)) return false;
  const RecordRun run{static_cast<uint8_t>(packed[0]), static_cast<uint8_t>(packed[1])};
  if (run.stride == 0) {
    block = packed.substr(1);
    return true;
  }
  Reader reader(packed.substr(2));
  const std::string_view columns = reader.Record();
  const std::string_view start = reader.Record();
  if (!reader.ok() || start.size() < sizeof(BlockHeader) + run.stride ||
      reader.rest().size() != columns.size() * run.rows) {
    return false;
  }
  block = start;
  for (size_t row = 0; row < run.rows; ++row) block += start.substr(start.size() - run.stride);
  const char* in = reader.rest().data();
  for (const char column : columns) {
    if (static_cast<uint8_t>(column) >= run.stride) return false;
    char* const rows = block.data() + start.size();
    for (size_t row = 0; row < run.rows; ++row) {
      rows[row * run.stride + static_cast<uint8_t>(column)] = *in++;
    }
  }
  return true;
}

}  // namespace hotledger
