// The form in which a block is stored and replicated. The entries of a hot account mostly have one
// length, and differ in only a few places. Storing just those takes a fraction of the time that
// zstd needs to find them. Any other block is stored as it is.
//
//   ...   header    the block's own
//   u16   0         which no block has there
//   u8    stride    the size of each record in the block's last run
//   u8    rows      how many records follow the run's first
//   text  columns   the offsets at which some of those differ from the first
//   text  start     the block after its header, up to the end of the run's first record
//   ...   cells     for each column, its byte in each row; eight adjacent columns go as one

#ifndef ENGINE_JOURNAL_PACKED_BLOCK_H_
#define ENGINE_JOURNAL_PACKED_BLOCK_H_

#include <string>
#include <string_view>

namespace hotledger {

struct PackedBlock {
  std::string_view bytes;
  bool compact = false;  // It is mostly cells, which compression would hardly shrink.
};

// Returns the stored form of `block`. It views `block` or `buffer`.
PackedBlock Packed(std::string_view block, std::string& buffer);

// Returns the block whose stored form is `stored`. It views `stored` or `buffer`. A malformed one
// comes back as it is, and then fails its checksum.
std::string_view Unpacked(std::string_view stored, std::string& buffer);

// The same, in place.
void Unpack(std::string& stored);

}  // namespace hotledger

#endif  // ENGINE_JOURNAL_PACKED_BLOCK_H_
