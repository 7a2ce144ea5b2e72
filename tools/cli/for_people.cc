#include "tools/cli/for_people.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <variant>

#include "absl/strings/str_replace.h"
#include "engine/format/command_codec.h"
#include "engine/format/schema.h"
#include "engine/json/json_writer.h"
#include "tools/common/scaled_text.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

using std::to_string;

std::string TextOf(const std::optional<Time>& time) { return time ? TimeText(*time) : ""; }

std::string TextOf(const std::optional<Amount>& amount, int scale) {
  return amount ? ScaledText(*amount, scale) : "";
}

std::string AmountsText(const std::vector<Amount>& amounts, const std::vector<Decimals>& legs) {
  std::vector<std::string> texts;
  texts.reserve(amounts.size());
  for (size_t leg = 0; leg < amounts.size(); ++leg) {
    texts.push_back(ScaledText(amounts[leg], AtLeg(legs, leg).count));
  }
  return fmt::format("{}", fmt::join(texts, ", "));
}

// Which part of the command was refused.
std::string CauseText(const Reply& reply, Scales& scales) {
  std::vector<std::string> parts;
  if (reply.step) parts.push_back(fmt::format("step {}", *reply.step));
  if (reply.leg) parts.push_back(fmt::format("leg {}", *reply.leg));
  if (!reply.account.empty()) parts.push_back("account " + Inert(reply.account));
  if (!reply.limit.empty()) parts.push_back("limit " + Inert(reply.limit));
  if (reply.available) {
    parts.push_back("available " + TextOf(reply.available, scales.OfAccount(reply.account).count));
  }
  return parts.empty() ? "" : fmt::format(" ({})", fmt::join(parts, ", "));
}

std::string Headline(const Reply& reply, const Command& command, Scales& scales) {
  std::string line(StatusName(reply.status));
  if (!reply.message.empty()) line += ": " + Inert(reply.message);
  line += CauseText(reply, scales);
  if (reply.seq != 0) {
    line += fmt::format(", {} seq {} at {}", reply.replayed ? "replayed from" : "recorded as",
                        reply.seq, TimeText(reply.time));
  }
  if (!reply.amounts.empty()) {
    line += fmt::format(", {} {}", reply.amounts.size() == 1 ? "amount" : "amounts",
                        AmountsText(reply.amounts, scales.OfLegs(command)));
  }
  return line + '\n';
}

// Only those that differ from a new account's.
std::string SettingsText(const Settings& settings, int scale) {
  static const Settings defaults;
  std::string text;
  ForEachField(settings, [&]<class Field, class T>(Field, const T& value) {
    if (value == defaults.*Field::pointer) return;
    text += fmt::format("{}{} ", text.empty() ? "" : ", ", Field::name);
    if constexpr (Choice<T>) {
      text += NameOf(value);
    } else if constexpr (Textual<T>) {
      text += value;
    } else {
      text += TextOf(value, IsMoney(Field::name) ? scale : 0);
    }
  });
  return text;
}

std::string GrantsText(const std::vector<OpenGrant>& grants, int scale) {
  TextTable table({"GRANT", ">REMAINING", ">HELD", ">PRIORITY", "EXPIRES"});
  for (const OpenGrant& grant : grants) {
    table.AddRow({grant.key, ScaledText(grant.remaining, scale), ScaledText(grant.held, scale),
                  to_string(grant.priority),
                  grant.expires_at ? TextOf(grant.expires_at) : "never"});
  }
  return table.Text();
}

