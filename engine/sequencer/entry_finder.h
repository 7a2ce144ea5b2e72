// Finds the earlier entries that bear on a request, among those that the Fetcher read and those
// that the present group has written since. It uses no disk.

#ifndef ENGINE_SEQUENCER_ENTRY_FINDER_H_
#define ENGINE_SEQUENCER_ENTRY_FINDER_H_

#include <span>
#include <string_view>
#include <vector>

#include "engine/sequencer/fetcher.h"
#include "engine/sequencer/shards.h"

namespace hotledger {

// A request, and what was fetched for it.
struct FetchedRequest {
  const Request& request;
  const Precedents* fetched;  // Null if nothing was.
};

// Only the sequencer may call this class. A result is valid until the next call of its method.
class EntryFinder {
 public:
  // `now` is the time of the present group.
  EntryFinder(const Books& books, KeyIndex& keys, const Hasher& hasher, const Journal& journal,
              Fetcher& fetcher, Shards& shards, const Time& now)
      : books_(books),
        keys_(keys),
        hasher_(hasher),
        journal_(journal),
        fetcher_(fetcher),
        shards_(shards),
        now_(now),
        open_group_(journal, JournalCursor::Sees::kOpenGroupToo) {}

  // The entry that has the request's key, if it is still on the node.
  absl::StatusOr<const Entry*> FindFirst(std::string_view key, const FetchedRequest& one);

  // The same, but only if that stops the request from running.
  absl::StatusOr<const Entry*> FindRepeated(std::string_view key, const FetchedRequest& one) {
    if (one.fetched == nullptr && !keys_.MayHaveGained(one.request.key_vacancy)) return nullptr;
    ASSIGN_OR_RETURN(const Entry* first, FindFirst(key, one));
    return first != nullptr && StopsRepeat(*first) ? first : nullptr;
  }

  // `steps` are the entries of an atomic group so far, which are posted but not yet written.
  absl::StatusOr<Original> FindOriginal(std::string_view key, const FetchedRequest& one,
                                        std::span<const Entry> steps = {});

  // What has become of an entry that FindFirst gave. It is empty if that can no longer be told.
  absl::StatusOr<Original> FateOf(const Entry& entry, const FetchedRequest& one);

  // The entry that opened the account of an `open`.
  absl::StatusOr<const Entry*> FindOpening(const Account& account, const FetchedRequest& one);

  // Appends the reply of an entry that FindFirst gave.
  absl::Status AppendFirstReply(std::string& out, const Entry& first, const FetchedRequest& one,
                                bool replayed);

 private:
  template <class Wanted>
  absl::StatusOr<bool> FindInGroup(KeyHash hash, const Wanted& wanted, OwnedEntry& into);
  bool StopsRepeat(const Entry& first) const;

  const Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  const Journal& journal_;
  Fetcher& fetcher_;
  Shards& shards_;
  const Time& now_;
  JournalCursor open_group_;
  Precedents in_group_;
  OwnedEntry scratch_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_ENTRY_FINDER_H_
