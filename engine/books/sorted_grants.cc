#include "engine/books/sorted_grants.h"

#include <algorithm>
#include <iterator>

namespace hotledger {
namespace {

constexpr size_t kLongestRun = 32;

}  // namespace

std::pair<size_t, size_t> SortedGrants::PlaceOf(const GrantRank& rank) const {
  const auto is_before = [&](const RankedGrant& grant) { return grant.rank < rank; };
  // The two ends are tried first, which spares most searches their cache misses.
  if (empty() || !is_before(runs_.front().front())) return {0, 0};
  if (is_before(runs_.back().back())) return {runs_.size() - 1, runs_.back().size()};
  const Run* const run = std::partition_point(
      runs_.begin(), runs_.end(), [&](const Run& one) { return is_before(one.back()); });
  return {run - runs_.begin(),
          std::partition_point(run->begin(), run->end(), is_before) - run->begin()};
}

void SortedGrants::Add(RankedGrant grant) {
  const auto [number, place] = PlaceOf(grant.rank);
  ++size_;
  if (runs_.empty() || place == kLongestRun)
    return runs_.emplace_back().push_back(std::move(grant));
  Run& run = runs_[number];
  run.insert(run.begin() + place, std::move(grant));
  if (run.size() <= kLongestRun) return;
  const auto middle = run.begin() + kLongestRun / 2;
  Run later(std::make_move_iterator(middle), std::make_move_iterator(run.end()));
  run.erase(middle, run.end());
  run.shrink_to_fit();
  runs_.insert(runs_.begin() + number + 1, std::move(later));
}

RankedGrant SortedGrants::Take(const GrantRank& rank) {
  const auto [run, place] = PlaceOf(rank);
  return TakeAt(run, place);
}

RankedGrant SortedGrants::TakeAt(size_t number, size_t place) {
  Run& run = runs_[number];
  RankedGrant grant = std::move(run[place]);
  place == 0 ? run.pop_front() : void(run.erase(run.begin() + place));
  if (run.empty()) runs_.erase(runs_.begin() + number);
  if (--size_ == 0) runs_.shrink_to_fit();
  return grant;
}

}  // namespace hotledger
