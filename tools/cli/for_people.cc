#include "tools/cli/for_people.h"

#include <fmt/format.h>

#include "absl/strings/str_replace.h"
#include "engine/format/schema.h"
#include "engine/json/json_writer.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

using std::to_string;

// Which part of the command was refused.
std::string CauseText(const Reply& reply) {
  if (!reply.leg) return "";
  std::string text = fmt::format(" (leg {}", *reply.leg);
  if (!reply.account.empty()) text += ", account " + Inert(reply.account);
  if (!reply.limit.empty()) text += ", limit " + Inert(reply.limit);
  if (reply.available) text += fmt::format(", available {}", *reply.available);
  return text + ')';
}

std::string Headline(const Reply& reply) {
  std::string line(StatusName(reply.status));
  if (!reply.message.empty()) line += ": " + Inert(reply.message);
  line += CauseText(reply);
  if (reply.seq != 0) {
    line += fmt::format(", {} seq {} at {}", reply.replayed ? "replayed from" : "recorded as",
                        reply.seq, TimeText(reply.time));
  }
  if (!reply.amounts.empty()) {
    line += fmt::format(", {} {}", reply.amounts.size() == 1 ? "amount" : "amounts",
                        fmt::join(reply.amounts, ", "));
  }
  return line + '\n';
}

// Only those that differ from a new account's.
std::string SettingsText(const Settings& settings) {
  static const Settings kDefaults;
  std::string text;
  ForEachField(settings, [&]<class Field, class T>(Field, const T& value) {
    if (value == kDefaults.*Field::pointer) return;
    text += fmt::format("{}{} ", text.empty() ? "" : ", ", Field::name);
    if constexpr (Choice<T>) {
      text += NameOf(value);
    } else if constexpr (Textual<T>) {
      text += value;
    } else if constexpr (Optional<T>) {
      text += to_string(value.value_or(0));
    } else {
      text += to_string(value);
    }
  });
  return text;
}

std::string AccountsText(const std::vector<AccountState>& accounts) {
  TextTable table({"ACCOUNT", "ASSET", ">BALANCE", ">HELD", ">AVAILABLE", ">VERSION", "SETTINGS"});
  for (const AccountState& one : accounts) {
    table.AddRow({one.account, one.asset, to_string(one.balance),
                  one.held ? to_string(*one.held) : "", to_string(one.available),
                  to_string(one.version), SettingsText(one.settings.value_or(Settings{}))});
  }
  std::string text = table.Text();
  for (const AccountState& one : accounts) {
    if (!one.window_ends) continue;
    text += fmt::format("this window: {} spent in {} commands; it ends at {}\n",
                        one.window_spent.value_or(0), one.window_commands.value_or(0),
                        TimeText(*one.window_ends));
  }
  return text;
}

std::string LinesText(const std::vector<StatementLine>& lines) {
  TextTable table({">SEQ", "TIME", "OP", "KEY", ">CHANGE", ">BALANCE", ">VERSION", "BY", "MEMO"});
  for (const StatementLine& line : lines) {
    table.AddRow({to_string(line.seq), std::string(TimeText(line.time)), line.op, line.key,
                  line.change == 0 ? "0" : fmt::format("{:+}", line.change),
                  to_string(line.balance), to_string(line.version), line.by, line.memo});
  }
  return table.Text();
}

std::string HoldsText(const std::vector<OpenHold>& holds) {
  TextTable table({">SEQ", "KEY", "DEADLINE", "FROM", "TO", ">AMOUNT", "MEMO"});
  for (const OpenHold& hold : holds) {
    for (const HeldLeg& leg : hold.legs) {
      table.AddRow({to_string(hold.seq), hold.key, std::string(TimeText(hold.deadline)), leg.from,
                    leg.to, to_string(leg.amount), hold.memo});
    }
  }
  return table.Text();
}

std::string AssetsText(const std::vector<AssetTotals>& assets) {
  TextTable table({"ASSET", ">BALANCE", ">ENTERED", ">LEFT"});
  for (const AssetTotals& one : assets) {
    table.AddRow(
        {one.asset, DecimalText(one.balance), DecimalText(one.entered), DecimalText(one.left)});
  }
  return table.Text();
}

std::string Body(const Reply& reply) {
  std::string text = AccountsText(reply.accounts) + LinesText(reply.lines) +
                     HoldsText(reply.holds) + AssetsText(reply.assets);
  if (reply.listed == Listed::kNothing) return Headline(reply) + text;
  if (text.empty()) text = "none\n";
  if (reply.next) text += fmt::format("more with --before-seq {}\n", *reply.next);
  if (!reply.next_account.empty())
    text += fmt::format("more with --after='{}'\n",
                        absl::StrReplaceAll(reply.next_account, {{"'", R"('\'')"}}));
  return text;
}

}  // namespace

std::string ForPeople(const Reply& reply) {
  if (reply.first) return Body(reply) + "first: " + Body(*reply.first);
  const std::optional<Command> command = reply.command.Decode();
  if (!command || !reply.reply) return Body(reply);
  std::string json;
  AppendJson(json, *command);
  return Inert(json) + '\n' + Body(*reply.reply);
}

}  // namespace hotledger
