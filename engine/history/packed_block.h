// The form of a block inside a segment. The entries of a hot account mostly have one length, and
// differ in only a few places. Storing just those takes a fraction of the time that zstd needs to
// find them.
//
//   u8    stride    the size of each record in the block's last run, or 0 if the block follows as
//   is u8    rows      how many records follow the run's first text  columns   the offsets at which
//   some of those differ from the first text  start     the block, up to the end of the run's first
//   record
//   ...   for each column, its byte in each row

#ifndef ENGINE_HISTORY_PACKED_BLOCK_H_
#define ENGINE_HISTORY_PACKED_BLOCK_H_

#include <string>
#include <string_view>

namespace hotledger {

// `block` must be longer than its header. Returns whether the result is mostly columns, which
// compression would hardly shrink.
bool PackBlock(std::string_view block, std::string& packed);

// False if `packed` is malformed. Otherwise `block` is longer than its header.
bool UnpackBlock(std::string_view packed, std::string& block);

}  // namespace hotledger

#endif  // ENGINE_HISTORY_PACKED_BLOCK_H_
