// The blocks of one append, as etcd holds them: a record for each block, packed. If they are long,
// a zero byte and a zstd frame of those records take their place, because etcd spends far more time
// on a byte than zstd does.

#ifndef STORAGE_CLUSTER_APPEND_CODEC_H_
#define STORAGE_CLUSTER_APPEND_CODEC_H_

#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace hotledger {

// Collects the blocks of one append.
class AppendWriter {
 public:
  void Add(std::string_view block);

  // The size so far, before compression.
  size_t size() const { return records_.size(); }

  // Returns the append, and starts the next.
  std::string Finish();

 private:
  std::string packed_;
  std::string records_;
  size_t compact_bytes_ = 0;
};

// Appends a record to `records` for each block of `append`.
absl::Status ReadAppend(std::string_view append, std::string& records);

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_APPEND_CODEC_H_
