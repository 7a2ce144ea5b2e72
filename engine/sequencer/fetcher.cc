#include "engine/sequencer/fetcher.h"
#include "engine/records.h"

#include <algorithm>

namespace hotledger {

Fetcher::Fetcher(const Books& books, KeyIndex& keys, const Hasher& hasher, const Journal& journal,
                 const Tuning& tuning)
    : books_(books),
      keys_(keys),
      hasher_(hasher),
      journal_(journal),
      group_commands_(tuning.group_commands),
      max_bytes_(2 * tuning.group_bytes),
      workers_(tuning.read_threads, {JournalCursor(journal)}),
      pool_(tuning.read_threads) {}

absl::Status Fetcher::Fetch(std::span<const std::shared_ptr<Job>> jobs, Time wall) {
  // Every item keeps the memory of the largest entry that it has held, so let go of large ones.
  if (fetched_bytes_ > max_bytes_ / 4) items_.clear();
  last_seq_ = journal_.head().seq;
  next_taken_ = next_fetched_ = fetched_bytes_ = 0;

  const KeyIndex::View keys(keys_);
  base_seq_ = keys.sealed().base_seq();
  // A key that is no longer in memory takes two or more disk reads, which are worth waking other
  // threads for.
  const bool parallel = ListItems(jobs, keys) >= pool_.size();
  if (sets_clock_) RETURN_IF_ERROR(FindLastTrueTime(wall, keys.sealed().base.get()));
  if (size_ == 0) return absl::OkStatus();
  if (parallel) pool_.Start([&](size_t thread) { FetchItems(keys, workers_[thread]); });
  FetchItems(keys, workers_.front());
  if (parallel) pool_.Wait();

  if (next_fetched_ < size_) request_count_ = items_[size_ = next_fetched_].place;
  for (const Worker& worker : workers_) RETURN_IF_ERROR(worker.status);
  return absl::OkStatus();
}

// Lists the requests that may depend on earlier entries, from memory alone. Returns how many of
// them may be in the on-disk part of the key index.
size_t Fetcher::ListItems(std::span<const std::shared_ptr<Job>> jobs, const KeyIndex::View& keys) {
  size_ = request_count_ = 0;
  sets_clock_ = false;
  size_t sealed = 0;
  KeySearch& search = workers_.front().search;
  const bool any_cold = keys.sealed().cold_seq > 0;
  const auto may_be_known = [&](KeyHash hash) {
    if (keys.MayBeRecent(hash, search)) return true;
    if (!keys.MayBeSealed(hash)) return false;
    ++sealed;
    return true;
  };
  for (const std::shared_ptr<Job>& job : jobs) {
    const auto requests =
        std::span(job->requests)
            .subspan(job->next, std::min(job->remaining(), group_commands_ - request_count_));
    for (size_t i = 0; i < requests.size(); ++i, ++request_count_) {
      if (i + kKeyPrefetchDistance < requests.size()) {
        const Request& later = requests[i + kKeyPrefetchDistance];
        keys.Prefetch(later.key_hash);
        if (later.refers_back) keys.Prefetch(later.original_hash);
      }
      Request& request = requests[i];
      bool wanted = false;
      if (request.has_key) {
        wanted = may_be_known(request.key_hash);
        request.key_vacancy = search.vacancy;

        wanted = wanted || (request.refers_back && may_be_known(request.original_hash));
        // The filter doesn't know the cold keys, which these two may refer to.
        if (any_cold && !wanted && (request.refers_back || OpOf(request.command) == kOp<Lookup>)) {
          wanted = true;
          ++sealed;
        }
      } else if (request.valid && OpOf(request.command) == kOp<Open>) {
        books_.accounts().PrefetchAhead(job->account_hashes, request.first_account);
        wanted = books_.accounts().MayContain(job->PayersOf(request).front());
      } else if (request.valid && OpOf(request.command) == kOp<SetClock>) {
        sets_clock_ = true;
      }
      if (!wanted) continue;
      if (size_ == items_.size()) items_.emplace_back();
      items_[size_].request = &request;
      items_[size_++].place = request_count_;
    }
  }
  return sealed;
}

void Fetcher::FetchItems(const KeyIndex::View& keys, Worker& worker) {
  size_t place = 0;
  while (worker.status.ok() && fetched_bytes_ < max_bytes_ && (place = next_fetched_++) < size_) {
    Item& item = items_[place];
    Precedents& found = item.precedents;
    found.Reset();
    worker.status = VisitCommand(item.request->command, [&](const auto& command) {
      return FetchFor(command, item, keys, worker);
    });
    fetched_bytes_ += found.first.bytes() + found.original.bytes() + found.last_sequel.bytes();
  }
}

template <class T>
absl::Status Fetcher::FetchFor(const T& command, Item& item, const KeyIndex::View& keys,
                               Worker& worker) {
  Precedents& found = item.precedents;
  KeyDepth depth = Read<T> ? KeyDepth::kAllOnNode : KeyDepth::kRemembered;
  [[maybe_unused]] const auto find = [&](KeyHash hash, const auto& wanted, OwnedEntry& into) {
    return keys.Find(hash, depth, worker.search, [&](Seq seq) -> absl::StatusOr<bool> {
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
    ASSIGN_OR_RETURN(const bool known,
                     find(item.request->key_hash, HasKey(command.key), found.first));
    // Under a retention, a known key may turn out to be forgotten.
    if (known && books_.retention().seq == 0) return absl::OkStatus();
    if constexpr (RefersBack<T>) {
      depth = KeyDepth::kAllOnNode;
      RETURN_IF_ERROR(
          find(item.request->original_hash, HasKey(OriginalKeyOf(command)), found.original)
              .status());
      const Entry* const original = found.original.get();
      if (original == nullptr || original->seq <= base_seq_ ||
          IsOpenHold(*original, books_.holds()))
        return absl::OkStatus();
      if (original->seq > keys.sealed().cold_seq) depth = KeyDepth::kRemembered;
      return FindLastSequel(hasher_, original->seq, 0, found.last_sequel, worker.scratch, find);
    }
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
