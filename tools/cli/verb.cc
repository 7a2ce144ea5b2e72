#include "tools/cli/verb.h"

#include <fmt/core.h>

#include <algorithm>

#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "engine/runtime/ledger_clock.h"
#include "tools/cli/advice.h"
#include "tools/cli/for_people.h"
#include "tools/common/time_flag.h"

namespace hotledger {
namespace {

using Type = JsonToken::Type;

void AppendLegs(const std::vector<std::string>& words, std::vector<JsonToken>& tokens) {
  constexpr std::array<std::string_view, 3> kParts = {"from", "to", "amount"};
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t part = i % kParts.size();
    if (part == 0) tokens.push_back({Type::kObject});
    tokens.push_back({Type::kKey, kParts[part]});
    tokens.push_back({Type::kString, words[i]});
    if (part + 1 == kParts.size() || i + 1 == words.size()) tokens.push_back({Type::kEnd});
  }
}

// Turns the words into JSON tokens, so that they are validated as JSON is. That accepts a number
// in a string.
std::vector<JsonToken> TokensOf(const Verb& verb) {
  std::vector<JsonToken> tokens = {
      {Type::kObject}, {Type::kKey, "op"}, {Type::kString, OpName(verb.op)}};
  for (const VerbField& field : verb.fields) {
    if (field.words.empty()) continue;
    tokens.push_back({Type::kKey, field.schema.name});
    const Kind kind = field.schema.kind;
    if (kind != Kind::kLegs && kind != Kind::kAmounts) {
      tokens.push_back({kind == Kind::kFlag ? Type::kTrue : Type::kString, field.words.front()});
      continue;
    }
    tokens.push_back({Type::kArray});
    if (kind == Kind::kLegs) {
      AppendLegs(field.words, tokens);
    } else {
      for (const std::string& word : field.words) tokens.push_back({Type::kString, word});
    }
    tokens.push_back({Type::kEnd});
  }
  tokens.push_back({Type::kEnd});
  return tokens;
}

// Replaces each date and "now" among the verb's words with an RFC 3339 time.
Problem ExpandTimes(Verb& verb, Time now) {
  for (VerbField& field : verb.fields) {
    if (field.schema.kind != Kind::kTime || field.words.empty()) continue;
    const absl::StatusOr<std::string> time = ExpandTime(field.words.front());
    if (!time.ok()) {
      return fmt::format("\"{}\" {}", field.schema.name, std::string(time.status().message()));
    }
    field.words = {*time == kNow ? std::string(TimeText(NowFor(field.schema.name, now))) : *time};
  }
  return std::nullopt;
}

bool SaysNow(const Verb& verb) {
  return std::any_of(verb.fields.begin(), verb.fields.end(), [](const VerbField& field) {
    return field.schema.kind == Kind::kTime && !field.words.empty() && field.words.front() == kNow;
  });
}

// Whether an amount of money was typed with decimals, as in 1.50.
bool HasDecimalAmount(const Verb& verb) {
  for (const VerbField& field : verb.fields) {
    const std::string_view name = field.schema.name;
    const size_t stride = field.schema.kind == Kind::kLegs ? 3 : 1;
    if (stride == 1 && name.find("amount") == std::string_view::npos && name != "overdraft" &&
        name != "max_debit") {
      continue;
    }
    for (size_t i = stride - 1; i < field.words.size(); i += stride) {
      if (field.words[i].find_first_of(".,") != std::string::npos) return true;
    }
  }
  return false;
}

// Makes `command`, which refers to the words of `verb`.
Problem ParseVerb(Verb& verb, Time now, Command& command) {
  const bool says_now = SaysNow(verb);
  Problem problem = ExpandTimes(verb, now);
  if (!problem) problem = ReadCommand(TokensOf(verb), command);
  if (problem && problem->find("whole number") != std::string::npos && HasDecimalAmount(verb)) {
    *problem += "; amounts are in minor units, such as cents, so write 1.50 as 150";
  }
  const SetClock* set = std::get_if<SetClock>(&command);
  if (!problem && set != nullptr && set->rewind && says_now) {
    return "--rewind can't be used with `now`, which would check a clock against itself. A rewind "
           "can't be undone, so read the time from another source, and type it with its zone, in "
           "the form 2027-01-02T08:00:00Z";
  }
  return problem;
}

// Runs `command`, which was parsed from `typed` by this machine's clock.
Reply RunTyped(Ledger& ledger, Verb typed, const Command& command) {
  const bool sets_clock = typed.op == kOp<SetClock>;
  if (!sets_clock && !SaysNow(typed)) return ledger.Run(command);
  Reply present = ledger.Run(Position{});
  if (!present.ok()) return present;
  if (!sets_clock) {
    Command read;
    const Problem problem = ParseVerb(typed, present.time, read);
    return problem ? Reply{.status = Status::kInvalid, .message = *problem} : ledger.Run(read);
  }
  Reply reply = ledger.Run(command);
  if (reply.ok() && reply.time < present.time) {
    const auto moved = std::chrono::round<std::chrono::seconds>(present.time - reply.time);
    Tell(fmt::format("hotledger: the ledger's time moved back by {}, from {} to {}\n",
                     absl::FormatDuration(absl::FromChrono(moved)),
                     std::string(TimeText(present.time)), TimeText(reply.time)));
  }
  return reply;
}

// Messages name fields as JSON does. This turns "ttl_ms" into the --ttl-ms that a person types.
std::string WithFlagNames(std::string message, const Verb& verb) {
  for (const VerbField& field : verb.fields) {
    if (field.positional || field.schema.kind == Kind::kLegs) continue;
    absl::StrReplaceAll(
        {{fmt::format("\"{}\"", field.schema.name), "--" + FlagNameOf(field.schema)}}, &message);
  }
  return message;
}

Exit Show(const Verb& verb, Reply reply, Exit exit, bool json) {
  std::string text;
  if (json) {
    AppendJson(text, reply);
    text += '\n';
  } else if (exit != Exit::kDone) {
    // The rest of that message is about holds, which AdviceAfter explains if the key is one.
    if (reply.status == Status::kNotRefundable)
      reply.message = reply.message.substr(0, reply.message.find(';'));
    reply.message = WithFlagNames(std::move(reply.message), verb);
    Tell(ForPeople(reply));
  } else {
    text = ForPeople(reply);
  }
  return std::max(Report(Print(text)), exit);
}

}  // namespace

