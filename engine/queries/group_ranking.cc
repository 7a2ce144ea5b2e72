#include "engine/queries/group_ranking.h"

#include <algorithm>

#include "engine/format/hash.h"

namespace hotledger {
namespace {

bool RanksBefore(const SumGroup& one, const SumGroup& other) {
  const absl::int128 ahead = (one.in + one.out) - (other.in + other.out);
  return ahead != 0 ? ahead > 0 : one.group < other.group;
}

}  // namespace

bool GroupRanking::InSlice(std::string_view key) const {
  return slice_.bits == 0 || slice_.Has(Hash(key, options_.hash_seed));
}

void GroupRanking::Add(std::string_view key, absl::int128 in, absl::int128 out) {
  if (gave_up_ || !InSlice(key)) return;
  Flow& flow = flows_[absl::string_view(key.data(), key.size())];
  flow.in += in;
  flow.out += out;
  while (flows_.size() > options_.groups_at_once && !gave_up_) Split();
}

void GroupRanking::Split() {
  gave_up_ = options_.groups_at_once << slice_.bits >= options_.most_groups;
  slice_ = {slice_.bits + 1, 2 * slice_.index};
  later_.push_back({slice_.bits, slice_.index + 1});
  // Erasing in place would leave marks that count as used, and the table would then double.
  absl::flat_hash_map<std::string, Flow> kept;
  kept.reserve(options_.groups_at_once);
  for (const auto& group : flows_) {
    if (InSlice(group.first)) kept.insert(group);
  }
  flows_ = std::move(kept);
}

bool GroupRanking::EndPass(NameOfKey name_of) {
  SumGroup group;
  for (const auto& [key, flow] : flows_) {
    const bool full = best_.size() == count_;
    if ((flow.in == 0 && flow.out == 0) ||
        (full && flow.in + flow.out < best_.front().in + best_.front().out))
      continue;
    group.group = name_of(key);
    group.in = flow.in;
    group.out = flow.out;
    if (full && !RanksBefore(group, best_.front())) continue;
    best_.push_back(group);
    std::push_heap(best_.begin(), best_.end(), RanksBefore);
    if (!full) continue;
    std::pop_heap(best_.begin(), best_.end(), RanksBefore);
    best_.pop_back();
  }
  flows_.clear();
  if (later_.empty()) return false;
  slice_ = later_.back();
  later_.pop_back();
  return true;
}

std::vector<SumGroup> GroupRanking::Finish() && {
  std::sort_heap(best_.begin(), best_.end(), RanksBefore);
  return std::move(best_);
}

}  // namespace hotledger
