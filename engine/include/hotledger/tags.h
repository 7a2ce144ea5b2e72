#ifndef HOTLEDGER_TAGS_H_
#define HOTLEDGER_TAGS_H_

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "hotledger/text.h"

namespace hotledger {

struct Tag {
  bool operator==(const Tag&) const = default;

  std::string_view name{};
  std::string_view value{};
};

// Up to 8 labels of a write, whose order doesn't matter:
//
//   Transfer gift{.key = id, .legs = legs, .tags = {{"room", "7"}, {"gift", "rose"}}};
//
// It has its own copy of the tags that it is given, packed as they travel.
class Tags : public Text {
 public:
  Tags() = default;
  Tags(std::initializer_list<Tag> tags) : Tags(std::span(tags)) {}
  explicit Tags(std::span<const Tag> tags);

  // Views tags that are already packed.
  static Tags Packed(std::string_view bytes) {
    Tags tags;
    static_cast<Text&>(tags) = bytes;
    return tags;
  }

  // The results view this object. Unpack gives them in order of name.
  std::vector<Tag> Unpack() const;
  std::optional<std::string_view> Find(std::string_view name) const;
};

}  // namespace hotledger

#endif  // HOTLEDGER_TAGS_H_