std::string Dashed(std::string_view name) {
  std::string dashed(name);
  std::replace(dashed.begin(), dashed.end(), '_', '-');
  return dashed;
}

std::string FlagNameOf(const FieldSchema& field) {
  return field.kind == Kind::kLegs ? "leg" : Dashed(field.name);
}

std::vector<Verb> AllVerbs() {
  std::vector<Verb> verbs;
  for (size_t code = 0; code < kOpCount; ++code) {
    const auto op = static_cast<Op>(code);
    if (!HasTextForm(op)) continue;
    Verb& verb = verbs.emplace_back(Verb{.op = op});
    WithCommandType(op, [&](const auto& blank) {
      ForEachField(blank, [&]<class Field>(Field, const auto& value) {
        const FieldSchema& schema = kSchemaOf<Field>;
        const bool required = IsRequired(schema, value);
        // A key needs its flag, so that it is never mistaken for an account, unless it is the
        // verb's only field.
        const bool positional =
            schema.name == "key"
                ? op == kOp<Cancel> || op == kOp<Adopt> || op == kOp<Lookup>
                : required && schema.kind != Kind::kLegs && schema.name != "ttl_ms";
        verb.fields.push_back({schema, required, positional});
      });
    });
  }
  return verbs;
}

Exit RunVerb(Verb verb, const Location& location, bool json) {
  Command command;
  const Verb typed = verb;
  if (const Problem problem = ParseVerb(verb, ClockReading::Now().wall, command)) {
    return Show(verb, {.status = Status::kInvalid, .message = *problem}, Exit::kBadInput, json);
  }
  Location alone = location;
  alone.in_order = false;
  const auto ledger = OpenOrConnect(alone, /*create=*/verb.op == kOp<Open>);
  if (ledger.ok()) {
    const Reply reply = RunTyped(**ledger, typed, command);
    const bool as_asked = ExitFor(reply.status) == Exit::kDone ||
                          (verb.op == kOp<Cancel> && reply.status == Status::kCancelled);
    const Exit exit = Show(verb, reply, as_asked ? Exit::kDone : ExitFor(reply.status), json);
    if (!as_asked && !json) Tell(AdviceAfter(**ledger, command, reply));
    return exit;
  }

  const Exit exit = Report(ledger.status());
  if (json) {
    const Status status = absl::IsUnauthenticated(ledger.status()) ? Status::kUnauthorized
                          : exit == Exit::kBadInput                ? Status::kInvalid
                                                                   : Status::kUnreachable;
    Show(verb, {.status = status, .message = std::string(ledger.status().message())}, exit, json);
  }
  return exit;
}

}  // namespace hotledger
