#include "tools/cli/verb.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <thread>

#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "engine/runtime/ledger_clock.h"
#include "tools/cli/advice.h"
#include "tools/cli/for_people.h"
#include "tools/cli/typed_amounts.h"
#include "tools/cli/typed_steps.h"
#include "tools/common/tag_flag.h"
#include "tools/common/time_flag.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

using Type = JsonToken::Type;

// `versions` are pairs of an account and a number, which goes to the account's first leg.
Problem AppendLegs(const std::vector<std::string>& words, const std::vector<std::string>& versions,
                   std::vector<JsonToken>& tokens) {
  std::map<std::string_view, std::string_view> unplaced;
  for (size_t i = 0; i + 1 < versions.size(); i += 2) {
    if (!unplaced.emplace(versions[i], versions[i + 1]).second) {
      return fmt::format("--expected-version names {} twice", Cited(versions[i]));
    }
  }
  constexpr std::array<std::string_view, 3> kParts = {"from", "to", "amount"};
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t part = i % kParts.size();
    if (part == 0) {
      tokens.push_back({Type::kObject});
      if (const auto version = unplaced.extract(words[i])) {
        tokens.insert(tokens.end(),
                      {{Type::kKey, "expected_version"}, {Type::kString, version.mapped()}});
      }
    }
    tokens.push_back({Type::kKey, kParts[part]});
    tokens.push_back({Type::kString, words[i]});
    if (part + 1 == kParts.size() || i + 1 == words.size()) tokens.push_back({Type::kEnd});
  }
  if (unplaced.empty()) return std::nullopt;
  return fmt::format("--expected-version names {}, which pays no --leg",
                     Cited(unplaced.begin()->first));
}

Problem AppendTags(const std::vector<std::string>& words, std::vector<JsonToken>& tokens) {
  std::vector<Tag> tags;
  Problem problem = ReadTagFlags(words, tags);
  for (const Tag& tag : tags)
    tokens.insert(tokens.end(), {{Type::kKey, tag.name}, {Type::kString, tag.value}});
  return problem;
}

// Turns a field's words into JSON tokens, so that they are validated as JSON is. That accepts a
// number in a string.
Problem AppendField(const Verb& verb, const VerbField& field, std::vector<JsonToken>& tokens) {
  const Kind kind = field.schema.kind;
  if (field.words.empty() && kind != Kind::kSteps) return std::nullopt;
  tokens.push_back({Type::kKey, field.schema.name});
  Problem problem;
  switch (kind) {
    case Kind::kLegs:
      tokens.push_back({Type::kArray});
      problem = AppendLegs(field.words, verb.payer_versions, tokens);
      break;
    case Kind::kAmounts:
      tokens.push_back({Type::kArray});
      for (const std::string& word : field.words) tokens.push_back({Type::kString, word});
      break;
    case Kind::kTags:
      tokens.push_back({Type::kObject});
      problem = AppendTags(field.words, tokens);
      break;
    case Kind::kSteps:
      // A placeholder. The steps are JSON text already, which ReadSteps reads, and only once.
      tokens.insert(tokens.end(), {{Type::kArray},
                                   {Type::kObject},
                                   {Type::kKey, "op"},
                                   {Type::kString, "open"},
                                   {Type::kKey, "account"},
                                   {Type::kString, "placeholder"},
                                   {Type::kEnd}});
      break;
    default:
      tokens.push_back({kind == Kind::kFlag ? Type::kTrue : Type::kString, field.words.front()});
      return std::nullopt;
  }
  tokens.push_back({Type::kEnd});
  return problem;
}

