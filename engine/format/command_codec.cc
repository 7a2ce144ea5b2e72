#include "engine/format/command_codec.h"

#include <optional>
#include <variant>

#include "engine/format/tags.h"
#include "engine/format/validate.h"
#include "hotledger/batch.h"

namespace hotledger {
namespace {

// Makes a command independent of the bytes that it was decoded from.
template <class T>
void CopyTexts(T& value) {
  if constexpr (std::is_base_of_v<Text, T>) {
    static_cast<Text&>(value) = std::string(value);
  } else if constexpr (Optional<T>) {
    if (value) CopyTexts(*value);
  } else if constexpr (Listing<T>) {
    for (auto& item : value) CopyTexts(item);
  } else if constexpr (Described<T>) {
    ForEachField(value, [](auto, auto& member) { CopyTexts(member); });
  }
}

// One encoding of a command, the same for all that ask for the same thing.
std::string CanonicalForm(
    std::string_view bytes) {  // NOLINT(misc-no-recursion): groups don't nest.
  return WithCommandType(OpOf(bytes), [&]<class T>(T&& command) {
    INVARIANT(DecodeCommand(bytes, command));
    if constexpr (requires { command.tags; })
      static_cast<Text&>(command.tags) = MergeTags({}, command.tags);
    if constexpr (std::is_same_v<T, Atomic>) {
      std::string steps;
      for (Reader records(command.commands); !records.empty();)
        AppendText(steps, CanonicalForm(records.Record()));
      static_cast<Text&>(command.commands) = std::move(steps);
    }
    return EncodeCommand(command);
  });
}

std::string PackSteps(std::span<const Step> steps) {
  std::string packed;
  for (const Step& step : steps) {
    std::visit([&]<class T>(const T& fields) { AppendRecord(packed, kOp<T>, fields); }, step);
  }
  return packed;
}

}  // namespace

Steps::Steps(std::span<const Step> steps) : Text(PackSteps(steps)) {}

std::vector<Step> Steps::Unpack() const {
  std::vector<Step> steps;
  for (Reader records(*this); !records.empty();) {
    const std::string_view bytes = records.Record();
    const auto add = [&]<class T>(T&& command) {
      if constexpr (Groupable<T>) {
        if (!DecodeCommand(bytes, command)) return false;
        steps.emplace_back(std::forward<T>(command));
      }
      return Groupable<T>;
    };
    if (bytes.empty() || !IsCommand(OpOf(bytes)) || !WithCommandType(OpOf(bytes), add)) break;
  }
  return steps;
}

bool SameCommand(std::string_view one, std::string_view other) {
  return one == other || CanonicalForm(one) == CanonicalForm(other);
}

CommandLabels LabelsOf(std::string_view command) {
  return VisitCommand(command, [](const auto& fields) { return LabelsOfFields(fields); });
}

std::optional<Command> RecordedCommand::Decode() const {
  if (bytes.empty() || !IsCommand(OpOf(bytes))) return std::nullopt;
  return WithCommandType(OpOf(bytes), [&](auto&& command) -> std::optional<Command> {
    if (!DecodeCommand(bytes, command)) return std::nullopt;
    CopyTexts(command);
    return command;
  });
}

void Batch::Add(const Command& command) {
  std::visit(
      [&]<class T>(const T& fields) {
        // The ledger validates, but what is too big to reach it is refused here.
        size_t items = 0;
        if constexpr (requires { fields.legs; }) items = fields.legs.size();
        if constexpr (requires { fields.amounts; }) items = fields.amounts.size();
        if (items > kMaxLegs || MaxSize(fields) > kMaxCommandBytes) {
          return AddInvalid(Validate(fields).value());
        }
        AppendRecord(bytes_, kOp<T>, fields);
        ++size_;
      },
      command);
}

void Batch::AddControl(std::string_view json) {
  if (MaxSize(json) > kMaxCommandBytes) return AddInvalid("the control request is too long");
  AppendRecord(bytes_, kControlOp, json);
  ++size_;
}

void Batch::AddInvalid(std::string_view message) {
  AppendRecord(bytes_, kUnparsedOp, Abridged(message, kMaxMessageBytes));
  ++size_;
}

}  // namespace hotledger
