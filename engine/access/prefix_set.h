// The names that start with any of a few prefixes.

#ifndef ENGINE_ACCESS_PREFIX_SET_H_
#define ENGINE_ACCESS_PREFIX_SET_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hotledger {

class PrefixSet {
 public:
  // With no prefixes, the set has every name.
  explicit PrefixSet(std::vector<std::string> prefixes);

  bool has_all() const { return prefixes_.empty(); }
  bool Has(std::string_view name) const { return has_all() || Search(name); }

  // Whether this set has every name that `other` has.
  bool Covers(const PrefixSet& other) const;

  // The names in this set that start with `prefix`, as prefixes in name order that don't overlap.
  // They view this set or `prefix`.
  std::vector<std::string_view> Within(std::string_view prefix) const;

 private:
  bool Search(std::string_view name) const;

  std::vector<std::string> prefixes_;  // Sorted, and none starts with another.
  std::vector<uint64_t> heads_;        // The first eight bytes of each, as a number in that order.
};

}  // namespace hotledger

#endif  // ENGINE_ACCESS_PREFIX_SET_H_
