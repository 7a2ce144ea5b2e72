// The bytes of a Table, which its writer and its reader share:
//
//   ...  frames     each one a zstd frame, unless the index says otherwise
//   ...  index      a TableIndex
//   u32  the length of the index
//
// Decompressed, a frame has for each value the rise of its key, as a length, and then the value, as
// a record. The first rise in a frame is 0. The hash in the table's name is that of the index,
// which holds the hash of each frame.

#ifndef ENGINE_HISTORY_TABLE_FORMAT_H_
#define ENGINE_HISTORY_TABLE_FORMAT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/format/codec.h"
#include "engine/history/table.h"

namespace hotledger {

struct TableFrame {
  int64_t first_key = 0;
  int64_t end = 0;  // The offset of the byte after it.
  int64_t hash = 0;
  bool compressed = false;
};
BOOST_DESCRIBE_STRUCT(TableFrame, (), (first_key, end, hash, compressed))

struct TableIndex {
  Seq first_seq = 0;
  Seq last_seq = 0;
  std::string header{};
  List<TableFrame> frames{};
};
BOOST_DESCRIBE_STRUCT(TableIndex, (), (first_seq, last_seq, header, frames))

using TableIndexLength = uint32_t;

// A table's name, without its folder.
std::string TableFileName(TableName seqs, std::string_view encoded_index);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_TABLE_FORMAT_H_
