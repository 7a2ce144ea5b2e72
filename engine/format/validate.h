// Checks a command against the schema, before it gets near the ledger.

#ifndef ENGINE_FORMAT_VALIDATE_H_
#define ENGINE_FORMAT_VALIDATE_H_

#include <optional>
#include <string>
#include <string_view>

#include "engine/format/calendar.h"
#include "engine/format/codec.h"
#include "engine/format/schema.h"
#include "engine/format/tags.h"

namespace hotledger {

inline constexpr size_t kMaxMessageBytes = 512;

// Some editors start a UTF-8 file with this.
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// What is wrong, for people.
using Problem = std::optional<std::string>;

bool IsUtf8(std::string_view text);

// Whether `text` is UTF-8 without control characters.
bool IsPrintable(std::string_view text);

// The longest start of `text` that is UTF-8 and fits `max_bytes`.
std::string_view Abridged(std::string_view text, size_t max_bytes);

// Such as `"amount" must be a whole number from 1 to 1000000000000000000`.
std::string Requirement(const FieldSchema& field);

// Why a command of this kind can't be a step of an atomic group.
std::string NotAStep(std::string_view op);

Problem ValidateLegs(const List<Leg>& legs);

// Whether `field` may hold `value`.
template <class T>
[[gnu::always_inline]] inline bool Allows(const FieldSchema& field, const T& value) {
  if constexpr (std::is_same_v<T, Tags>) {
    return value.empty() || AreValidTags(value);
  } else if constexpr (Textual<T>) {
    const auto size = static_cast<int64_t>(value.size());
    if (size < field.min || size > field.max) return false;
    if (field.kind == Kind::kSteps) return true;
    if (field.kind == Kind::kZone) return FindZone(value).has_value();
    if (field.kind == Kind::kAccount && value == kOutside) return false;
    return field.kind == Kind::kText ? IsUtf8(value) : IsPrintable(value);
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return (value >= field.min && value <= field.max) ||
           (field.kind == Kind::kLimit && value == kNoLimit);
  } else if constexpr (std::is_same_v<T, List<Amount>>) {
    return value.size() <= kMaxLegs &&
           std::all_of(value.begin(), value.end(), [&](Amount one) { return Allows(field, one); });
  } else if constexpr (Choice<T>) {
    return static_cast<size_t>(value) < NamesOf(value).size();
  } else if constexpr (Optional<T>) {
    return value ? Allows(field, *value) : !field.required;
  } else {
    return true;
  }
}

// Whether a sender must give `field`, whose default is `blank`.
template <class T>
bool IsRequired(const FieldSchema& field, const T& blank) {
  return field.required || field.kind == Kind::kLegs || !Allows(field, blank);
}

// Whether a command may leave `field` out because it is a step of an atomic group.
template <class T>
constexpr bool IsOptionalInGroup(const FieldSchema& field) {
  return field.name == "key" && !std::is_same_v<T, Hold>;
}

template <class T>
Problem ValidateFields(const T& fields, bool in_group = false) {
  const FieldSchema* wrong = nullptr;
  ForEachField(fields, [&]<class Field>(Field, const auto& value) {
    if constexpr (IsOptionalInGroup<T>(kSchemaOf<Field>)) {
      if (in_group && !IsPresent(value)) return;
    }
    if (wrong == nullptr && !Allows(kSchemaOf<Field>, value)) wrong = &kSchemaOf<Field>;
  });
  if (wrong != nullptr) return Requirement(*wrong);
  return std::nullopt;
}

// The rules that span fields.
Problem ValidateWhole(const Credit& credit);
Problem ValidateWhole(const Adjust& adjust);
Problem ValidateWhole(const Atomic& atomic);
Problem ValidateWhole(const ExpireGrant& expire);
Problem ValidateWhole(const Transfer& transfer);
Problem ValidateWhole(const Hold& hold);
Problem ValidateWhole(const Refund& refund);
Problem ValidateWhole(const Configure& configure);
Problem ValidateWhole(const Retain& retain);
Problem ValidateWhole(const Expire& expire);
Problem ValidateWhole(const ReadFeed& feed);
Problem ValidateWhole(const Balance& balance);
Problem ValidateWhole(const Totals& totals);
Problem ValidateWhole(const Sums& sums);

template <class T>
Problem Validate(const T& command, bool in_group = false) {
  if (Problem problem = ValidateFields(command, in_group)) return problem;
  if constexpr (requires { ValidateWhole(command); }) return ValidateWhole(command);
  return std::nullopt;
}

}  // namespace hotledger

#endif  // ENGINE_FORMAT_VALIDATE_H_
