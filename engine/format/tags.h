// Tags in binary: a text for a name and a text for its value, for each tag.

#ifndef ENGINE_FORMAT_TAGS_H_
#define ENGINE_FORMAT_TAGS_H_

#include <string>
#include <string_view>
#include <vector>

#include "hotledger/reply.h"

namespace hotledger {

bool AreValidTags(std::string_view packed);

// Packs the tags of both in order of name. Where they share a name, `own` wins.
std::string MergeTags(std::string_view inherited, std::string_view own);

std::vector<OwnedTag> CopyOfTags(std::string_view packed);

}  // namespace hotledger

#endif  // ENGINE_FORMAT_TAGS_H_