// Replaces each date and "now" among the verb's words with an RFC 3339 time.
Problem ExpandTimes(Verb& verb, Time now) {
  std::optional<absl::TimeZone> zone;
  for (const VerbField& field : verb.fields) {
    if (field.schema.name == "zone" && !field.words.empty()) zone = FindZone(field.words.front());
  }
  for (VerbField& field : verb.fields) {
    if (field.schema.kind != Kind::kTime || field.words.empty()) continue;
    const absl::StatusOr<std::string> time =
        ExpandTime(field.words.front(), zone.value_or(absl::UTCTimeZone()));
    if (!time.ok()) {
      return fmt::format("\"{}\" {}", field.schema.name, std::string(time.status().message()));
    }
    field.words = {*time == kNow ? TimeText(NowFor(field.schema.name, now)) : *time};
  }
  return std::nullopt;
}

bool SaysNow(const Verb& verb) {
  return std::any_of(verb.fields.begin(), verb.fields.end(), [](const VerbField& field) {
    return field.schema.kind == Kind::kTime && !field.words.empty() && field.words.front() == kNow;
  });
}

// Makes `command`, which refers to the words of `verb`.
Problem ParseVerb(Verb& verb, Time now, Command& command) {
  const bool says_now = SaysNow(verb);
  Problem problem = ExpandTimes(verb, now);
  std::vector<JsonToken> tokens = {
      {Type::kObject}, {Type::kKey, "op"}, {Type::kString, OpName(verb.op)}};
  for (const VerbField& field : verb.fields) {
    if (!problem) problem = AppendField(verb, field, tokens);
  }
  tokens.push_back({Type::kEnd});
  if (!problem) problem = ReadCommand(tokens, command);
  const Sums* sums = std::get_if<Sums>(&command);
  if (!problem && !says_now && sums != nullptr && sums->until && sums->since > sums->until) {
    return "--since must not be later than --until";
  }
  const SetClock* set = std::get_if<SetClock>(&command);
  if (!problem && set != nullptr && set->rewind && says_now) {
    return "--rewind can't be used with `now`, which would check a clock against itself. A rewind "
           "can't be undone, so read the time from another source, and type it with its zone, in "
           "the form 2027-01-02T08:00:00Z";
  }
  return problem;
}

// Makes `command` from all that can be checked without the ledger. Its decimal amounts are masked,
// and its `now` is this machine's.
Problem ParseDraft(Verb& verb, Command& command) {
  MaskDecimals(verb);
  Problem problem = ParseVerb(verb, ClockReading::Now().wall, command);
  auto* const atomic = std::get_if<Atomic>(&command);
  if (problem || atomic == nullptr) return problem;
  return ReadSteps(verb.fields.at(FieldIndex<Atomic>("commands")).words, atomic->key,
                   atomic->commands);
}

// Whether the command can succeed on an empty ledger.
bool MayCreateLedger(const Command& command) {
  const auto starts = []<class T>(const T& /*fields*/) { return OneOf<T, Open, DefineAsset>; };
  const auto* const atomic = std::get_if<Atomic>(&command);
  return atomic != nullptr ? std::visit(starts, atomic->commands.Unpack().front())
                           : std::visit(starts, command);
}

Reply RunSetClock(Ledger& ledger, const Command& command) {
  Reply present = ledger.Run(Position{});
  if (!present.ok()) return present;
  Reply reply = ledger.Run(command);
  if (reply.ok() && reply.time < present.time) {
    const auto moved = std::chrono::round<std::chrono::seconds>(present.time - reply.time);
    Tell(fmt::format("hotledger: the ledger's time moved back by {}, from {} to {}\n",
                     absl::FormatDuration(absl::FromChrono(moved)), TimeText(present.time),
                     TimeText(reply.time)));
  }
  return reply;
}

