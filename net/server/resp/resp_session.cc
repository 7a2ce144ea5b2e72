#include "net/server/resp/resp_session.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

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

constexpr std::string_view kRespNoTransactions =
    "hotledger has no transactions, so nothing from MULTI to EXEC is run; send a plain pipeline, "
    "or for all or none, an atomic group through LEDGER json";
constexpr std::string_view kRespNoScripts =
    "hotledger runs only the script that its manual gives; send DEDUCT account amount key, FCALL "
    "deduct 1 account amount key, or LEDGER json for any command";

// Commands that a wallet built on Redis typically uses, each with advice on what replaces it.
constexpr std::array kRespReplacements =
    std::to_array<std::pair<std::string_view, std::string_view>>({
        {" FUNCTION ", "the functions are built in; send FCALL deduct 1 account amount key"},
        {" DECR DECRBY ", "send DEDUCT account amount key"},
        {" INCR INCRBY HINCRBY SET SETNX HSET ",
         "send OPEN account, CREDIT account amount key or DEDUCT account amount key"},
        {" GET MGET HGET EXISTS ", "send BALANCE account"},
        {" DEL EXPIRE PEXPIRE SETEX TTL ",
         "accounts and keys never expire and can't be deleted; for money that expires, send a "
         "credit with ttl_ms through LEDGER json"},
        {" WATCH ", kRespNoTransactions},
    });

// Some clients read a version here to learn which commands they may send on connecting.
constexpr std::string_view kRespInfo =
    "# Server\r\nredis_version:7.0.0\r\nredis_mode:standalone\r\nserver_name:hotledger\r\n"
    "# Persistence\r\nloading:0\r\n";

constexpr std::string_view kRespOk = "+OK\r\n";
constexpr std::string_view kRespNoAuth = "NOAUTH send AUTH and a hotledger token first";

// Whether the command `name` calls a function or a script.
bool IsRespCall(std::string_view name) {
  if (name.ends_with("_RO")) name.remove_suffix(3);
  return name == "FCALL" || name == "EVAL" || name == "EVALSHA";
}

bool IsReadCommand(const Command& command) {
  return std::visit([]<class T>(const T& /*fields*/) { return Read<T>; }, command);
}

const RespVerb* FindRespVerb(std::string_view name) {
  const auto* verb = std::find_if(kRespVerbs.begin(), kRespVerbs.end(),
                                  [&](const RespVerb& one) { return one.name == name; });
  return verb == kRespVerbs.end() ? nullptr : verb;
}

