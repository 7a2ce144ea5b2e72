// A command in binary: its Op, then its struct.

#ifndef ENGINE_FORMAT_COMMAND_CODEC_H_
#define ENGINE_FORMAT_COMMAND_CODEC_H_

#include <string>
#include <string_view>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "engine/format/schema.h"

namespace hotledger {

// No valid command is longer, and Batch::Add writes none that is.
inline constexpr size_t kMaxCommandBytes = size_t{96} << 10;

// `command` must not be empty.
inline Op OpOf(std::string_view command) { return static_cast<Op>(command.front()); }

template <class T>
std::string EncodeCommand(const T& command) {
  return static_cast<char>(kOp<T>) + Encode(command);
}

// `bytes` must start with T's code. False if the rest is malformed.
template <class T>
[[gnu::flatten]] bool DecodeCommand(std::string_view bytes, T& command) {
  // Accept one more list item than is allowed, so that validation can name the field.
  Reader reader(bytes.substr(1), kMaxLegs + 1);
  reader.Get(command);
  return reader.finished();
}

// Calls `visit` with the command in `bytes`, which are known to be well formed.
template <class Visit>
decltype(auto) VisitCommand(std::string_view bytes, Visit&& visit) {
  return WithCommandType(OpOf(bytes), [&](auto&& command) {
    INVARIANT(DecodeCommand(bytes, command));
    return visit(std::as_const(command));
  });
}

// Calls `visit` with the step in `bytes`, which are known to be valid.
template <class Visit>
decltype(auto) VisitStep(std::string_view bytes, Visit&& visit) {
  return VisitCommand(bytes, [&]<class T>(const T& command) -> decltype(visit(Open{})) {
    if constexpr (Groupable<T>) return visit(command);
    AbortOnBrokenInvariant(__FILE__, __LINE__, "a group holds only steps");
  });
}

// Whether two well-formed commands ask for the same thing, however their senders encoded them.
bool SameCommand(std::string_view one, std::string_view other);

// A command's key and memo, each empty if the command has none. They view the command's bytes.
struct CommandLabels {
  std::string_view key;  // For an expiry, that of its hold or grant.
  std::string_view memo;
  std::optional<Time> happened_at;
  std::string_view tags;  // Its own, packed.
};
CommandLabels LabelsOf(std::string_view command);

template <class T>
CommandLabels LabelsOfFields(const T& fields) {
  CommandLabels labels;
  if constexpr (KeyedWrite<T>) {
    static_assert(FieldIndex<T>("key") == 0, "KeyOf reads only the first field");
    labels.key = fields.key;
  }
  if constexpr (std::is_same_v<T, Expire>) labels.key = fields.hold;
  if constexpr (std::is_same_v<T, ExpireGrant>) labels.key = fields.grant;
  if constexpr (requires { fields.tags; }) labels.tags = fields.tags;
  if constexpr (requires { fields.memo; }) labels.memo = fields.memo;
  if constexpr (requires { fields.happened_at; }) labels.happened_at = fields.happened_at;
  return labels;
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_COMMAND_CODEC_H_
