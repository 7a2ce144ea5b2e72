#include "engine/access/prefix_set.h"

#include <algorithm>

#include "engine/format/codec.h"

namespace hotledger {
namespace {

uint64_t LeadingWord(std::string_view name) {
  if (name.size() >= sizeof(uint64_t)) return __builtin_bswap64(LoadFixed<uint64_t>(name.data()));
  uint64_t word = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    word |= uint64_t{static_cast<uint8_t>(name[i])} << (56 - 8 * i);
  }
  return word;
}

}  // namespace

PrefixSet::PrefixSet(std::vector<std::string> prefixes) {
  std::sort(prefixes.begin(), prefixes.end());
  for (std::string& prefix : prefixes) {
    if (!prefixes_.empty() && prefix.starts_with(prefixes_.back())) continue;
    heads_.push_back(LeadingWord(prefix));
    prefixes_.push_back(std::move(prefix));
  }
}

// Only the last prefix that doesn't sort after `name` can match. It is found by counting, because
// the branches of a binary search would be mispredicted for random keys.
bool PrefixSet::Search(std::string_view name) const {
  const uint64_t head = LeadingWord(name);
  size_t end = 0;
  for (const uint64_t other : heads_) end += static_cast<size_t>(other <= head);
  while (end > 0) {
    if (name.starts_with(prefixes_[--end])) return true;
    if (heads_[end] != head) break;
  }
  return false;
}

bool PrefixSet::Covers(const PrefixSet& other) const {
  if (other.has_all()) return has_all();
  return std::all_of(other.prefixes_.begin(), other.prefixes_.end(),
                     [&](const std::string& prefix) { return Has(prefix); });
}

std::vector<std::string_view> PrefixSet::Within(std::string_view prefix) const {
  if (Has(prefix)) return {prefix};
  std::vector<std::string_view> longer;
  for (const std::string& own : prefixes_) {
    if (own.starts_with(prefix)) longer.emplace_back(own);
  }
  return longer;
}

}  // namespace hotledger
