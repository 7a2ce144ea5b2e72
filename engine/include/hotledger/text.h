#ifndef HOTLEDGER_TEXT_H_
#define HOTLEDGER_TEXT_H_

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string_view>
#include <type_traits>
#include <utility>

namespace hotledger {

// The text of a command's field. It is a std::string_view that can't be left pointing at a
// temporary:
//
//   Deduct a{.key = order.id};         // Views the string, which must outlive the command.
//   Deduct b{.key = "charge:" + id};   // Keeps a copy, because that string is about to go.
class Text : public std::string_view {
 public:
  constexpr Text() = default;
  constexpr Text(const char* data, size_t size) : std::string_view(data, size) {}

  template <std::convertible_to<std::string_view> Source>
  requires(!std::same_as<std::remove_cvref_t<Source>, Text>)
      // NOLINTNEXTLINE(google-explicit-constructor, bugprone-forwarding-reference-overload)
      constexpr Text(Source&& source)
      : std::string_view(source) {
    if constexpr (!std::is_lvalue_reference_v<Source> &&
                  !std::is_trivially_destructible_v<Source>) {
      KeepCopy();
    }
  }

  constexpr Text(const Text& other) : std::string_view(other) {
    if (other.copy_ != nullptr) KeepCopy();
  }
  constexpr Text(Text&& other) noexcept { Swap(other); }
  constexpr Text& operator=(Text other) noexcept {
    Swap(other);
    return *this;
  }
  constexpr ~Text() { delete[] copy_; }

 private:
  constexpr std::string_view& view() { return *this; }

  constexpr void Swap(Text& other) noexcept {
    view().swap(other.view());
    std::swap(copy_, other.copy_);
  }

  constexpr void KeepCopy() {
    copy_ = new char[size()];
    std::copy(begin(), end(), copy_);
    view() = {copy_, size()};
  }

  char* copy_ = nullptr;  // Null if the text belongs to the caller.
};

}  // namespace hotledger

#endif  // HOTLEDGER_TEXT_H_
