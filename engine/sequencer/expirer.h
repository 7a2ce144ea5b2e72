// Writes the expiries of holds and grants. Many may fall due together, so they expire a few at a
// time, and a command waits only for those of its own accounts.

#ifndef ENGINE_SEQUENCER_EXPIRER_H_
#define ENGINE_SEQUENCER_EXPIRER_H_

#include <optional>
#include <string>

#include "engine/keys/key_index.h"
#include "engine/sequencer/shards.h"

namespace hotledger {

// How much work the present group of commands has done.
struct GroupLoad {
  void Add(const Entry& entry) {
    cost += entry.postings.size() + entry.moves.size() / 2 + entry.grants.size();
  }

  size_t count = 0;  // Commands, steps and expiries.
  size_t cost = 0;   // See Tuning::group_cost.
};

// Only the sequencer may call this class.
class Expirer {
 public:
  // `now` and `load` are those of the present group.
  Expirer(Books& books, KeyIndex& keys, const Hasher& hasher, Journal& journal, Shards& shards,
          const Time& now, GroupLoad& load)
      : books_(books),
        keys_(keys),
        hasher_(hasher),
        journal_(journal),
        shards_(shards),
        now_(now),
        load_(load) {}

  std::optional<Time> NextDeadline() const;

  // Expires the hold or grant that is most overdue, of all or of one account's. A hold is an
  // account's if it draws on it. Among equal deadlines, the lowest seq comes first.
  // Without an account, what seems overdue may be grants that have been spent. ExpireOne skips
  // a limited number of those, so it may expire nothing.
  bool HasOverdue(std::optional<AccountId> account) const;
  void ExpireOne(std::optional<AccountId> account);

 private:
  bool ExpireGrantIfUnspent(const GrantBook::Due& due);
  template <class T>
  void Write(const T& expire, const Original& original);

  Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  Journal& journal_;
  Shards& shards_;
  const Time& now_;
  GroupLoad& load_;
  Entry original_;
  std::string record_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_EXPIRER_H_