// Replaces the draft in `command` with what `typed` means on this ledger, and runs that.
Reply RunTyped(Ledger& ledger, Scales& scales, Verb& typed, Command& command) {
  if (typed.op == kOp<SetClock>) return RunSetClock(ledger, command);
  Reply present = SaysNow(typed) ? ledger.Run(Position{}) : Reply{};
  if (!present.ok()) return present;
  Problem problem = ToMinorUnits(typed, command, scales);
  if (!scales.failure().ok()) {
    if (scales.failure().status != Status::kOutcomeUnknown) return scales.failure();
    return {.status = Status::kUnreachable,
            .message = "the ledger did not tell the asset's scale, so the command was not sent"};
  }
  Command complete;
  if (!problem) problem = ParseVerb(typed, present.time, complete);
  if (problem) return {.status = Status::kInvalid, .message = *problem};
  if (auto* const atomic = std::get_if<Atomic>(&complete)) {
    atomic->commands = std::get<Atomic>(command).commands;
  }
  command = std::move(complete);

  Reply reply = ledger.Run(command);
  // Under a low rate limit, the reads of the scales would otherwise take the command's turn each
  // time.
  if (reply.status != Status::kRateLimited || !scales.has_read()) return reply;
  std::this_thread::sleep_for(std::chrono::milliseconds(reply.retry_after_ms));
  return ledger.Run(command);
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

Exit Show(const Verb& verb, const Command& command, Reply reply, Exit exit, bool json,
          Scales scales = Scales()) {
  std::string text;
  if (json) {
    AppendJson(text, reply);
    text += '\n';
  } else if (exit != Exit::kDone) {
    // The rest of that message is about holds, which AdviceAfter explains if the key is one.
    if (reply.status == Status::kNotRefundable)
      reply.message = reply.message.substr(0, reply.message.find(';'));
    // The steps of a group are typed as JSON.
    if (!reply.step && !reply.message.starts_with("commands["))
      reply.message = WithFlagNames(std::move(reply.message), verb);
    Tell(ForPeople(reply, command, scales));
  } else {
    text = ForPeople(reply, command, scales);
    if (!scales.failure().ok()) {
      Tell(
          fmt::format("hotledger: a read of an asset's scale got {}, so amounts without a decimal "
                      "point are in minor units\n",
                      StatusName(scales.failure().status)));
    } else if (scales.withheld()) {
      Tell("hotledger: this token may not read the asset's scale, so amounts are in minor units\n");
    }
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
  if (field.kind == Kind::kLegs) return "leg";
  if (field.kind == Kind::kSteps) return "command";
  return field.kind == Kind::kTags ? "tag" : Dashed(field.name);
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
                : op == kOp<AssetInfo> ||
                      (required && schema.kind != Kind::kLegs && schema.name != "ttl_ms");
        verb.fields.push_back({schema, required, positional});
      });
    });
  }
  return verbs;
}

Exit RunVerb(const Verb& verb, const Location& location, bool json) {
  Command command;
  Verb draft = verb;
  if (const Problem problem = ParseDraft(draft, command)) {
    return Show(verb, command, {.status = Status::kInvalid, .message = *problem}, Exit::kBadInput,
                json);
  }
  Location alone = location;
  alone.in_order = false;
  const auto ledger = OpenOrConnect(alone, MayCreateLedger(command));
  if (ledger.ok()) {
    Scales scales(ledger->get(), verb.minor_units);
    Verb typed = verb;
    const Reply reply = RunTyped(**ledger, scales, typed, command);
    const bool as_asked = ExitFor(reply.status) == Exit::kDone ||
                          (verb.op == kOp<Cancel> && reply.status == Status::kCancelled);
    const Exit exit =
        Show(verb, command, reply, as_asked ? Exit::kDone : ExitFor(reply.status), json, scales);
    if (!as_asked && !json) Tell(AdviceAfter(**ledger, command, reply));
    return exit;
  }

  const Exit exit = Report(ledger.status());
  if (json) {
    const Status status = absl::IsUnauthenticated(ledger.status()) ? Status::kUnauthorized
                          : exit == Exit::kBadInput                ? Status::kInvalid
                                                                   : Status::kUnreachable;
    Show(verb, command, {.status = status, .message = std::string(ledger.status().message())}, exit,
         json);
  }
  return exit;
}

}  // namespace hotledger
