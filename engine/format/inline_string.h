#ifndef ENGINE_FORMAT_INLINE_STRING_H_
#define ENGINE_FORMAT_INLINE_STRING_H_

#include <cstddef>
#include <string_view>

#include "absl/container/inlined_vector.h"

namespace hotledger {

// A string that holds a UUID and a short prefix without an allocation, which std::string does not.
class InlineString {
 public:
  InlineString() = default;
  explicit InlineString(std::string_view text) : chars_(text.begin(), text.end()) {}
  InlineString& operator=(std::string_view text) {
    chars_.assign(text.begin(), text.end());
    return *this;
  }

  bool operator==(const InlineString&) const = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  operator std::string_view() const { return {chars_.data(), chars_.size()}; }
  size_t size() const { return chars_.size(); }
  bool empty() const { return chars_.empty(); }

 private:
  absl::InlinedVector<char, 48> chars_;
};

}  // namespace hotledger

#endif  // ENGINE_FORMAT_INLINE_STRING_H_
