#include "engine/format/command_codec.h"

#include <optional>
#include <variant>

#include "engine/format/validate.h"
#include "hotledger/batch.h"

namespace hotledger {
namespace {

// Makes a command independent of the bytes that it was decoded from.
template <class T>
void CopyTexts(T& value) {
  if constexpr (std::is_same_v<T, Text>) {
    value = std::string(value);
  } else if constexpr (Listing<T>) {
    for (auto& item : value) CopyTexts(item);
  } else if constexpr (Described<T>) {
    ForEachField(value, [](auto, auto& member) { CopyTexts(member); });
  }
}

}  // namespace

bool SameCommand(std::string_view one, std::string_view other) {
  const auto canonical = [](std::string_view bytes) {
    return VisitCommand(bytes, [](const auto& command) { return EncodeCommand(command); });
  };
  return one == other || canonical(one) == canonical(other);
}

CommandLabels LabelsOf(std::string_view command) {
  return VisitCommand(command, [](const auto& fields) { return LabelsOfFields(fields); });
}

std::optional<Command> RecordedCommand::Decode() const {
  if (bytes.empty() || !IsCommand(OpOf(bytes))) return std::nullopt;
  return WithCommandType(OpOf(bytes), [&](auto command) -> std::optional<Command> {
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
