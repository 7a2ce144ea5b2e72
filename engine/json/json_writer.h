// Replies and commands as JSON, each on one line.

#ifndef ENGINE_JSON_JSON_WRITER_H_
#define ENGINE_JSON_JSON_WRITER_H_

#include <string>
#include <string_view>

#include "engine/format/schema.h"

namespace hotledger {

void AppendJson(std::string& out, const Reply& reply);
void AppendJson(std::string& out, const Command& command);
void AppendJson(std::string& out, const List<Leg>& legs);
void AppendJson(std::string& out, const Tags& tags);
void AppendJsonString(std::string& out, std::string_view text);

// RFC 3339, in UTC, to the microsecond.
std::string TimeText(Time time);

std::string DecimalText(absl::int128 number);

}  // namespace hotledger

#endif  // ENGINE_JSON_JSON_WRITER_H_
