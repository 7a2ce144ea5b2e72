#include "net/server/resp/resp_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "engine/format/reply_codec.h"
#include "engine/json/json_writer.h"
#include "net/protocol/frames.h"
#include "net/server/resp/resp.h"

namespace hotledger {
namespace {

// A command's short form: its fields, in the order of its arguments.
struct RespVerb {
  std::string_view name;
  Op op;
  size_t required;
  std::array<std::string_view, 3> fields;
  std::string_view usage;
};

constexpr std::array kRespVerbs = std::to_array<RespVerb>({
    {"DEDUCT", kOp<Deduct>, 3, {"account", "amount", "key"}, "DEDUCT account amount key"},
    {"CREDIT", kOp<Credit>, 3, {"account", "amount", "key"}, "CREDIT account amount key"},
    {"BALANCE", kOp<Balance>, 1, {"account"}, "BALANCE account"},
    {"OPEN", kOp<Open>, 1, {"account", "asset"}, "OPEN account [asset]"},
});

// What a Redis and Lua stack sends today, and what takes its place.
constexpr std::array kRespReplacements = std::to_array<
    std::pair<std::string_view, std::string_view>>({
    {" EVAL EVALSHA EVAL_RO EVALSHA_RO SCRIPT FCALL FCALL_RO FUNCTION ",
     "hotledger runs no scripts; send DEDUCT account amount key, or LEDGER json for any command"},
    {" DECR DECRBY ", "send DEDUCT account amount key"},
    {" INCR INCRBY HINCRBY SET SETNX HSET ",
     "send OPEN account, CREDIT account amount key or DEDUCT account amount key"},
    {" GET MGET HGET EXISTS ", "send BALANCE account"},
    {" DEL EXPIRE PEXPIRE SETEX TTL ", "accounts and keys never expire and can't be deleted"},
    {" MULTI EXEC WATCH ",
     "hotledger has no transactions, so nothing from MULTI to EXEC is run; send a plain pipeline, "
     "or for all or none, a transfer through LEDGER json"},
});

// Some clients read a version here to learn which commands they may send on connecting.
constexpr std::string_view kRespInfo =
    "# Server\r\nredis_version:7.0.0\r\nredis_mode:standalone\r\nserver_name:hotledger\r\n"
    "# Persistence\r\nloading:0\r\n";

constexpr std::string_view kRespOk = "+OK\r\n";
constexpr std::string_view kRespNoAuth = "NOAUTH send AUTH and a hotledger token first";
constexpr size_t kLongestRespName = 32;

std::string Capitals(std::string_view word) {
  return absl::AsciiStrToUpper(std::string(Abridged(word, kLongestRespName)));
}

const RespVerb* FindRespVerb(std::string_view name) {
  const auto* verb = std::find_if(kRespVerbs.begin(), kRespVerbs.end(),
                                  [&](const RespVerb& one) { return one.name == name; });
  return verb == kRespVerbs.end() ? nullptr : verb;
}

// Why `name` was not run.
std::string RespComplaint(const std::string& name) {
  if (const RespVerb* verb = FindRespVerb(name); verb != nullptr || name == "LEDGER") {
    return fmt::format("ERR wrong number of arguments; send {}",
                       verb != nullptr ? verb->usage : "LEDGER json");
  }
  for (const auto& [names, instead] : kRespReplacements) {
    if (names.find(' ' + name + ' ') == std::string_view::npos) continue;
    return fmt::format("ERR {} is not supported: {}", name, instead);
  }
  return fmt::format(
      "ERR unknown command '{}', or wrong arguments; hotledger takes OPEN, CREDIT, DEDUCT, BALANCE "
      "and LEDGER",
      name);
}

}  // namespace

void RespSession::Receive(std::string_view& input, Link& link) {
  Batch batch;
  absl::Status status;
  while (batch.bytes().size() < kJobBytes) {
    std::string_view rest = input;
    const absl::StatusOr<bool> whole =
        TakeRespRequest(rest, logged_in_ ? kMaxCommandsBytes : kMaxHelloBytes, words_);
    status = whole.status();
    if (!whole.value_or(false)) break;
    if (!words_.empty() && !AddCommand(batch)) {
      // What is answered here must come after the replies that are still due.
      waiting_ = !unanswered_.empty();
      if (waiting_) break;
      input = rest;
      return AnswerHere(link);
    }
    input = rest;
  }
  if (!batch.empty()) link.Submit(std::move(batch).bytes());
  if (!status.ok())
    link.Finish(Status::kInvalid, "Protocol error: " + std::string(status.message()));
}

// False unless the request in hand is one for the ledger.
bool RespSession::AddCommand(Batch& batch) {
  using Type = JsonToken::Type;
  name_ = Capitals(words_.front());
  if (!logged_in_ || in_multi_) return false;
  const Words arguments = Words(words_).subspan(1);
  Command command;
  Problem problem;
  if (name_ == "LEDGER" && arguments.size() == 1) {
    if (json_ == nullptr) json_ = std::make_unique<JsonReader>();
    problem = json_->Read(arguments.front(), command);
    unanswered_.push_back(Form::kJson);
  } else {
    const RespVerb* verb = FindRespVerb(name_);
    if (verb == nullptr || arguments.size() < verb->required ||
        arguments.size() > verb->fields.size() || verb->fields.at(arguments.size() - 1).empty()) {
      return false;
    }
    tokens_ = {{Type::kObject}, {Type::kKey, "op"}, {Type::kString, OpName(verb->op)}};
    for (size_t i = 0; i < arguments.size(); ++i) {
      tokens_.push_back({Type::kKey, verb->fields.at(i)});
      tokens_.push_back({Type::kString, arguments[i]});
    }
    tokens_.push_back({Type::kEnd});
    problem = ReadCommand(tokens_, command);
    unanswered_.push_back(Form::kShort);
  }
  problem ? batch.AddInvalid(*problem) : batch.Add(command);
  return true;
}

void RespSession::AnswerHere(Link& link) {
  std::string& out = link.output();
  const Words arguments = Words(words_).subspan(1);
  if (name_ == "QUIT") {
    out += kRespOk;
    link.Finish(Status::kOk, "");
  } else if (name_ == "HELLO") {
    Hello(arguments, link);
  } else if (name_ == "AUTH" && (arguments.size() == 1 || arguments.size() == 2)) {
    if (LogIn(arguments.back(), link)) out += kRespOk;  // The token tells who it is, not the name.
  } else if (!logged_in_) {
    AppendRespError(out, kRespNoAuth);
  } else if (name_ == "DISCARD") {
    in_multi_ = false;
    out += kRespOk;
  } else if (in_multi_ || name_ == "MULTI") {
    // A client sends what follows MULTI without waiting, and takes its error to mean that none ran.
    in_multi_ = name_ != "EXEC";
    AppendRespError(out, RespComplaint("MULTI"));
  } else {
    AnswerConnectionCommand(arguments, out);
  }
}

void RespSession::AnswerConnectionCommand(Words arguments, std::string& out) {
  const std::string first = arguments.empty() ? "" : Capitals(arguments.front());
  if (name_ == "PING" && arguments.empty()) {
    out += "+PONG\r\n";
  } else if ((name_ == "PING" || name_ == "ECHO") && arguments.size() == 1) {
    AppendRespText(out, arguments.front());
  } else if (name_ == "SELECT" && arguments.size() == 1) {
    first == "0" ? void(out += kRespOk)
                 : AppendRespError(out, "ERR DB index is out of range: a ledger has only 0");
  } else if (name_ == "INFO") {
    AppendRespText(out, kRespInfo);
  } else if (name_ == "COMMAND") {
    AppendRespNumber(out, '*', 0);
  } else if (name_ == "CLIENT" && first == "SETNAME" && arguments.size() == 2) {
    client_name_ = Abridged(arguments.back(), kMaxNameBytes);
    out += kRespOk;
  } else if (name_ == "CLIENT" && first == "GETNAME") {
    client_name_.empty() ? void(out += nil()) : AppendRespText(out, client_name_);
  } else if (name_ == "CLIENT" &&
             (first == "SETINFO" || first == "NO-EVICT" || first == "NO-TOUCH")) {
    out += kRespOk;
  } else {
    AppendRespError(out, RespComplaint(name_));
  }
}

// HELLO [version [AUTH user token] [SETNAME name]]
void RespSession::Hello(Words arguments, Link& link) {
  std::string& out = link.output();
  if (!arguments.empty() && arguments.front() != "2" && arguments.front() != "3") {
    return AppendRespError(out, "NOPROTO unsupported protocol version");
  }
  for (Words rest = arguments.subspan(arguments.empty() ? 0 : 1); !rest.empty();) {
    const std::string option = Capitals(rest.front());
    const size_t size = option == "AUTH" ? 3 : option == "SETNAME" ? 2 : SIZE_MAX;
    if (rest.size() < size) return AppendRespError(out, "ERR syntax error in HELLO");
    if (option == "AUTH" && !LogIn(rest[2], link)) return;
    if (option == "SETNAME") client_name_ = Abridged(rest[1], kMaxNameBytes);
    rest = rest.subspan(size);
  }
  if (!logged_in_) return AppendRespError(out, kRespNoAuth);
  if (!arguments.empty()) version_ = arguments.front() == "3" ? 3 : 2;

  constexpr int64_t kPairs = 7;
  version_ == 3 ? AppendRespNumber(out, '%', kPairs) : AppendRespNumber(out, '*', 2 * kPairs);
  for (const char* text : {"server", "hotledger", "version", "7.0.0", "proto"})
    AppendRespText(out, text);
  AppendRespNumber(out, ':', version_);
  AppendRespText(out, "id");
  AppendRespNumber(out, ':', 1);
  for (const char* text : {"mode", "standalone", "role", "master", "modules"})
    AppendRespText(out, text);
  AppendRespNumber(out, '*', 0);
}

// A wrong token ends the connection, so that each guess costs a new one.
bool RespSession::LogIn(std::string_view token, Link& link) {
  logged_in_ = link.LogIn(token);
  if (!logged_in_) {
    AppendRespError(link.output(), "WRONGPASS the token was not accepted");
    link.Finish(Status::kOk, "");
  }
  return logged_in_;
}

void RespSession::Reply(std::string_view replies, Link& link) {
  std::string& out = link.output();
  std::string json;
  for (Reader records(replies); !records.empty(); unanswered_.pop_front()) {
    INVARIANT(DecodeReply(records.Record(), reply_));
    if (unanswered_.front() == Form::kJson) {
      json.clear();
      AppendJson(json, reply_);
      AppendRespText(out, json);
      continue;
    }
    out += "*3\r\n";
    AppendRespText(out, StatusName(reply_.status));
    if (reply_.ok()) {
      // An `open` lists no account, and leaves it empty.
      AppendRespNumber(out, ':', reply_.accounts.empty() ? 0 : reply_.accounts.front().balance);
    } else {
      out += nil();
    }
    out += reply_.replayed ? ":1\r\n" : ":0\r\n";
  }
  waiting_ = waiting_ && !unanswered_.empty();
}

void RespSession::SayGoodbye(Status status, std::string_view message, Link& link) {
  // An error that answers no request confuses clients, which reconnect after a plain close.
  if (status != Status::kInvalid && status != Status::kOverloaded) return;
  AppendRespError(link.output(), fmt::format("ERR {}", message));
}

}  // namespace hotledger