// The error for a command that is not supported.
std::string RespComplaint(const std::string& name) {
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
      // Replies must keep the order of requests, so wait for those that the ledger still owes.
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

// AddCommand, AddCall and AddVerb return whether they added the current request to `batch`. If not,
// AnswerHere answers it.
bool RespSession::AddCommand(Batch& batch) {
  name_ = RespName(words_.front());
  refusal_.clear();
  if (!logged_in_ || in_multi_ || only_listening()) return false;
  return AddVerb(name_, RespWords(words_).subspan(1), /*read_only=*/false, batch) ||
         (IsRespCall(name_) && AddCall(batch));
}

// FCALL function count key... argument..., or EVAL script count key... function argument...
bool RespSession::AddCall(Batch& batch) {
  size_t keys = 0;
  const std::string_view count = words_.size() < 3 ? "" : words_[2];
  const auto [end, error] = std::from_chars(count.begin(), count.end(), keys);
  if (error != std::errc() || end != count.end() || keys > words_.size() - 3) {
    return Refuse(fmt::format(
        "ERR {} takes the number of keys as its second argument, and then that many keys", name_));
  }
  // A Lua script usually gets the account and the idempotency key as keys, and then the amount. In
  // that order, a numeric idempotency key would be taken for the amount.
  if (keys > 1) {
    return Refuse(fmt::format(
        "ERR {} takes only the account as a key; pass the amount and then the idempotency key as "
        "arguments",
        name_));
  }
  std::string_view function = words_[1];
  call_arguments_.assign(words_.begin() + 3, words_.end());
  if (name_.starts_with("EVAL")) {
    if (name_.starts_with("EVALSHA")) {
      if (!node_.scripts.Has(words_[1]))
        return Refuse(fmt::format("NOSCRIPT No matching script: {}", kRespNoScripts));
    } else if (!IsPublishedScript(words_[1])) {
      return Refuse(fmt::format("ERR {}", kRespNoScripts));
    } else if (words_[1] != kPublishedScript) {
      node_.scripts.Add(words_[1]);  // Clients expect EVALSHA to work after EVAL.
    }
    if (keys == call_arguments_.size())
      return Refuse("ERR the script's first argument must name a command, such as deduct");
    function = call_arguments_[keys];
    call_arguments_.erase(call_arguments_.begin() + static_cast<ptrdiff_t>(keys));
  }
  if (AddVerb(RespName(function), call_arguments_, name_.ends_with("_RO"), batch)) return true;
  return refusal_.empty() &&
         Refuse("ERR Function not found; hotledger has open, credit, deduct, balance and ledger");
}

bool RespSession::AddVerb(const std::string& name, RespWords arguments, bool read_only,
                          Batch& batch) {
  using Type = JsonToken::Type;
  Command command;
  Problem problem;
  const RespVerb* verb = FindRespVerb(name);
  if (verb != nullptr) {
    if (arguments.size() < verb->required || arguments.size() > verb->fields.size() ||
        verb->fields.at(arguments.size() - 1).empty()) {
      return Refuse(fmt::format("ERR wrong number of arguments; send {}", verb->usage));
    }
    tokens_ = {{Type::kObject}, {Type::kKey, "op"}, {Type::kString, OpName(verb->op)}};
    for (size_t i = 0; i < arguments.size(); ++i) {
      tokens_.push_back({Type::kKey, verb->fields.at(i)});
      tokens_.push_back({Type::kString, arguments[i]});
    }
    tokens_.push_back({Type::kEnd});
    problem = ReadCommand(tokens_, command);
  } else {
    if (name != "LEDGER") return false;
    if (arguments.size() != 1) return Refuse("ERR wrong number of arguments; send LEDGER json");
    if (json_ == nullptr) json_ = std::make_unique<JsonReader>();
    problem = json_->Read(arguments.front(), command);
  }
  if (read_only && !problem && !IsReadCommand(command))
    return Refuse(fmt::format("ERR {} can't write; send it without _RO", name_));
  unanswered_.push_back(verb != nullptr ? Form::kShort : Form::kJson);
  problem ? batch.AddInvalid(*problem) : batch.Add(command);
  return true;
}

bool RespSession::Refuse(std::string error) {
  refusal_ = std::move(error);
  return false;
}

// A pool's connections to Sentinel often have no password, so greetings and discovery need no
// token. They reveal only the nodes' addresses and which of them leads.
void RespSession::AnswerHere(Link& link) {
  std::string& out = link.output();
  const RespWords arguments = RespWords(words_).subspan(1);
  if (name_ == "QUIT") {
    out += kRespOk;
    link.Finish(Status::kOk, "");
  } else if (!refusal_.empty()) {
    AppendRespError(out, refusal_);
  } else if (in_multi_) {
    AnswerInTransaction(out);
  } else if (Sentinel::Takes(name_) && (name_ != "SENTINEL" || !only_listening())) {
    sentinel_.Answer(name_, arguments, Topology(link), version_, out);
  } else if (only_listening()) {
    AnswerSubscriber(arguments, out);
  } else if (name_ == "HELLO") {
    Hello(arguments, link);
  } else if (name_ == "AUTH" && (arguments.size() == 1 || arguments.size() == 2)) {
    if (LogIn(arguments.back(), link)) out += kRespOk;  // The user name is ignored.
  } else if (name_ != "CLIENT" || !AnswerClient(arguments, out)) {
    // PING needs a token, because its NOAUTH is what makes Redisson send one to Sentinel.
    logged_in_ || (name_ == "PING" && subscribed()) ? AnswerConnectionCommand(arguments, link)
                                                    : AppendRespError(out, kRespNoAuth);
  }
}

// Clients lose their place in the replies if MULTI itself fails, but all of them expect that a
// command inside may be refused, and that EXEC then aborts.
void RespSession::AnswerInTransaction(std::string& out) {
  in_multi_ = name_ != "EXEC" && name_ != "DISCARD";
  if (name_ == "DISCARD") {
    out += kRespOk;
  } else {
    AppendRespError(out,
                    fmt::format("{} {}", in_multi_ ? "ERR" : "EXECABORT", kRespNoTransactions));
  }
}

void RespSession::AnswerSubscriber(RespWords arguments, std::string& out) const {
  if (name_ != "PING" || arguments.size() > 1)
    return AppendRespError(out, "ERR a subscriber may only subscribe, unsubscribe, PING or QUIT");
  out += "*2\r\n$4\r\npong\r\n";
  AppendRespText(out, arguments.empty() ? "" : arguments.front());
}

// Returns whether the subcommand of CLIENT is known.
bool RespSession::AnswerClient(RespWords arguments, std::string& out) {
  const std::string first = arguments.empty() ? "" : RespName(arguments.front());
  if (first == "SETNAME" && arguments.size() == 2) {
    client_name_ = Abridged(arguments.back(), kMaxNameBytes);
    out += kRespOk;
  } else if (first == "GETNAME") {
    client_name_.empty() ? AppendRespNil(out, version_, '$') : AppendRespText(out, client_name_);
  } else if (first == "SETINFO" || first == "NO-EVICT" || first == "NO-TOUCH" || first == "CAPA") {
    out += kRespOk;
  } else {
    return false;
  }
  return true;
}

void RespSession::AnswerScript(RespWords arguments, std::string& out) {
  const std::string first = arguments.empty() ? "" : RespName(arguments.front());
  if (first == "LOAD" && arguments.size() == 2 && IsPublishedScript(arguments.back())) {
    AppendRespText(out, node_.scripts.Add(arguments.back()));
  } else if (first == "EXISTS" && arguments.size() > 1) {
    AppendRespNumber(out, '*', std::ssize(arguments) - 1);
    for (const std::string_view digest : arguments.subspan(1))
      AppendRespNumber(out, ':', node_.scripts.Has(digest) ? 1 : 0);
  } else {
    AppendRespError(out, fmt::format("ERR {}", kRespNoScripts));
  }
}

void RespSession::AnswerConnectionCommand(RespWords arguments, Link& link) {
  std::string& out = link.output();
  if (name_ == "PING" && arguments.empty()) {
    out += "+PONG\r\n";
  } else if ((name_ == "PING" || name_ == "ECHO") && arguments.size() == 1) {
    AppendRespText(out, arguments.front());
  } else if (name_ == "SELECT" && arguments.size() == 1) {
    arguments.front() == "0"
        ? void(out += kRespOk)
        : AppendRespError(out, "ERR DB index is out of range: a ledger has only 0");
  } else if (name_ == "INFO") {
    AppendRespText(out, std::string(kRespInfo) + ReplicationInfo(Topology(link)));
  } else if (name_ == "ROLE") {
    AppendRole(Topology(link), out);
  } else if ((name_ == "READONLY" || name_ == "READWRITE") && arguments.empty()) {
    link.AllowStandby(name_ == "READONLY");
    out += kRespOk;
  } else if (name_ == "COMMAND") {
    AppendRespNumber(out, '*', 0);
  } else if (name_ == "SCRIPT") {
    AnswerScript(arguments, out);
  } else if (name_ == "MULTI" || name_ == "DISCARD" || name_ == "UNWATCH") {
    in_multi_ = name_ == "MULTI";
    out += kRespOk;
  } else {
    AppendRespError(out, name_ == "EXEC" ? "ERR EXEC without MULTI" : RespComplaint(name_));
  }
}

// HELLO [version [AUTH user token] [SETNAME name]]
void RespSession::Hello(RespWords arguments, Link& link) {
  std::string& out = link.output();
  if (!arguments.empty() && arguments.front() != "2" && arguments.front() != "3") {
    return AppendRespError(out, "NOPROTO unsupported protocol version");
  }
  for (RespWords rest = arguments.subspan(arguments.empty() ? 0 : 1); !rest.empty();) {
    const std::string option = RespName(rest.front());
    const size_t size = option == "AUTH" ? 3 : option == "SETNAME" ? 2 : SIZE_MAX;
    if (rest.size() < size) return AppendRespError(out, "ERR syntax error in HELLO");
    if (option == "AUTH" && !LogIn(rest[2], link)) return;
    if (option == "SETNAME") client_name_ = Abridged(rest[1], kMaxNameBytes);
    rest = rest.subspan(size);
  }
  if (!arguments.empty()) version_ = arguments.front() == "3" ? RespVersion::k3 : RespVersion::k2;

  constexpr int64_t kPairs = 7;
  AppendRespMap(out, version_, kPairs);
  for (const char* text : {"server", "hotledger", "version", "7.0.0", "proto"})
    AppendRespText(out, text);
  AppendRespNumber(out, ':', static_cast<int64_t>(version_));
  AppendRespText(out, "id");
  AppendRespNumber(out, ':', 1);
  const char* role = Topology(link).leading ? "master" : "replica";
  for (const char* text : {"mode", "standalone", "role", role, "modules"})
    AppendRespText(out, text);
  AppendRespNumber(out, '*', 0);
}

// A wrong token closes the connection, so that each guess costs a new connection.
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
      // The reply to `open` lists no account, and a new account's balance is 0.
      AppendRespNumber(out, ':', reply_.accounts.empty() ? 0 : reply_.accounts.front().balance);
    } else {
      AppendRespNil(out, version_, '$');
    }
    out += reply_.replayed ? ":1\r\n" : ":0\r\n";
  }
  waiting_ = waiting_ && !unanswered_.empty();
}

void RespSession::Announce(Link& link) {
  sentinel_.Announce(Topology(link), version_, link.output());
}

void RespSession::SayGoodbye(Status status, std::string_view message, Link& link) {
  // An error that answers no request confuses clients, which reconnect after a plain close.
  if (status != Status::kInvalid && status != Status::kOverloaded) return;
  AppendRespError(link.output(), fmt::format("ERR {}", message));
}

}  // namespace hotledger