std::string AccountsText(const std::vector<AccountState>& accounts, Scales& scales) {
  TextTable table({"ACCOUNT", "ASSET", ">BALANCE", ">HELD", ">AVAILABLE", ">VERSION", ">LAPSED",
                   "ALERT", "SETTINGS"});
  std::string details;
  for (const AccountState& one : accounts) {
    // Only a read gives the asset and its scale.
    const int scale =
        one.asset.empty() ? scales.OfAccount(one.account).count : scales.OfStated(one.scale);
    table.AddRow({one.account, one.asset, ScaledText(one.balance, scale), TextOf(one.held, scale),
                  ScaledText(one.available, scale), to_string(one.version),
                  TextOf(one.lapsed, scale), one.low ? "low" : "",
                  SettingsText(one.settings.value_or(Settings{}), scale)});
    if (one.window_ends) {
      details += fmt::format("this window: {} spent in {} commands; it ends at {}\n",
                             ScaledText(one.window_spent.value_or(0), scale),
                             one.window_commands.value_or(0), TimeText(*one.window_ends));
    }
    details += GrantsText(one.grants, scale);
  }
  return table.Text() + details;
}

// A row for each step, and then each account as the whole group left it.
std::string StepsText(const std::vector<Reply>& replies, const Command& command, Scales& scales) {
  const auto* const atomic = std::get_if<Atomic>(&command);
  const std::vector<Step> steps =
      atomic != nullptr ? atomic->commands.Unpack() : std::vector<Step>();
  TextTable table({">STEP", "OP", "KEY", ">SEQ", ">AMOUNTS", "NOTE"});
  std::vector<AccountState> accounts;
  for (size_t place = 0; place < std::min(replies.size(), steps.size()); ++place) {
    const Reply& reply = replies[place];
    std::visit(
        [&]<class T>(const T& step) {
          table.AddRow(
              {to_string(place), std::string(OpName(kOp<T>)), std::string(LabelsOfFields(step).key),
               to_string(reply.seq),
               reply.amounts.empty() ? "" : AmountsText(reply.amounts, scales.OfLegs(step)),
               reply.replayed ? "already done" : ""});
        },
        steps[place]);
    for (AccountState after : reply.accounts) {
      const auto before = std::find_if(accounts.begin(), accounts.end(), [&](const auto& one) {
        return one.account == after.account;
      });
      if (before == accounts.end()) {
        accounts.push_back(std::move(after));
        continue;
      }
      if (before->lapsed) after.lapsed = *before->lapsed + after.lapsed.value_or(0);
      after.low = after.low || before->low;
      *before = std::move(after);
    }
  }
  return table.Text() + AccountsText(accounts, scales);
}

std::string ChangeText(absl::int128 change, int scale) {
  return (change > 0 ? "+" : "") + ScaledText(change, scale);
}

std::string RefusalText(const StatementLine& line) {
  std::string text(line.status ? StatusName(*line.status) : "");
  if (!line.limit.empty()) text += fmt::format(" ({})", line.limit);
  return line.account.empty() ? text : fmt::format("{} at {}", text, line.account);
}

// The op of a credit or a deduct already says that its other end is outside.
std::string CounterpartiesText(const StatementLine& line) {
  if (line.op == OpName(kOp<Credit>) || line.op == OpName(kOp<Deduct>)) return "";
  return fmt::format("{}", fmt::join(line.counterparties, ", "));
}

std::string GroupsText(const std::vector<SumGroup>& groups, const Command& command, int scale) {
  const auto* const sums = std::get_if<Sums>(&command);
  const std::string_view unnamed = sums != nullptr && !sums->by.empty() ? "(none)" : "";
  TextTable table({"GROUP", ">IN", ">OUT", ">CHANGE"});
  for (const SumGroup& one : groups) {
    table.AddRow({one.group.empty() ? std::string(unnamed) : one.group, ScaledText(one.in, scale),
                  ScaledText(one.out, scale), ChangeText(one.in - one.out, scale)});
  }
  return table.Text();
}

std::string LinesText(const std::vector<StatementLine>& lines, int scale) {
  TextTable table({">SEQ", ">GROUP", "TIME", "OP", "KEY", "REFUSED", ">CHANGE", ">HELD", ">LAPSED",
                   ">BALANCE", ">VERSION", "WITH", "HAPPENED", "BY", "TAGS", "MEMO"});
  for (const StatementLine& line : lines) {
    std::string tags;
    for (const OwnedTag& tag : line.tags) {
      tags += fmt::format("{}{}={}", tags.empty() ? "" : ", ", tag.name, tag.value);
    }
    table.AddRow({to_string(line.seq), TextOf(line.group, 0), TextOf(line.time), line.op, line.key,
                  RefusalText(line), line.status ? "" : ChangeText(line.change, scale),
                  line.held_change != 0 ? ChangeText(line.held_change, scale) : "",
                  TextOf(line.lapsed, scale), ScaledText(line.balance, scale),
                  to_string(line.version), CounterpartiesText(line), TextOf(line.happened_at),
                  line.by, tags, line.memo});
  }
  return table.Text();
}

