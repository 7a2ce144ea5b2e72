#include "engine/loop/read_ahead.h"

#include <algorithm>
#include <atomic>

namespace hotledger {
namespace {

constexpr size_t kMaxRequests = 8192;
constexpr size_t kMaxFetches = 2048;
constexpr size_t kFetchesWorthAWake = 8;
constexpr size_t kMaxRecordBytes = 4096;  // Larger entries aren't kept, which bounds the memory.

}  // namespace

void ReadAhead::Fetch(std::span<const std::shared_ptr<Job>> jobs) {
  Clear();
  size_t seen = 0;
  for (const std::shared_ptr<Job>& job : jobs) {
    const auto requests = std::span(job->requests)
                              .subspan(job->next, std::min(job->remaining(), kMaxRequests - seen));
    seen += requests.size();
    for (size_t i = 0; i < requests.size() && fetched_.size() < kMaxFetches; ++i) {
      if (i + kKeyPrefetchDistance < requests.size()) {
        keys_.PrefetchSealed(requests[i + kKeyPrefetchDistance].key_hash);
        keys_.PrefetchSealed(requests[i + kKeyPrefetchDistance].original_hash);
      }
      Want(requests[i].key_hash);
      Want(requests[i].original_hash);
    }
  }

  std::atomic<size_t> next = 0;
  const auto work = [&](size_t /*thread*/) {
    JournalCursor cursor(journal_);
    KeySearch search;
    for (size_t i = 0; (i = next++) < fetched_.size();) {
      Fetched& wanted = fetched_[i];
      const auto keep = [&](Seq seq) -> absl::StatusOr<bool> {
        ASSIGN_OR_RETURN(const std::string_view record, cursor.RecordAt(seq));
        if (record.size() <= kMaxRecordBytes) {
          wanted = {wanted.hash, seq, cursor.header().time, std::string(record)};
        }
        return true;
      };
      keys_.FindSealed(wanted.hash, search, keep).IgnoreError();
    }
  };
  fetched_.size() < kFetchesWorthAWake ? work(0) : crew_.Run(work);
}

void ReadAhead::Want(KeyHash hash) {
  if (hash != 0 && keys_.MayBeSealed(hash) && places_.emplace(hash, fetched_.size()).second) {
    fetched_.push_back({.hash = hash});
  }
}

void ReadAhead::Clear() {
  fetched_.clear();
  if (!places_.empty()) places_.clear();
}

bool ReadAhead::Get(KeyHash hash, Entry& entry) const {
  if (fetched_.empty()) return false;
  const auto place = places_.find(hash);
  if (place == places_.end()) return false;
  const Fetched& found = fetched_[place->second];
  return found.seq != 0 && DecodeEntry(found.record, found.seq, found.time, entry);
}

}  // namespace hotledger
