// Fills in a command from JSON's tokens, by its schema.

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string>

#include "absl/time/time.h"
#include "engine/format/command_codec.h"
#include "engine/json/json_reader.h"

namespace hotledger {
namespace {

using Type = JsonToken::Type;

std::string Quoted(std::string_view text) {
  constexpr size_t kEnoughToRecognize = 64;
  return fmt::format("\"{}\"", Abridged(text, kEnoughToRecognize));
}

// Reads whole, well-nested tokens from the left.
class Cursor {
 public:
  explicit Cursor(const JsonToken* first) : next_(first) {}

  const JsonToken& Take() { return *next_++; }

  // Takes the end of the current object or array, if that is next.
  bool TakeEnd() { return TakeIf(Type::kEnd); }

  // Takes a `null`, if that is next.
  bool TakeNull() { return TakeIf(Type::kNull); }

  void SkipValue() { next_ = EndOfValue(next_); }

 private:
  bool TakeIf(Type type) {
    if (next_->type != type) return false;
    ++next_;
    return true;
  }

  const JsonToken* next_;
};

template <class T>
Problem ReadFields(Cursor& cursor, std::string_view owner, T& fields, bool in_group = false);
Problem ReadObject(Cursor& cursor, Command& command, bool in_group);

// Each returns whether the next value has the form that the field needs.

bool ReadValue(Cursor& cursor, const FieldSchema& /*field*/, Text& text) {
  const JsonToken& token = cursor.Take();
  text = token.text;
  return token.type == Type::kString;
}

bool ReadValue(Cursor& cursor, const FieldSchema& field, int64_t& number) {
  const std::string_view text = cursor.Take().text;
  if (field.kind == Kind::kLimit && text == "none") {
    number = kNoLimit;
    return true;
  }
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && text.front() != '-' && number <= field.max;
}

bool ReadValue(Cursor& cursor, const FieldSchema& /*field*/, bool& flag) {
  const Type type = cursor.Take().type;
  flag = type == Type::kTrue;
  return flag || type == Type::kFalse;
}

template <Choice T>
bool ReadValue(Cursor& cursor, const FieldSchema& /*field*/, T& choice) {
  const std::span<const std::string_view> names = NamesOf(choice);
  const auto found = std::find(names.begin(), names.end(), cursor.Take().text);
  choice = static_cast<T>(found - names.begin());
  return found != names.end();
}

bool ReadValue(Cursor& cursor, const FieldSchema& /*field*/, Tags& tags) {
  if (cursor.Take().type != Type::kObject) return false;
  List<Tag> given;
  while (!cursor.TakeEnd()) {
    const std::string_view name = cursor.Take().text;
    const JsonToken& value = cursor.Take();
    if (value.type != Type::kString || given.size() == kMaxTags) return false;
    given.push_back({name, value.text});
  }
  tags = Tags(given);
  return true;
}

bool ReadValue(Cursor& cursor, const FieldSchema& field, Time& time) {
  std::string text(cursor.Take().text);
  std::replace(text.begin(), text.end(), ' ', 'T');  // RFC 3339 allows either.
  absl::Time parsed;
  if (!absl::ParseTime(absl::RFC3339_full, text, &parsed, nullptr)) return false;
  // Entries fall on whole microseconds. Each bound is rounded so that it takes in the same ones.
  if (field.name != "at_time") parsed += absl::Nanoseconds(999);
  time = Time(Time::duration(absl::ToUnixMicros(parsed)));
  const absl::civil_year_t year = absl::ToCivilYear(parsed, absl::UTCTimeZone()).year();
  return year >= 1 && year <= 9999;
}

bool ReadValue(Cursor& cursor, const FieldSchema& field, List<Amount>& amounts) {
  if (cursor.Take().type != Type::kArray) return false;
  while (!cursor.TakeEnd()) {
    if (!ReadValue(cursor, field, amounts.emplace_back())) return false;
  }
  return !amounts.empty();
}

template <class T>
bool ReadValue(Cursor& cursor, const FieldSchema& field, std::optional<T>& value) {
  return ReadValue(cursor, field, value.emplace());
}

template <class T>
Problem ReadField(Cursor& cursor, const FieldSchema& field, T& value) {
  if (ReadValue(cursor, field, value)) return std::nullopt;
  return Requirement(field);
}

// An ID from a database is often sent as a number, so the message shows the string to send.
Problem ReadField(Cursor& cursor, const FieldSchema& field, Text& text) {
  const JsonToken& token = Cursor(cursor).Take();
  if (ReadValue(cursor, field, text)) return std::nullopt;
  if (token.type != Type::kNumber) return Requirement(field);
  return fmt::format("{} must be a string, not a number: write {}", Quoted(field.name),
                     Quoted(token.text));
}

Problem ReadField(Cursor& cursor, const FieldSchema& field, List<Leg>& legs) {
  if (cursor.Take().type != Type::kArray) return Requirement(field);
  while (!cursor.TakeEnd()) {
    if (cursor.Take().type != Type::kObject || legs.size() == kMaxLegs) return Requirement(field);
    if (const Problem problem = ReadFields(cursor, "a leg", legs.emplace_back())) {
      return fmt::format("legs[{}]: {}", legs.size() - 1, *problem);
    }
  }
  return std::nullopt;
}

Problem ReadField(Cursor& cursor, const FieldSchema& field, Steps& steps) {
  if (cursor.Take().type != Type::kArray) return Requirement(field);
  std::string packed;
  Command step;
  for (size_t place = 0; !cursor.TakeEnd(); ++place) {
    if (place == kMaxSteps) return Requirement(field);
    if (const Problem problem = ReadObject(cursor, step, /*in_group=*/true)) {
      return fmt::format("commands[{}]: {}", place, *problem);
    }
    std::visit(
        [&]<class T>(const T& fields) {
          if constexpr (Groupable<T>) AppendRecord(packed, kOp<T>, fields);
        },
        step);
  }
  static_cast<Text&>(steps) = std::move(packed);
  return std::nullopt;
}

// Reads the rest of an object. A command's "op" has been read already.
template <class T>
Problem ReadFields(Cursor& cursor, std::string_view owner, T& fields, bool in_group) {
  uint64_t seen = 0;
  uint64_t given = 0;  // Those that were seen and not `null`, which means that it is left out.
  Problem problem;
  while (!problem && !cursor.TakeEnd()) {
    const std::string_view name = cursor.Take().text;
    if (name == "op" && !std::is_same_v<T, Leg>) {
      cursor.SkipValue();
      continue;
    }
    bool known = false;
    uint64_t bit = 1;
    ForEachField(fields, [&]<class Field>(Field, auto& value) {
      if (name == kSchemaOf<Field>.name) {
        known = true;
        if ((seen & bit) != 0) {
          problem = Quoted(name) + " is given twice";
        } else if (!cursor.TakeNull()) {
          problem = ReadField(cursor, kSchemaOf<Field>, value);
          given |= bit;
        }
        seen |= bit;
      }
      bit <<= 1;
    });
    if (!known) return fmt::format("{} is not a field of {}", Quoted(name), owner);
  }
  ForEachField(fields, [&]<class Field>(Field, const auto& value) {
    if (!problem && (given & 1) == 0 && IsRequired(kSchemaOf<Field>, value) &&
        !(in_group && IsOptionalInGroup<T>(kSchemaOf<Field>))) {
      problem = Quoted(Field::name) + " is missing";
    }
    given >>= 1;
  });
  return problem;
}

std::string OpRequirement() {
  std::string text = "\"op\" must be one of:";
  for (size_t code = 0; code < kOpCount; ++code) {
    if (HasTextForm(static_cast<Op>(code))) text.append(" ").append(kOps.at(code).name);
  }
  return text;
}

// A step of a group is validated with the group.
Problem ReadObject(Cursor& cursor, Command& command, bool in_group) {
  if (cursor.Take().type != Type::kObject) return "a command must be a JSON object";

  std::optional<std::string_view> name;
  for (Cursor search = cursor; !search.TakeEnd(); search.SkipValue()) {
    if (search.Take().text != "op") continue;
    if (name) return "\"op\" is given twice";
    name = Cursor(search).Take().text;
  }
  const auto* op =
      std::find_if(kOps.begin(), kOps.end(), [&](const OpTraits& one) { return one.name == name; });
  const auto code = static_cast<Op>(op - kOps.begin());
  if (op == kOps.end() || !HasTextForm(code)) return OpRequirement();

  return WithCommandType(code, [&]<class T>(const T& /*blank*/) -> Problem {
    if (in_group && !Groupable<T>) return NotAStep(op->name);
    T& typed = command.emplace<T>();
    const Problem problem = ReadFields(cursor, op->name, typed, in_group);
    return problem || in_group ? problem : Validate(typed);
  });
}

}  // namespace

const JsonToken* EndOfValue(const JsonToken* first) {
  int depth = 0;
  do {
    const Type type = first++->type;
    depth += static_cast<int>(type == Type::kObject || type == Type::kArray) -
             static_cast<int>(type == Type::kEnd);
  } while (depth > 0);
  return first;
}

bool ReadTime(const FieldSchema& field, std::string_view text, Time& time) {
  const JsonToken token{Type::kString, text};
  Cursor cursor(&token);
  return ReadValue(cursor, field, time);
}

Problem ReadCommand(std::span<const JsonToken> tokens, Command& command) {
  Cursor cursor(tokens.data());
  return ReadObject(cursor, command, /*in_group=*/false);
}

}  // namespace hotledger
