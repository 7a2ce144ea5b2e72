#include "engine/json/json_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/json/serializer.hpp>
#include <charconv>
#include <utility>
#include <variant>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "engine/format/codec.h"
#include "engine/format/schema.h"
#include "engine/format/tags.h"
#include "engine/json/json_feed.h"

namespace hotledger {
namespace {

constexpr std::array<std::string_view, 6> kListNames = {"",      "accounts", "lines",
                                                        "holds", "assets",   "groups"};

template <class T>
void AppendValue(std::string& out, const T& value);

// Numbers are always shown, except in a Reply, where nearly every field is optional.
template <class Owner, class T>
bool IsShown(const Owner& owner, std::string_view name, const T& value) {
  if constexpr (OneOf<T, Status, Listed, std::shared_ptr<const JournalPiece>,
                      std::shared_ptr<const EntryPage>>) {
    return std::is_same_v<T, Status>;
  } else if constexpr (std::is_same_v<Owner, Reply>) {
    return IsPresent(value) ||
           (Listing<T> &&
            name == kListNames.at(static_cast<size_t>(std::min(owner.listed, Listed::kGroups))));
  } else if constexpr (std::is_same_v<Owner, SumGroup>) {
    return true;
  } else if constexpr (std::is_same_v<T, absl::int128>) {
    return !owner.scoped || name == "balance";
  } else {
    return OneOf<T, int64_t, Time, Frozen> || IsPresent(value);
  }
}

Settings WithDefaultsShown(Settings settings) {
  settings.alert_below = settings.alert_below.value_or(kNoLimit);
  if (settings.window == Window::kNone) return settings;
  if (settings.window_zone.empty()) settings.window_zone = "UTC";
  settings.window_day = settings.window_day.value_or(1);
  return settings;
}

// Gives ,"name": so that one append writes it.
template <size_t kSize>
constexpr std::array<char, kSize + 4> OpeningOf(std::string_view name) {
  std::array<char, kSize + 4> text = {',', '"'};
  std::copy(name.begin(), name.end(), text.begin() + 2);
  text[kSize + 2] = '"';
  text[kSize + 3] = ':';
  return text;
}

// Follows "{" or an earlier field.
template <class T>
void AppendFields(std::string& out, const T& fields) {
  ForEachField(fields, [&]<class Field, class Value>(Field, const Value& value) {
    static constexpr std::string_view kName =
        std::string_view(Field::name) == "next_account" ? "next" : Field::name;
    if (!IsShown(fields, kName, value)) return;
    if constexpr (std::is_same_v<Value, std::optional<Settings>>) {
      AppendFields(out,
                   WithDefaultsShown(
                       *value));  // Beside the balance, under the names that `configure` takes.
    } else {
      static constexpr auto kOpening = OpeningOf<kName.size()>(kName);
      out += std::string_view(kOpening.data(), kOpening.size()).substr(out.back() == '{' ? 1 : 0);
      AppendValue(out, value);
    }
  });
}

void AppendNumber(std::string& out, int64_t number) {
  if (number == kNoLimit) {
    out += "\"none\"";
    return;
  }
  std::array<char, 20> digits{};
  out += std::string_view(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
}

// For text that needs no escapes.
void AppendWord(std::string& out, std::string_view word) {
  out += '"';
  out += word;
  out += '"';
}

void AppendTime(std::string& out, Time time) {
  // Most times that a thread writes are in the same second as the one before.
  thread_local Time last;
  thread_local std::string text;
  const Time second = std::chrono::floor<std::chrono::seconds>(time);
  if (std::exchange(last, second) != second || text.empty()) text = TimeText(second);
  AppendWord(out, text);
  const fmt::format_int micros((time - second).count());
  std::copy_backward(micros.data(), micros.data() + micros.size(), out.end() - 2);  // Before Z".
}

template <class T>
void AppendCommand(std::string& out, const T& fields) {
  out += "{\"op\":";
  AppendWord(out, OpName(kOp<T>));
  AppendFields(out, fields);
  out += '}';
}

template <class AnyTag>
void AppendTags(std::string& out, const std::vector<AnyTag>& tags) {
  out += '{';
  for (const AnyTag& tag : tags) {
    if (&tag != tags.data()) out += ',';
    AppendJsonString(out, tag.name);
    out += ':';
    AppendJsonString(out, tag.value);
  }
  out += '}';
}

template <class T>
void AppendValue(std::string& out, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    out += value ? "true" : "false";
  } else if constexpr (std::is_same_v<T, int64_t>) {
    AppendNumber(out, value);
  } else if constexpr (std::is_same_v<T, absl::int128>) {
    AppendWord(out, DecimalText(value));
  } else if constexpr (std::is_same_v<T, Time>) {
    AppendTime(out, value);
  } else if constexpr (std::is_same_v<T, Status>) {
    AppendWord(out, StatusName(value));
  } else if constexpr (Choice<T>) {
    AppendWord(out, NameOf(value));
  } else if constexpr (std::is_same_v<T, Tags>) {
    AppendTags(out, value.Unpack());
  } else if constexpr (std::is_same_v<T, std::vector<OwnedTag>>) {
    AppendTags(out, value);
  } else if constexpr (std::is_same_v<T, Steps>) {
    AppendValue(out, value.Unpack());
  } else if constexpr (OneOf<T, Step, Command>) {
    std::visit([&](const auto& fields) { AppendCommand(out, fields); }, value);
  } else if constexpr (std::is_same_v<T, RecordedCommand>) {
    const std::optional<Command> command = value.Decode();
    command ? AppendJson(out, *command) : void(out += "null");
  } else if constexpr (Textual<T>) {
    AppendJsonString(out, value);
  } else if constexpr (Optional<T> || Boxed<T>) {
    AppendValue(out, *value);
  } else if constexpr (Listing<T>) {
    out += '[';
    for (const auto& item : value) {
      if (out.back() != '[') out += ',';
      AppendValue(out, item);
    }
    out += ']';
  } else if constexpr (!std::is_same_v<T, Listed>) {
    out += '{';
    AppendFields(out, value);
    if constexpr (std::is_same_v<T, Reply>) {
      if (value.page != nullptr && value.next) AppendFeedFields(out, *value.page);
    }
    out += '}';
  }
}

}  // namespace

void AppendJson(std::string& out, const Reply& reply) { AppendValue(out, reply); }

void AppendJson(std::string& out, const Command& command) { AppendValue(out, command); }

void AppendJson(std::string& out, const Tags& tags) { AppendValue(out, tags); }

void AppendJson(std::string& out, const List<Leg>& legs) { AppendValue(out, legs); }

void AppendJsonString(std::string& out, std::string_view text) {
  thread_local boost::json::serializer serializer;
  serializer.reset(boost::json::string_view(text));
  std::array<char, 256> piece;  // NOLINT(*-member-init): only what is written gets read.
  while (!serializer.done()) out += serializer.read(piece.data(), piece.size());
}

std::string TimeText(Time time) {
  return absl::FormatTime("%E4Y-%m-%dT%H:%M:%E6SZ",
                          absl::FromUnixMicros(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::string DecimalText(absl::int128 number) { return absl::StrFormat("%d", number); }

}  // namespace hotledger
