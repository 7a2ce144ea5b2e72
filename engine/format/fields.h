// Walks the fields of a struct that BOOST_DESCRIBE_STRUCT lists. The binary, JSON and command-line
// forms of every struct come from that one list.

#ifndef ENGINE_FORMAT_FIELDS_H_
#define ENGINE_FORMAT_FIELDS_H_

#include <array>
#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "engine/format/inline_string.h"
#include "hotledger/commands.h"

namespace hotledger {

template <class T>
concept Described = boost::describe::has_describe_members<T>::value;

template <class T>
concept Textual = std::is_same_v<T, std::string> || std::is_same_v<T, InlineString> ||
    std::is_base_of_v<std::string_view, T>;

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

// A list to be written, whose items are made from those of `sources` as they are needed.
template <class Source, class Make>
struct ListView {
  using value_type = std::invoke_result_t<Make, const Source&>;  // NOLINT(*-identifier-naming)

  struct Iterator {
    value_type operator*() const { return make(*source); }
    void operator++() { ++source; }
    bool operator!=(const Iterator& other) const { return source != other.source; }

    const Source* source;
    Make make;
  };

  size_t size() const { return sources.size(); }
  bool empty() const { return sources.empty(); }
  Iterator begin() const { return {sources.data(), make}; }
  Iterator end() const { return {sources.data() + size(), make}; }

  std::span<const Source> sources{};
  Make make{};
};

template <class T>
concept Listing = std::is_same_v<T, std::vector<typename T::value_type>> ||
    std::is_same_v<T, List<typename T::value_type>> || requires {
  &T::sources;
};

template <class T>
concept Boxed = std::is_same_v<T, std::shared_ptr<typename T::element_type>>;

template <template <class...> class Fields, class... Field, class Struct, class Visit>
[[gnu::always_inline]] constexpr void VisitFields(Fields<Field...> /*fields*/, Struct& value,
                                                  Visit& visit) {
  (visit(Field{}, value.*Field::pointer), ...);
}

// Calls `visit(field, member)` in the listed order. `decltype(field)::name` is a constant.
template <class Struct, class Visit>
[[gnu::always_inline]] constexpr void ForEachField(Struct& value, Visit visit) {
  using boost::describe::describe_members;
  using boost::describe::mod_public;
  VisitFields(describe_members<std::remove_const_t<Struct>, mod_public>{}, value, visit);
}

// The place of the field called `name` in the list of `Struct`. It fails to compile if there is
// none.
template <class Struct>
consteval size_t FieldIndex(std::string_view name) {
  return [&]<template <class...> class Fields, class... Field>(Fields<Field...>) {
    const std::array<std::string_view, sizeof...(Field)> names = {Field::name...};
    size_t index = 0;
    while (names.at(index) != name) ++index;
    return index;
  }(boost::describe::describe_members<Struct, boost::describe::mod_public>{});
}

template <class T, class... Among>
concept OneOf = (std::is_same_v<T, Among> || ...);

}  // namespace hotledger

#endif  // ENGINE_FORMAT_FIELDS_H_
