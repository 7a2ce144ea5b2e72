#include "tools/cli/verb.h"

#include <fmt/core.h>

#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "tools/cli/for_people.h"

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

// The words go through the JSON rules, which take numbers as strings too.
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

Exit Show(const Reply& reply, Exit exit, bool json) {
  std::string text;
  if (json) {
    AppendJson(text, reply);
    text += '\n';
  } else if (exit != Exit::kDone) {
    Tell(ForPeople(reply));
  } else {
    text = ForPeople(reply);
  }
  return std::max(Report(Print(text)), exit);
}

}  // namespace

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
        // A key is named, unless it is all that there is, so that it is never taken for an account.
        const bool positional = schema.name == "key" ? op == kOp<Cancel> || op == kOp<Lookup>
                                                     : required && schema.kind != Kind::kLegs &&
                                                           schema.name != "ttl_ms";
        verb.fields.push_back({schema, required, positional});
      });
    });
  }
  return verbs;
}

Exit RunVerb(const Verb& verb, const Location& location, bool json) {
  Command command;
  if (const Problem problem = ReadCommand(TokensOf(verb), command)) {
    return Show({.status = Status::kInvalid, .message = *problem}, Exit::kBadInput, json);
  }
  Location alone = location;
  alone.in_order = false;
  const auto ledger = OpenOrConnect(alone, /*create=*/verb.op == kOp<Open>);
  if (ledger.ok()) {
    const Reply reply = (*ledger)->Run(command);
    const bool as_asked =
        reply.ok() || (verb.op == kOp<Cancel> && reply.status == Status::kCancelled);
    return Show(reply, as_asked ? Exit::kDone : ExitFor(reply.status), json);
  }

  const Exit exit = Report(ledger.status());
  if (json) {
    const Status status = absl::IsUnauthenticated(ledger.status()) ? Status::kUnauthorized
                          : exit == Exit::kBadInput                ? Status::kInvalid
                                                                   : Status::kUnreachable;
    Show({.status = status, .message = std::string(ledger.status().message())}, exit, json);
  }
  return exit;
}

}  // namespace hotledger
