#include "engine/sequencer/fetcher.h"

#include <algorithm>
#include <chrono>

#include "engine/base/cpus.h"
#include "engine/records.h"
#include "engine/sequencer/grant_finder.h"

namespace hotledger {

size_t Precedents::bytes() const {
  size_t bytes = first.bytes() + original.bytes() + last_sequel.bytes() +
                 stored_grants.size() * sizeof(ClosedGrant);
  for (const OwnedEntry& step : steps) bytes += step.bytes();
  return bytes;
}

Fetcher::Fetcher(const Books& books, KeyIndex& keys, const Hasher& hasher, const Journal& journal,
                 RecordStore& records, const Tuning& tuning)
    : books_(books),
      keys_(keys),
      hasher_(hasher),
      journal_(journal),
      records_(records),
      group_commands_(tuning.group_commands),
      max_disk_reads_(tuning.group_disk_reads),
      max_bytes_(2 * tuning.group_bytes),
      cached_threads_(std::min(tuning.read_threads, static_cast<size_t>(UsableCpus()))),
      workers_(tuning.read_threads, {JournalCursor(journal)}),
      pool_(tuning.read_threads) {}

absl::Status Fetcher::Fetch(std::span<const std::shared_ptr<Job>> jobs, Time wall) {
  // Every item keeps the memory of the largest entry that it has held, so let go of large ones.
  if (fetched_bytes_ > max_bytes_ / 4) items_.clear();
  last_seq_ = journal_.head().seq;
  next_taken_ = next_fetched_ = fetched_bytes_ = disk_reads_ = 0;
  stopped_early_ = false;

  const KeyIndex::View keys(keys_);
  base_seq_ = keys.sealed().base_seq();
  // A key that is no longer in memory takes two or more disk reads, which are worth waking other
  // threads for.
  const bool parallel = ListItems(jobs, keys) >= pool_.size();
  if (sets_clock_) RETURN_IF_ERROR(FindLastTrueTime(wall, keys.sealed().base.get()));
  if (size_ == 0) return absl::OkStatus();
  parallel ? FetchSideBySide(keys) : FetchItems(keys, workers_.front());

  if (next_fetched_ < size_) {
    stopped_early_ = true;
    request_count_ = items_[size_ = next_fetched_].place;
  }
  for (const Worker& worker : workers_) RETURN_IF_ERROR(worker.status);
  return absl::OkStatus();
}

// More threads than cores help only while reads wait for the disk, which shows in how long they
// take.
void Fetcher::FetchSideBySide(const KeyIndex::View& keys) {
  constexpr std::chrono::microseconds kLongestCachedRead{10};
  const auto began = std::chrono::steady_clock::now();
  pool_.Start(reads_are_cached_ ? cached_threads_ : pool_.size(),
              [&](size_t thread) { FetchItems(keys, workers_[thread]); });
  FetchItems(keys, workers_.front());
  pool_.Wait();
  reads_are_cached_ =
      std::chrono::steady_clock::now() - began < disk_reads_.load() * kLongestCachedRead;
}

// Lists the requests that may depend on earlier entries, from memory alone. Returns how many of
// them may be in the on-disk part of the key index.
[[gnu::flatten]] size_t Fetcher::ListItems(std::span<const std::shared_ptr<Job>> jobs,
                                           const KeyIndex::View& keys) {
  size_ = request_count_ = 0;
  sets_clock_ = false;
  size_t all_sealed = 0;
  size_t steps = 0;
  const auto list = [&](Request& request) {
    bool sealed = false;
    bool key_is_new = false;
    if (!MayHavePrecedents(request, keys, sealed, key_is_new)) return;
    if (size_ == items_.size()) items_.emplace_back();
    Item& item = items_[size_++];
    item.request = &request;
    item.place = request_count_;
    item.sealed = sealed;
    item.key_is_new = key_is_new;
    all_sealed += static_cast<size_t>(sealed);
  };
  for (const std::shared_ptr<Job>& job : jobs) {
    const auto requests = std::span(job->requests).subspan(job->next);
    size_t next_step = job->next_step;
    for (size_t i = 0; i < requests.size() && request_count_ + steps < group_commands_;
         ++i, ++request_count_) {
      if (all_sealed >= max_disk_reads_ && request_count_ > 0) {
        stopped_early_ = true;
        return all_sealed;
      }
      if (i + kKeyPrefetchDistance < requests.size()) {
        const Request& later = requests[i + kKeyPrefetchDistance];
        keys.Prefetch(later.key_hash);
        if (later.refers_back) keys.Prefetch(later.original_hash);
      }
      list(requests[i]);
      if (!requests[i].has_key)
        books_.accounts().PrefetchAhead(job->account_hashes, requests[i].first_account);
      for (size_t left = requests[i].step_count; left > 0; --left, ++steps, ++next_step) {
        if (next_step + kKeyPrefetchDistance < job->steps.size())
          keys.Prefetch(job->steps[next_step + kKeyPrefetchDistance].key_hash);
        list(job->steps[next_step]);
      }
    }
  }
  return all_sealed;
}

[[gnu::always_inline]] inline bool Fetcher::MayHavePrecedents(Request& request,
                                                              const KeyIndex::View& keys,
                                                              bool& sealed, bool& key_is_new) {
  if (!request.valid) return false;
  KeySearch& search = workers_.front().search;
  const auto may_be_known = [&](KeyHash hash) {
    return keys.MayBeRecent(hash, search) || (sealed = keys.MayBeSealed(hash));
  };
  if (request.has_key) {
    const bool known = may_be_known(request.key_hash);
    request.key_vacancy = search.vacancy;
    if (known) return true;
    key_is_new = request.refers_back;
  }
  if (request.refers_back && may_be_known(request.original_hash)) return true;
  const Op op = OpOf(request.command);
  // The filter doesn't know the cold keys, which these two may refer to.
  if (request.refers_back || op == kOp<Lookup>) return sealed = keys.sealed().cold_seq > 0;
  if (op == kOp<SetClock>) sets_clock_ = true;
  if (op != kOp<Open>) return false;
  Open open;
  return DecodeCommand(request.command, open) &&
         books_.accounts().MayContain(hasher_.OfAccount(open.account));
}

// The first request is always fetched for in full, so that every group gets somewhere.
bool Fetcher::MayGoOn(size_t item) const {
  return item < size_ && (items_[item].place == 0 ||
                          (fetched_bytes_ < max_bytes_ && disk_reads_ < max_disk_reads_));
}

void Fetcher::FetchItems(const KeyIndex::View& keys, Worker& worker) {
  worker.search.keys_are_unique = books_.retention().seq == 0;
  size_t place = 0;
  while (worker.status.ok() && MayGoOn(next_fetched_) && (place = next_fetched_++) < size_) {
    Item& item = items_[place];
    item.precedents.Reset();
    const int64_t reads_before = worker.cursor.store_reads();
    worker.status = VisitCommand(item.request->command, [&](const auto& command) {
      return FetchFor(command, item, keys, worker);
    });
    fetched_bytes_ += item.precedents.bytes();
    item.disk_reads =
        item.precedents.stored_grants.size() +
        static_cast<size_t>(item.sealed || worker.cursor.store_reads() != reads_before);
    if (item.disk_reads > 0) disk_reads_ += item.disk_reads;
  }
}

// Fetches what has become of `entry`: its latest sequel, and its grants that the books have let go.
template <class Find>
absl::Status Fetcher::FetchFate(const Entry& entry, Precedents& found, const KeyIndex::View& keys,
                                Worker& worker, const Find& find) {
  if (entry.seq <= base_seq_ || !entry.ok() || entry.moves.empty() ||
      IsOpenHold(entry, books_.holds()))
    return absl::OkStatus();
  if (!entry.grants.empty()) {
    RETURN_IF_ERROR(FindClosedGrants(entry, books_, records_, keys.sealed().base.get(),
                                     worker.cursor, found.stored_grants));
  }
  return FindLastSequel(hasher_, entry.seq, 0, hints_.For(entry.seq), found.last_sequel,
                        worker.scratch, find);
}

template <class T>
absl::Status Fetcher::FetchFor(const T& command, Item& item, const KeyIndex::View& keys,
                               Worker& worker) {
  Precedents& found = item.precedents;
  KeyDepth depth = Read<T> ? KeyDepth::kAllOnNode : KeyDepth::kRemembered;
  [[maybe_unused]] const auto find = [&](KeyHash hash, const auto& wanted, OwnedEntry& into) {
    return keys.Find(hash, depth, worker.search, [&](Seq seq) -> absl::StatusOr<bool> {
      // The search for its first sequel comes next.
      if constexpr (OneOf<T, Refund, Lookup>) keys.Prefetch(hasher_.OfSequel(seq, 1));
      RETURN_IF_ERROR(keys.Read(worker.cursor, seq, into));
      return into.KeepIf(wanted);
    });
  };
  if constexpr (std::is_same_v<T, Open>) {
    const AccountId id = books_.accounts().Find(command.account);
    if (id == kNoAccount) return absl::OkStatus();
    RETURN_IF_ERROR(keys.Read(worker.cursor, books_.accounts()[id].opened_seq(), found.first));
    if (found.first.get() == nullptr)
      return DerivedDamage("the entry that opened an account is missing");
  } else if constexpr (requires { command.key; }) {
    if (item.request->has_key && !item.key_is_new)
      RETURN_IF_ERROR(find(item.request->key_hash, HasKey(command.key), found.first).status());
    const Entry* const first = found.first.get();
    found.steps.resize(first != nullptr && first->group ? static_cast<size_t>(first->group->entries)
                                                        : 0);
    for (size_t i = 0; i < found.steps.size(); ++i) {
      RETURN_IF_ERROR(
          keys.Read(worker.cursor, first->seq + 1 + static_cast<Seq>(i), found.steps[i]));
      if (found.steps[i].get() == nullptr)
        return DerivedDamage("a step of a kept group is missing");
    }
    const Entry* original = Read<T> ? first : nullptr;
    if constexpr (RefersBack<T>) {
      // Under a retention, a known key may turn out to be forgotten.
      if (first != nullptr && books_.retention().seq == 0) return absl::OkStatus();
      depth = KeyDepth::kAllOnNode;
      RETURN_IF_ERROR(
          find(item.request->original_hash, HasKey(OriginalKeyOf(command)), found.original)
              .status());
      original = found.original.get();
    }
    if (original == nullptr) return absl::OkStatus();
    if (original->seq > keys.sealed().cold_seq) depth = KeyDepth::kRemembered;
    return FetchFate(*original, found, keys, worker, find);
  }
  return absl::OkStatus();
}

absl::Status Fetcher::FindLastTrueTime(Time wall, const Snapshot* base) {
  JournalCursor& cursor = workers_.front().cursor;
  const Rewinds& rewinds = *books_.rewinds();
  // If that entry has left the node, the latest time that it can have had keeps all times in order.
  last_true_time_ = wall;
  if (base != nullptr && CorrectedTime(rewinds, base->seq(), base->time()) > wall)
    return absl::OkStatus();
  ASSIGN_OR_RETURN(const Seq seq, cursor.SeqAt(wall, last_seq_, rewinds));
  last_true_time_ = std::min(Time{}, wall);
  if (seq == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const BlockHeader header, cursor.HeaderAt(seq));
  last_true_time_ = CorrectedTime(rewinds, seq, header.time);
  return absl::OkStatus();
}

}  // namespace hotledger
