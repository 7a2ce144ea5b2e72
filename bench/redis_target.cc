// The baseline: Redis with a Lua script that deducts once for each key.

#include <fmt/core.h>
#include <hiredis/hiredis.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <thread>
#include <utility>

#include "bench/child_process.h"
#include "bench/drivers.h"
#include "bench/target.h"
#include "engine/check.h"

namespace hotledger {
namespace {

// KEYS are the account and the command's key; ARGV is the amount. It answers the balance left, or
// -1 for too little, and whether that is a replay. It does less than hotledger: it keeps no
// history, and doesn't check that a repeated key came with the same command.
constexpr std::string_view kDeductScript = R"lua(
local first = redis.call('GET', KEYS[2])
if first then return {tonumber(first), 1} end
local left = -1
if tonumber(redis.call('GET', KEYS[1]) or 0) >= tonumber(ARGV[1]) then
  left = redis.call('DECRBY', KEYS[1], ARGV[1])
end
redis.call('SET', KEYS[2], left)
return {left, 0}
)lua";

template <auto Free>
struct Freed {
  template <class T>
  void operator()(T* object) const {
    Free(object);
  }
};
using RedisReply = std::unique_ptr<redisReply, Freed<freeReplyObject>>;

// Words as hiredis takes them.
struct Words {
  template <class Texts>
  explicit Words(const Texts& texts) : count(static_cast<int>(texts.size())) {
    for (const std::string_view text : texts) {
      starts.push_back(text.data());
      sizes.push_back(text.size());
    }
  }

  int count;
  absl::InlinedVector<const char*, 8> starts;
  absl::InlinedVector<size_t, 8> sizes;
};

class RedisDialect final : public Dialect {
 public:
  explicit RedisDialect(std::string script) : script_(std::move(script)) {}

  void AppendCommands(Lane& lane, std::string& out) override {
    lane.Fill([&](const Command& command) {
      const auto& deduct = std::get<Deduct>(command);
      const std::string amount = std::to_string(deduct.amount);
      Words words(std::array<std::string_view, 6>{"EVALSHA", script_, "2", deduct.account,
                                                  deduct.key, amount});
      char* bytes = nullptr;
      const auto size =
          redisFormatCommandArgv(&bytes, words.count, words.starts.data(), words.sizes.data());
      out.append(bytes, static_cast<size_t>(size));
      redisFreeCommand(bytes);
    });
  }

  absl::Status TakeReplies(std::string_view& input, Lane& lane) override {
    redisReaderFeed(reader_.get(), input.data(), input.size());
    input = {};
    void* next = nullptr;
    while (redisReaderGetReply(reader_.get(), &next) == REDIS_OK) {
      const RedisReply answer(static_cast<redisReply*>(next));
      if (answer == nullptr) return absl::OkStatus();
      if (answer->type != REDIS_REPLY_ARRAY || answer->elements != 2) break;
      reply_.status = answer->element[0]->integer < 0 ? Status::kInsufficientFunds : Status::kOk;
      reply_.replayed = answer->element[1]->integer != 0;
      lane.Take(reply_);
    }
    return absl::InternalError("Redis gave an error or a malformed reply");
  }

 private:
  std::string script_;
  std::unique_ptr<redisReader, Freed<redisReaderFree>> reader_{redisReaderCreate()};
  Reply reply_{.amounts = {1}};
};

// Redis takes port 0 to mean no port.
int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  INVARIANT(bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0);
  close(probe);
  return ntohs(address.sin_port);
}

class Redis final : public Target {
 public:
  // Without snapshots and log rewrites, which would only slow it.
  Redis(const std::string& folder, const std::string& fsync)
      : fsync_(fsync),
        server_({"redis-server", "--bind", "127.0.0.1", "--port", std::to_string(port_), "--dir",
                 folder, "--logfile", "redis.log", "--appendonly", "yes", "--appendfsync", fsync,
                 "--save", "", "--auto-aof-rewrite-percentage", "0"}) {}

  absl::Status Start() {
    for (int attempt = 0; attempt < 100 && (control_ == nullptr || control_->err != 0); ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      control_.reset(redisConnect("127.0.0.1", port_));
    }
    if (control_->err != 0)
      return absl::UnavailableError("redis-server did not start; is it installed?");
    ASSIGN_OR_RETURN(const RedisReply loaded, Call({"SCRIPT", "LOAD", std::string(kDeductScript)}));
    script_ = loaded->str;
    return absl::OkStatus();
  }

  std::string name() const override { return fsync_ == "always" ? "redis" : "redis-lossy"; }

  absl::Status Fund(int32_t count) override {
    for (int32_t next = 0; next < count;) {
      std::vector<std::string> words = {"MSET"};
      for (; next < count && words.size() < kWordsAtOnce; ++next) {
        words.emplace_back(name_.Of(next));
        words.push_back(std::to_string(next == kEmptyAccount ? 0 : kOpeningBalance));
      }
      RETURN_IF_ERROR(Call(words).status());
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Position>> Positions(int32_t count) override {
    std::vector<Position> positions;
    for (int32_t next = 0; next < count;) {
      std::vector<std::string> words = {"MGET"};
      while (next < count && words.size() < kWordsAtOnce) words.emplace_back(name_.Of(next++));
      ASSIGN_OR_RETURN(const RedisReply values, Call(words));
      for (const redisReply* value : std::span(values->element, values->elements)) {
        positions.push_back({.balance = value->str != nullptr ? std::stoll(value->str) : 0});
      }
    }
    return positions;
  }

  void Drive(Trial& trial) override {
    DriveSockets(trial, fmt::format("127.0.0.1:{}", port_),
                 [&] { return std::make_unique<RedisDialect>(script_); });
  }

  absl::Status CheckRecords(const Trial& trial) override {
    std::vector<std::string> words = {"EXISTS"};
    for (const Receipt& receipt : trial.receipts()) words.push_back(receipt.key);
    ASSIGN_OR_RETURN(const RedisReply found, Call(words));
    if (found->integer == std::ssize(trial.receipts())) return absl::OkStatus();
    return absl::DataLossError("Redis lacks a key that it answered");
  }

 private:
  static constexpr size_t kWordsAtOnce = 10'000;

  absl::StatusOr<RedisReply> Call(const std::vector<std::string>& texts) {
    Words words(texts);
    RedisReply reply(static_cast<redisReply*>(
        redisCommandArgv(control_.get(), words.count, words.starts.data(), words.sizes.data())));
    if (reply != nullptr && reply->type != REDIS_REPLY_ERROR) return reply;
    return absl::UnavailableError(
        fmt::format("Redis refused {}: {}", texts.front(),
                    reply != nullptr ? reply->str : &control_->errstr[0]));
  }

  std::string fsync_;
  int port_ = FreePort();
  ChildProcess server_;
  std::unique_ptr<redisContext, Freed<redisFree>> control_;
  std::string script_;
  AccountName name_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> RedisTarget(const std::string& folder,
                                                    const std::string& fsync) {
  std::filesystem::create_directories(folder);
  auto redis = std::make_unique<Redis>(folder, fsync);
  RETURN_IF_ERROR(redis->Start());
  return redis;
}

}  // namespace hotledger
