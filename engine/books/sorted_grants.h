#ifndef ENGINE_BOOKS_SORTED_GRANTS_H_
#define ENGINE_BOOKS_SORTED_GRANTS_H_

#include <boost/container/devector.hpp>
#include <cstddef>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "engine/journal/grant_parts.h"

namespace hotledger {

// Grants in the order of spending. They mostly join at the back and leave at the front, where a
// B-tree would rebalance and free nodes all the time. These are short arrays that are open at both
// ends, so a change in the middle moves few grants too.
class SortedGrants {
 public:
  bool empty() const { return size_ == 0; }
  size_t size() const { return size_; }

  // Calls `visit` with each grant that is not before `rank`, in order, while it returns true.
  template <class Visit>
  void ForEachFrom(const GrantRank& rank, Visit visit) const {
    for (auto [number, place] = PlaceOf(rank); number < runs_.size(); ++number, place = 0) {
      for (const Run& run = runs_[number]; place < run.size(); ++place) {
        if (!visit(run[place].rank, run[place].funds)) return;
      }
    }
  }

  void Add(RankedGrant grant);

  // A grant of that rank must be here.
  RankedGrant Take(const GrantRank& rank);
  RankedGrant TakeFirst() { return TakeAt(0, 0); }

 private:
  using Run = boost::container::devector<RankedGrant>;

  // The run and the place in it where `rank` belongs.
  std::pair<size_t, size_t> PlaceOf(const GrantRank& rank) const;
  RankedGrant TakeAt(size_t number, size_t place);

  absl::InlinedVector<Run, 1> runs_;  // None is empty.
  size_t size_ = 0;
};

}  // namespace hotledger

#endif  // ENGINE_BOOKS_SORTED_GRANTS_H_
