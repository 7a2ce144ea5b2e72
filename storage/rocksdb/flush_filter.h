// Keeps RocksDB from writing the journal's blocks to its files once they are in a segment.

#ifndef STORAGE_ROCKSDB_FLUSH_FILTER_H_
#define STORAGE_ROCKSDB_FLUSH_FILTER_H_

#include <rocksdb/compaction_filter.h>

#include <atomic>
#include <memory>
#include <string>

#include "engine/records.h"

namespace hotledger {

class FlushFilter final : public rocksdb::CompactionFilterFactory {
 public:
  // Later flushes leave out the blocks that start before `seq`.
  void SkipBefore(Seq seq) { first_kept_ = seq; }

  const char* Name() const override { return "FlushFilter"; }
  bool ShouldFilterTableFileCreation(rocksdb::TableFileCreationReason reason) const override {
    return reason == rocksdb::TableFileCreationReason::kFlush && first_kept_ > 0;
  }
  std::unique_ptr<rocksdb::CompactionFilter> CreateCompactionFilter(
      const rocksdb::CompactionFilter::Context& /*context*/) override {
    return std::make_unique<Skipper>(first_kept_);
  }

 private:
  class Skipper final : public rocksdb::CompactionFilter {
   public:
    explicit Skipper(Seq first_kept) : first_kept_(OrderedKey(first_kept)) {}

    const char* Name() const override { return "FlushFilter"; }
    // Unlike kRemove, this decision leaves no tombstone.
    Decision FilterV2(int /*level*/, const rocksdb::Slice& key, ValueType /*type*/,
                      const rocksdb::Slice& /*value*/, std::string* /*new_value*/,
                      std::string* skip_until) const override {
      if (key.compare(first_kept_) >= 0) return Decision::kKeep;
      *skip_until = first_kept_;
      return Decision::kRemoveAndSkipUntil;
    }

   private:
    const std::string first_kept_;
  };

  std::atomic<Seq> first_kept_ = 0;
};

}  // namespace hotledger

#endif  // STORAGE_ROCKSDB_FLUSH_FILTER_H_
