#include "engine/sequencer/read_ahead.h"

#include <algorithm>

namespace hotledger {
namespace {

constexpr size_t kMaxFetches = 1024;
constexpr size_t kMaxRecordBytes = 4096;  // Larger entries aren't kept, which bounds the memory.

}  // namespace

ReadAhead::ReadAhead(const KeyIndex& keys, const Journal& journal, size_t threads)
    : keys_(keys),
      fetchers_(threads, {JournalCursor(journal)}),
      fetched_(kMaxFetches),
      pool_(threads) {}

void ReadAhead::Start(std::span<const std::shared_ptr<Job>> jobs, size_t requests) {
  started_ = true;
  for (const std::shared_ptr<Job>& job : jobs) {
    const auto next =
        std::span(job->requests).subspan(job->next, std::min(job->remaining(), requests));
    requests -= next.size();
    for (size_t i = 0; i < next.size(); ++i) {
      if (i + kKeyPrefetchDistance < next.size()) {
        keys_.PrefetchSealed(next[i + kKeyPrefetchDistance].key_hash);
        keys_.PrefetchSealed(next[i + kKeyPrefetchDistance].original_hash);
      }
      Want(next[i].key_hash);
      Want(next[i].original_hash);
    }
  }
  if (wanted_ < pool_.size()) return;
  pool_.Start([this](size_t thread) {
    while (FetchNext(fetchers_[thread])) {
    }
  });
}

void ReadAhead::Want(KeyHash hash) {
  if (hash == 0 || wanted_ == kMaxFetches || !keys_.MayBeSealed(hash) ||
      !places_.emplace(hash, wanted_).second)
    return;
  Fetched& wanted = fetched_[wanted_++];
  wanted.hash = hash;
  wanted.seq = 0;
  wanted.done.store(false, std::memory_order_relaxed);
}

// Returns false once all are taken.
bool ReadAhead::FetchNext(Fetcher& fetcher) {
  const size_t place = next_++;
  if (place >= wanted_) return false;
  Fetched& wanted = fetched_[place];
  const auto keep = [&](Seq seq) -> absl::StatusOr<bool> {
    ASSIGN_OR_RETURN(const std::string_view record, fetcher.cursor.RecordAt(seq));
    if (record.size() > kMaxRecordBytes) return true;
    wanted.seq = seq;
    wanted.time = fetcher.cursor.header().time;
    wanted.record = record;
    return true;
  };
  keys_.FindSealed(wanted.hash, fetcher.search, keep).IgnoreError();
  wanted.done = true;
  wanted.done.notify_one();
  return true;
}

bool ReadAhead::Get(KeyHash hash, Entry& entry) {
  if (wanted_ == 0) return false;
  const auto place = places_.find(hash);
  if (place == places_.end()) return false;
  const Fetched& found = fetched_[place->second];
  while (!found.done && FetchNext(fetchers_.front())) {
  }
  found.done.wait(false);
  return found.seq != 0 && DecodeEntry(found.record, found.seq, found.time, entry);
}

void ReadAhead::Stop() {
  if (!std::exchange(started_, false)) return;
  next_ = wanted_;
  pool_.Wait();
  next_ = wanted_ = 0;
  places_.erase(places_.begin(), places_.end());  // Unlike clear(), this keeps the memory.
}

}  // namespace hotledger
