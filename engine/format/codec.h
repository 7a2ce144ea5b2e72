// The one binary form, used on the wire and on disk (docs/protocol.md):
//
//   length    unsigned LEB128
//   integer   zigzag, then as a length; a time is microseconds since the Unix epoch
//   enum      one byte
//   text      its length, then its bytes
//   list      its length, then its items
//   struct    a mask, as a length, whose bit i says that field i follows; then those fields.
//             A field that is zero, empty or absent is left out. A flag is its bit alone.
//   record    its length, then its bytes
//
// A field added at the end of a struct therefore leaves all existing bytes readable.

#ifndef ENGINE_FORMAT_CODEC_H_
#define ENGINE_FORMAT_CODEC_H_

#include "engine/format/codec_reader.h"
#include "engine/format/codec_writer.h"

#endif  // ENGINE_FORMAT_CODEC_H_
