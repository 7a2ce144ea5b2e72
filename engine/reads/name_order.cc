#include "engine/reads/name_order.h"

#include <algorithm>
#include <boost/sort/spreadsort/string_sort.hpp>

namespace hotledger {

std::vector<AccountId> NameOrder::List(AccountId count, std::string_view prefix,
                                       std::string_view after, size_t limit) {
  const std::scoped_lock lock(mutex_);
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
      if (!name(*at).starts_with(prefix)) break;
      ids.push_back(*at);
    }
    std::inplace_merge(ids.begin(), ids.begin() + static_cast<ptrdiff_t>(before), ids.end(),
                       [&](AccountId a, AccountId b) { return name(a) < name(b); });
  }
  ids.resize(std::min(ids.size(), limit));
  return ids;
}

void NameOrder::CatchUp(AccountId count) {
  struct Named {
    const char* name;
    uint32_t size;
    uint32_t id;
  };
  std::vector<Named> added;
  const AccountId known = std::ssize(old_) + std::ssize(recent_);
  if (known >= count) return;
  added.reserve(static_cast<size_t>(count - known));
  for (AccountId id = known; id < count; ++id) {
    added.push_back(
        {accounts_[id].name().data(), accounts_[id].name_size, static_cast<uint32_t>(id)});
  }
  boost::sort::spreadsort::string_sort(
      added.begin(), added.end(),
      [](const Named& one, size_t at) { return static_cast<unsigned char>(one.name[at]); },
      [](const Named& one) { return size_t{one.size}; },
      [](const Named& a, const Named& b) {
        return std::string_view(a.name, a.size) < std::string_view(b.name, b.size);
      });
  std::vector<uint32_t> ids(added.size());
  std::transform(added.begin(), added.end(), ids.begin(), [](const Named& one) { return one.id; });
  MergeInto(recent_, ids);
  if (recent_.size() * recent_.size() > 256 * old_.size()) MergeInto(old_, recent_);
}

// Empties `more`. Each of its names is placed by a search, as comparing with all would miss the
// cache for every account.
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
