// The functions of hotledger.h, other than hotledger_open. They translate to and from JSON on the
// caller's thread, which leaves the client's own thread only the socket.

#include <hotledger.h>

#include <utility>

#include "absl/strings/ascii.h"
#include "clients/c/handle.h"
#include "clients/c/option_reader.h"
#include "engine/base/check.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"

namespace hotledger {
namespace {

struct Request {
  explicit Request(std::string_view json) {
    // A reader keeps its largest buffers, so threads keep only those of small requests.
    thread_local JsonReader small;
    const bool read_as_array =
        json.size() <= 4096 ? small.ReadInto(json, batch) : JsonReader().ReadInto(json, batch);
    const size_t start = json.find_first_not_of(" \t\r\n");
    const bool array = start != std::string_view::npos && json[start] == '[';
    shape = read_as_array ? Shape::kArray : array ? Shape::kRefusedArray : Shape::kSingle;
  }

  Batch batch;
  Shape shape;
};

// Appends the replies as JSON. Returns their result, without its `id` and `reply`.
hotledger_result AppendReplies(std::string& out, const Replies& replies, Shape shape) {
  hotledger_result result{};
  if (shape == Shape::kRefusedArray) result.outcome = HOTLEDGER_NOT_RUN;
  const size_t start = out.size();
  if (shape != Shape::kSingle) out += '[';
  int place = 0;
  bool any_recorded = false;
  for (const Reply& reply : replies) {
    if (place > 0) out += ',';
    AppendJson(out, reply);
    const hotledger_outcome outcome = IsFinal(reply.status)      ? HOTLEDGER_ANSWERED
                                      : DidNothing(reply.status) ? HOTLEDGER_NOT_RUN
                                                                 : HOTLEDGER_UNKNOWN;
    if (outcome > result.outcome) {
      result.outcome = outcome;
      result.cause = place;
    }
    any_recorded = any_recorded || (reply.seq != 0 && !reply.replayed);
    ++place;
  }
  // "Not run" must be true of the whole request, or its caller might charge again under new keys.
  if (result.outcome == HOTLEDGER_NOT_RUN && any_recorded) result.outcome = HOTLEDGER_UNKNOWN;
  if (shape != Shape::kSingle) out += ']';
  result.size = out.size() - start;
  return result;
}

absl::StatusOr<std::unique_ptr<Ledger>> ConnectWith(OptionReader& given, Handle& handle) {
  ClientOptions options;
  const std::string addresses = given.String("addresses").value_or("");
  // A token is often read from its file, with the end of its line.
  options.token = given.String("token").value_or("");
  absl::StripAsciiWhitespace(&options.token);
  options.tls = given.Flag("tls").value_or(options.tls);
  const std::optional<std::string> authorities = given.String("tls_ca_file");
  options.tls_ca_file = authorities.value_or("");
  if (authorities) options.tls = true;  // An empty name must not turn encryption off.
  options.standby = given.Flag("standby").value_or(options.standby);
  if (const auto ms = given.Number("timeout_ms")) options.timeout = std::chrono::milliseconds(*ms);
  const bool lazy = given.Flag("lazy").value_or(false);
  RETURN_IF_ERROR(given.Finish());
  return ConnectShared(addresses, options, &handle, lazy);
}

}  // namespace

hotledger_ledger* NewLedger(
    const char* options,
    absl::FunctionRef<absl::StatusOr<std::unique_ptr<Ledger>>(OptionReader&, Handle&)> make) {
  auto* const ledger = new hotledger_ledger;
  OptionReader given(options);
  ledger->handle.Start([&] { return make(given, ledger->handle); });
  if (const std::optional<Reply>& error = ledger->handle.error()) AppendJson(ledger->error, *error);
  return ledger;
}

}  // namespace hotledger

struct hotledger_call {  // NOLINT(readability-identifier-naming)
  hotledger::Sleepers& sleepers;
  const hotledger::Shape shape;
  const std::shared_ptr<hotledger::BlockingCall> shared;
  hotledger_result result{0, nullptr, 0, HOTLEDGER_PENDING, 0};
  std::string reply{};
};

hotledger_ledger* hotledger_connect(const char* options) {
  return hotledger::NewLedger(options, hotledger::ConnectWith);
}

const char* hotledger_error(const hotledger_ledger* ledger) {
  return ledger->error.empty() ? nullptr : ledger->error.c_str();
}

void hotledger_close(hotledger_ledger* ledger, bool wait) { ledger->handle.Close(wait); }

void hotledger_free(hotledger_ledger* ledger) {
  if (ledger == nullptr || ledger->handle.inherited()) return;
  ledger->handle.Close(/*wait=*/false);
  delete ledger;
}

hotledger_call* hotledger_run(hotledger_ledger* ledger, const char* request, size_t size,
                              int wait_ms) {
  hotledger::Request read({request, size});
  return new hotledger_call{ledger->handle.sleepers(), read.shape,
                            ledger->handle.Run(std::move(read.batch), wait_ms)};
}

void hotledger_wait(hotledger_call* call, int wait_ms) {
  if (wait_ms != 0)
    call->sleepers.Await(call->shared->answered, hotledger::Sleepers::DeadlineIn(wait_ms));
}

const hotledger_result* hotledger_reply(hotledger_call* call) {
  if (call->result.outcome == HOTLEDGER_PENDING && call->shared->answered.is_set()) {
    call->reply.reserve(256);
    call->result = hotledger::AppendReplies(call->reply, call->shared->replies, call->shape);
    call->result.reply = call->reply.c_str();
  }
  return &call->result;
}

void hotledger_end(hotledger_call* call) { delete call; }

bool hotledger_submit(hotledger_ledger* ledger, uint64_t id, const char* request, size_t size) {
  hotledger::Request read({request, size});
  return ledger->handle.Submit(id, read.shape, std::move(read.batch));
}

int hotledger_fd(const hotledger_ledger* ledger) { return ledger->handle.completions().fd(); }

int hotledger_take(hotledger_ledger* ledger, const hotledger_result** results) {
  if (ledger->handle.inherited()) return -1;
  const bool open = ledger->handle.completions().Take(ledger->taken);
  std::string& replies = ledger->replies;
  replies.clear();
  if (replies.capacity() > size_t{1} << 20) replies.shrink_to_fit();
  ledger->results.clear();
  for (const auto& [id, shape, answers] : ledger->taken) {
    ledger->results.emplace_back(hotledger::AppendReplies(replies, answers, shape)).id = id;
    replies += '\0';
  }
  ledger->taken.clear();
  // Only now, because the text moved as it grew.
  const char* next = replies.data();
  for (hotledger_result& one : ledger->results) {
    one.reply = std::exchange(next, next + one.size + 1);
  }
  *results = ledger->results.data();
  return open || !replies.empty() ? static_cast<int>(ledger->results.size()) : -1;
}
