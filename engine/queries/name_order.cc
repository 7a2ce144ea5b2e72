#include "engine/queries/name_order.h"

#include <algorithm>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <cstring>
#include <span>

#include "engine/base/check.h"

namespace hotledger {
namespace {

struct Named {
  const char* name = nullptr;
  uint32_t size = 0;
  uint32_t id = 0;
  uint64_t word = 0;
};

// Sorts distinct names that agree in their first `depth` bytes. The next eight bytes of each are
// copied into `word` and sorted there, because following the pointer for each byte would miss the
// cache each time.
void SortNames(std::span<Named> names, size_t depth) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < names.size(); ++i) {
    if (i + kAhead < names.size()) StartFetching(names[i + kAhead].name + depth);
    uint64_t bytes = 0;  // No name holds a zero, so a shorter one comes first.
    INVARIANT(depth <= names[i].size);
    std::memcpy(&bytes, names[i].name + depth, std::min(sizeof bytes, names[i].size - depth));
    names[i].word = __builtin_bswap64(bytes);
  }
  boost::sort::spreadsort::integer_sort(
      names.begin(), names.end(),
      [](const Named& one, unsigned shift) { return one.word >> shift; },
      [](const Named& a, const Named& b) { return a.word < b.word; });
  for (size_t first = 0, end = 0; first < names.size(); first = end) {
    while (end < names.size() && names[end].word == names[first].word) ++end;
    if (end - first > 1) SortNames(names.subspan(first, end - first), depth + sizeof(uint64_t));
  }
}

}  // namespace

std::vector<AccountId> NameOrder::List(AccountId count, std::string_view prefix,
                                       std::string_view after, size_t limit) {
  const MutexLock lock(mutex_);
  CatchUp(count);
  const auto name = [&](AccountId id) { return accounts_[id].name(); };
  std::vector<AccountId> ids;
  for (const std::vector<uint32_t>* sorted : {&old_, &recent_}) {
    const size_t before = ids.size();
    auto at = std::partition_point(sorted->begin(), sorted->end(), [&](uint32_t id) {
      return name(id) <= after || name(id) < prefix;
    });
    for (; at != sorted->end() && ids.size() - before < limit; ++at) {
      if (*at >= count) continue;
      if (!prefix.empty() && !name(*at).starts_with(prefix)) break;
      ids.push_back(*at);
    }
    std::inplace_merge(ids.begin(), ids.begin() + static_cast<ptrdiff_t>(before), ids.end(),
                       [&](AccountId a, AccountId b) { return name(a) < name(b); });
  }
  ids.resize(std::min(ids.size(), limit));
  return ids;
}

void NameOrder::CatchUp(AccountId count) {
  std::vector<Named> added;
  const AccountId known = std::ssize(old_) + std::ssize(recent_);
  if (known >= count) return;
  added.reserve(static_cast<size_t>(count - known));
  for (AccountId id = known; id < count; ++id) {
    added.push_back(
        {accounts_[id].name().data(), accounts_[id].name_size, static_cast<uint32_t>(id)});
  }
  SortNames(added, 0);
  std::vector<uint32_t> ids(added.size());
  std::transform(added.begin(), added.end(), ids.begin(), [](const Named& one) { return one.id; });
  MergeInto(recent_, ids);
  if (recent_.size() * recent_.size() > 256 * old_.size()) MergeInto(old_, recent_);
}

// Merges `more` into `sorted`, and empties `more`. Each new name is placed by binary search,
// because a linear merge would miss the cache for every account.
void NameOrder::MergeInto(std::vector<uint32_t>& sorted, std::vector<uint32_t>& more) const {
  const auto before = [&](uint32_t a, uint32_t b) {
    return accounts_[a].name() < accounts_[b].name();
  };
  std::vector<uint32_t> merged;
  merged.reserve(sorted.size() + more.size());
  auto from = sorted.begin();
  for (const uint32_t id : more) {
    const auto to = std::lower_bound(from, sorted.end(), id, before);
    merged.insert(merged.end(), from, to);
    merged.push_back(id);
    from = to;
  }
  merged.insert(merged.end(), from, sorted.end());
  sorted = std::move(merged);
  more = {};
}

}  // namespace hotledger
