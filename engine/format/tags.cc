#include "engine/format/tags.h"

#include <algorithm>

#include "engine/format/validate.h"

namespace hotledger {
namespace {

std::string PackTags(std::span<const Tag> tags) {
  std::string packed;
  for (const Tag& tag : tags) {
    AppendText(packed, tag.name);
    AppendText(packed, tag.value);
  }
  return packed;
}

// Appends the tags, and sorts the list. Of two with one name, the earlier stays first.
bool UnpackTags(std::string_view packed, List<Tag>& tags) {
  Reader reader(packed);
  while (!reader.empty()) {
    const Tag tag{reader.Record(), reader.Record()};
    tags.insert(std::partition_point(tags.begin(), tags.end(),
                                     [&](const Tag& one) { return one.name <= tag.name; }),
                tag);
  }
  return reader.ok();
}

bool SameTagName(const Tag& one, const Tag& other) { return one.name == other.name; }

}  // namespace

Tags::Tags(std::span<const Tag> tags) : Text(PackTags(tags)) {}

std::vector<Tag> Tags::Unpack() const {
  List<Tag> tags;
  UnpackTags(*this, tags);
  return {tags.begin(), tags.end()};
}

std::optional<std::string_view> Tags::Find(std::string_view name) const {
  for (Reader reader(*this); !reader.empty();) {
    const Tag tag{reader.Record(), reader.Record()};
    if (tag.name == name) return tag.value;
  }
  return std::nullopt;
}

bool AreValidTags(std::string_view packed) {
  constexpr size_t kMostBytes =
      kMaxTags * (kMaxTagNameBytes + kMaxTagValueBytes + 2 * kMaxLengthBytes);
  const auto is_valid = [](const Tag& tag) {
    return !tag.name.empty() && tag.name.size() <= kMaxTagNameBytes && IsPrintable(tag.name) &&
           tag.value.size() <= kMaxTagValueBytes && IsUtf8(tag.value);
  };
  List<Tag> tags;
  return packed.size() <= kMostBytes && UnpackTags(packed, tags) && tags.size() <= kMaxTags &&
         std::all_of(tags.begin(), tags.end(), is_valid) &&
         std::adjacent_find(tags.begin(), tags.end(), SameTagName) == tags.end();
}

std::string MergeTags(std::string_view inherited, std::string_view own) {
  List<Tag> tags;
  UnpackTags(own, tags);
  UnpackTags(inherited, tags);
  tags.erase(std::unique(tags.begin(), tags.end(), SameTagName), tags.end());
  return PackTags(tags);
}

std::vector<OwnedTag> CopyOfTags(std::string_view packed) {
  std::vector<OwnedTag> tags;
  for (const Tag& tag : Tags::Packed(packed).Unpack())
    tags.push_back({std::string(tag.name), std::string(tag.value)});
  return tags;
}

}  // namespace hotledger
