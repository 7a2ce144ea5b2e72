#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "bench/dialects.h"
#include "bench/redis_reply.h"
#include "engine/base/check.h"
#include "engine/json/json_writer.h"
#include "net/server/resp/resp.h"

namespace hotledger {
namespace {

void AppendRequest(std::string& out, std::initializer_list<std::string_view> words) {
  AppendRespNumber(out, '*', std::ssize(words));
  for (const std::string_view word : words) AppendRespText(out, word);
}

// Reads replies with hiredis, as a real client would.
class HiredisDialect : public Dialect {
 public:
  absl::Status TakeReplies(std::string_view& input, Lane& lane) final {
    redisReaderFeed(reader_.get(), input.data(), input.size());
    input = {};
    for (void* next = nullptr; redisReaderGetReply(reader_.get(), &next) == REDIS_OK;) {
      const RedisReply answer(static_cast<redisReply*>(next));
      if (answer == nullptr) return absl::OkStatus();
      if (answer->type == REDIS_REPLY_ERROR) return absl::UnavailableError(answer->str);
      RETURN_IF_ERROR(Take(*answer, std::span(answer->element, answer->elements), lane));
    }
    return Malformed();
  }

 protected:
  static absl::Status Malformed() { return absl::InternalError("a RESP reply is malformed"); }

  // Neither short form gives a seq or an amount.
  void TakeShort(Status status, bool replayed, Lane& lane) {
    reply_.status = status;
    reply_.replayed = replayed;
    lane.Take(reply_);
  }

 private:
  virtual absl::Status Take(const redisReply& answer, std::span<redisReply*> items, Lane& lane) = 0;

  std::unique_ptr<redisReader, Freed<redisReaderFree>> reader_{redisReaderCreate()};
  Reply reply_{.amounts = {1}};
};

class RedisDialect final : public HiredisDialect {
 public:
  RedisDialect(std::string script, bool replicated)
      : script_(std::move(script)), replicated_(replicated) {}

  void AppendCommands(Lane& lane, std::string& out) override {
    size_t count = 0;
    lane.Fill([&](const Command& command) {
      ++count;
      const auto& deduct = std::get<Deduct>(command);
      AppendRequest(out, {"EVALSHA", script_, "2", deduct.account, deduct.key,
                          std::to_string(deduct.amount)});
    });
    if (!replicated_ || count == 0) return;
    AppendRequest(out, {"WAITAOF", "1", "1", "0"});
    batches_.push_back(count);
  }

 private:
  absl::Status Take(const redisReply& /*answer*/, std::span<redisReply*> items,
                    Lane& lane) override {
    if (items.size() != 2) return Malformed();
    if (!replicated_ || outcomes_.size() < batches_.front()) {
      outcomes_.emplace_back(items[0]->integer < 0 ? Status::kInsufficientFunds : Status::kOk,
                             items[1]->integer != 0);
      if (replicated_) return absl::OkStatus();
    } else {
      batches_.pop_front();
    }
    for (const auto& [status, replayed] : outcomes_) TakeShort(status, replayed, lane);
    outcomes_.clear();
    return absl::OkStatus();
  }

  std::string script_;
  bool replicated_;
  std::deque<size_t> batches_;  // The sizes of those whose WAITAOF is unanswered.
  std::vector<std::pair<Status, bool>> outcomes_;  // They count once that is answered.
};

class RespDialect final : public HiredisDialect {
 public:
  explicit RespDialect(std::string token) : token_(std::move(token)) {}

  std::string Greeting() override {
    std::string auth;
    AppendRequest(auth, {"AUTH", token_});
    return auth;
  }

  absl::StatusOr<bool> TakeWelcome(std::string_view& input) override {
    if (!input.ends_with('\n')) return false;
    if (std::exchange(input, {}) == "+OK\r\n") return true;
    return absl::UnauthenticatedError("the RESP interface refused the token");
  }

  void AppendCommands(Lane& lane, std::string& out) override {
    lane.Fill([&](const Command& command) {
      if (const auto* deduct = std::get_if<Deduct>(&command)) {
        return AppendRequest(
            out, {"DEDUCT", deduct->account, std::to_string(deduct->amount), deduct->key});
      }
      if (const auto* balance = std::get_if<Balance>(&command)) {
        return AppendRequest(out, {"BALANCE", balance->account});
      }
      json_.clear();
      AppendJson(json_, command);
      AppendRequest(out, {"LEDGER", json_});
    });
  }

 private:
  absl::Status Take(const redisReply& answer, std::span<redisReply*> items, Lane& lane) override {
    if (answer.type == REDIS_REPLY_STRING) return TakeJsonReplies({answer.str, answer.len}, lane);
    if (items.size() != 3) return Malformed();
    ASSIGN_OR_RETURN(const Status status, StatusNamed({items[0]->str, items[0]->len}));
    TakeShort(status, items[2]->integer != 0, lane);
    return absl::OkStatus();
  }

  std::string token_;
  std::string json_;
};

}  // namespace

std::unique_ptr<Dialect> NewRespDialect(const std::string& token) {
  return std::make_unique<RespDialect>(token);
}

std::unique_ptr<Dialect> NewRedisDialect(const std::string& script, bool replicated) {
  return std::make_unique<RedisDialect>(script, replicated);
}

}  // namespace hotledger