std::string HoldsText(const std::vector<OpenHold>& holds, Scales& scales) {
  TextTable table({">SEQ", "KEY", "DEADLINE", "FROM", "TO", ">AMOUNT", "MEMO"});
  for (const OpenHold& hold : holds) {
    for (const HeldLeg& leg : hold.legs) {
      table.AddRow({to_string(hold.seq), hold.key, TextOf(hold.deadline), leg.from, leg.to,
                    ScaledText(leg.amount, scales.OfAccount(leg.from).count), hold.memo});
    }
  }
  return table.Text();
}

std::string AssetsText(const std::vector<AssetTotals>& assets, const Scales& scales) {
  TextTable table({"ASSET", ">SCALE", ">BALANCE", ">ENTERED", ">LEFT"});
  for (const AssetTotals& one : assets) {
    const int scale = scales.OfStated(one.scale);
    table.AddRow({one.asset, TextOf(one.scale, 0), ScaledText(one.balance, scale),
                  one.scoped ? "" : ScaledText(one.entered, scale),
                  one.scoped ? "" : ScaledText(one.left, scale)});
  }
  return table.Text();
}

std::string Body(const Reply& reply, const Command& command, Scales& scales) {
  std::string text = StepsText(reply.replies, command, scales) +
                     AccountsText(reply.accounts, scales) + HoldsText(reply.holds, scales) +
                     AssetsText(reply.assets, scales);
  if (!reply.lines.empty()) text += LinesText(reply.lines, scales.OfLegs(command).front().count);
  if (!reply.groups.empty())
    text += GroupsText(reply.groups, command, scales.OfLegs(command).front().count);
  if (reply.more) text += "more with a higher --limit\n";
  if (reply.listed == Listed::kNothing) return Headline(reply, command, scales) + text;
  if (text.empty()) text = "none\n";
  if (reply.next) text += fmt::format("more with --before-seq {}\n", *reply.next);
  if (!reply.next_account.empty())
    text += fmt::format("more with --after='{}'\n",
                        absl::StrReplaceAll(reply.next_account, {{"'", R"('\'')"}}));
  return text;
}

// What has become of the hold or the payment that a lookup found.
std::string FateText(const Reply& found, const Command& command, Scales& scales) {
  if (!found.state.empty() && found.state != "open") {
    return fmt::format("now: the hold is {}\n", Inert(found.state));
  }
  if (found.remaining.empty()) return "";
  return fmt::format("now: {} {}\n",
                     found.state.empty() ? "a refund can return" : "the hold is open, and reserves",
                     AmountsText(found.remaining, scales.OfLegs(command)));
}

}  // namespace

std::string ForPeople(const Reply& reply, const Command& command, Scales& scales) {
  if (reply.first) {
    const std::string_view key =
        std::visit([](const auto& fields) { return LabelsOfFields(fields).key; }, command);
    return Body(reply, command, scales) +
           "first: " + Body(*reply.first, scales.Recorded(key).value_or(Totals{}), scales);
  }
  const std::optional<Command> recorded = reply.command.Decode();
  if (!recorded || !reply.reply) return Body(reply, command, scales);
  std::string json;
  AppendJson(json, *recorded);
  return Inert(json) + '\n' + Body(*reply.reply, *recorded, scales) +
         FateText(reply, *recorded, scales);
}

std::string ForPeople(const Reply& reply) {
  Scales minor_units;
  return ForPeople(reply, Totals{}, minor_units);
}

}  // namespace hotledger
