#include "engine/journal/packed_block.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "engine/journal/block.h"

namespace hotledger {
namespace {

constexpr size_t kMostInByte = 255;
constexpr size_t kFewestRows = 8;
constexpr std::string_view kPackedMark("\0\0", 2);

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

// Writes the offsets at which a row differs from the run's first record, which is at `first`, to
// `columns`. Returns how many there are.
size_t FindVaryingColumns(const char* first, RecordRun run, char* columns) {
  constexpr size_t kWord = sizeof(uint64_t);
  size_t count = 0;
  for (size_t next = 0; next < run.stride; next += kWord) {
    const size_t offset = std::min(next, run.stride - kWord);
    const auto word = LoadFixed<uint64_t>(first + offset);
    uint64_t differs = 0;
    for (size_t row = 1; row <= run.rows; ++row) {
      differs |= word ^ LoadFixed<uint64_t>(first + row * run.stride + offset);
    }
    differs >>= 8 * (next - offset);
    for (size_t column = next; differs != 0; ++column, differs >>= 8) {
      if ((differs & 0xFF) != 0) columns[count++] = static_cast<char>(column);
    }
  }
  return count;
}

// Calls `visit` with each column's offset, and a value as wide as its cells. `columns` must rise.
template <class Visit>
void ForEachColumn(std::string_view columns, Visit visit) {
  while (!columns.empty()) {
    const size_t offset = static_cast<uint8_t>(columns.front());
    const bool wide = columns.size() >= 8 && static_cast<uint8_t>(columns[7]) == offset + 7;
    wide ? visit(offset, uint64_t{}) : visit(offset, uint8_t{});
    columns.remove_prefix(wide ? 8 : 1);
  }
}

}  // namespace

PackedBlock Packed(std::string_view block, std::string& buffer) {
  const RecordRun run = block.size() > sizeof(BlockHeader) ? LastRunOf(block) : RecordRun();
  const bool fits = run.rows >= kFewestRows && run.rows <= kMostInByte &&
                    run.stride >= sizeof(uint64_t) && run.stride <= kMostInByte;
  const std::string_view start = block.substr(0, block.size() - run.rows * run.stride);
  const char* const rows = start.data() + start.size();
  std::array<char, kMostInByte> offsets{};
  const std::string_view columns(
      offsets.data(), fits ? FindVaryingColumns(rows - run.stride, run, offsets.data()) : 0);
  // With more columns than this, zstd does better on the records as they are.
  if (!fits || columns.size() > run.stride / 2) return {block};
  buffer.assign(block.substr(0, sizeof(BlockHeader))).append(kPackedMark);
  buffer += {static_cast<char>(run.stride), static_cast<char>(run.rows)};
  AppendText(buffer, columns);
  AppendText(buffer, start.substr(sizeof(BlockHeader)));
  char* const cells = Extend(buffer, columns.size() * run.rows);
  ForEachColumn(columns, [next = cells, rows, run]<class Cell>(size_t offset, Cell) mutable {
    char* const to = std::exchange(next, next + run.rows * sizeof(Cell));
    const auto [stride, count] = run;
    const char* const from = rows + offset;
    for (size_t row = 0; row < count; ++row)
      StoreFixed(to + row * sizeof(Cell), LoadFixed<Cell>(from + row * stride));
  });
  return {buffer, columns.size() * run.rows > 4 * start.size()};
}

std::string_view Unpacked(std::string_view stored, std::string& buffer) {
  constexpr size_t kStrideAt = sizeof(BlockHeader) + kPackedMark.size();
  if (stored.size() < kStrideAt + 2 || !stored.substr(sizeof(BlockHeader)).starts_with(kPackedMark))
    return stored;
  const RecordRun run{static_cast<uint8_t>(stored[kStrideAt]),
                      static_cast<uint8_t>(stored[kStrideAt + 1])};
  Reader reader(stored.substr(kStrideAt + 2));
  const std::string_view columns = reader.Record();
  const std::string_view start = reader.Record();
  const auto outside = [&](char column) { return static_cast<uint8_t>(column) >= run.stride; };
  if (!reader.ok() || run.stride == 0 || start.size() < run.stride ||
      reader.rest().size() != columns.size() * run.rows ||
      std::any_of(columns.begin(), columns.end(), outside)) {
    return stored;
  }
  buffer.assign(stored.substr(0, sizeof(BlockHeader))).append(start);
  char* const rows = Extend(buffer, run.rows * run.stride);
  // Each copy of the first record, and of the rows so far, doubles their number.
  const char* const first = rows - run.stride;
  for (size_t done = 0, size = run.rows * run.stride; done < size; done += done + run.stride)
    std::memcpy(rows + done, first, std::min(done + run.stride, size - done));
  ForEachColumn(columns,
                [next = reader.rest().data(), rows, run]<class Cell>(size_t offset, Cell) mutable {
                  const char* const from = std::exchange(next, next + run.rows * sizeof(Cell));
                  const auto [stride, count] = run;
                  char* const to = rows + offset;
                  for (size_t row = 0; row < count; ++row)
                    StoreFixed(to + row * stride, LoadFixed<Cell>(from + row * sizeof(Cell)));
                });
  return buffer;
}

void Unpack(std::string& stored) {
  thread_local std::string buffer;
  if (Unpacked(stored, buffer).data() != stored.data()) stored.swap(buffer);
}

}  // namespace hotledger
