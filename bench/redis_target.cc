// The baseline: Redis with a Lua script that deducts once for each key.

#include <fmt/core.h>
#include <hiredis/hiredis.h>

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include "bench/child_process.h"
#include "bench/drivers.h"
#include "bench/redis_reply.h"
#include "bench/target.h"
#include "engine/base/check.h"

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

class Redis final : public Target {
 public:
  Redis(const std::string& folder, const std::string& fsync, bool replicated) : fsync_(fsync) {
    for (int copy = 0; copy < (replicated ? 3 : 1); ++copy) {
      const std::string own = fmt::format("{}/{}", folder, copy);
      std::filesystem::create_directories(own);
      // Without snapshots and log rewrites, which would only slow it.
      std::vector<std::string> words = {"redis-server",
                                        "--bind",
                                        "127.0.0.1",
                                        "--port",
                                        std::to_string(copy == 0 ? port_ : FreePort()),
                                        "--dir",
                                        own,
                                        "--logfile",
                                        "redis.log",
                                        "--appendonly",
                                        "yes",
                                        "--appendfsync",
                                        fsync,
                                        "--save",
                                        "",
                                        "--auto-aof-rewrite-percentage",
                                        "0",
                                        "--repl-diskless-sync-delay",
                                        "0"};
      if (copy != 0) words.insert(words.end(), {"--replicaof", "127.0.0.1", std::to_string(port_)});
      servers_.emplace_back(words);
    }
  }

  absl::Status Start() {
    for (int attempt = 0; attempt < 100 && (control_ == nullptr || control_->err != 0); ++attempt) {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      control_.reset(redisConnect("127.0.0.1", port_));
    }
    if (control_->err != 0)
      return absl::UnavailableError("redis-server did not start; is it installed?");
    ASSIGN_OR_RETURN(const RedisReply loaded, Call({"SCRIPT", "LOAD", std::string(kDeductScript)}));
    script_ = loaded->str;
    if (!replicated()) return absl::OkStatus();
    RETURN_IF_ERROR(Call({"SET", "started", "1"}).status());
    const absl::StatusOr<RedisReply> synced = Call({"WAITAOF", "1", "2", "20000"});
    if (!synced.ok())
      return absl::UnavailableError(fmt::format("--replicated needs Redis 7.2 or later: {}",
                                                std::string(synced.status().message())));
    return (*synced)->element[1]->integer == 2
               ? absl::OkStatus()
               : absl::UnavailableError("Redis's replicas did not start");
  }

  std::string name() const override { return fsync_ == "always" ? "redis" : "redis-lossy"; }

  bool Runs(Mix mix) const override {
    return mix == Mix::kHot || mix == Mix::kSpread || mix == Mix::kSoldOut;
  }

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

  absl::StatusOr<std::vector<Standing>> Standings(int32_t count) override {
    std::vector<Standing> standings;
    for (int32_t next = 0; next < count;) {
      std::vector<std::string> words = {"MGET"};
      while (next < count && words.size() < kWordsAtOnce) words.emplace_back(name_.Of(next++));
      ASSIGN_OR_RETURN(const RedisReply values, Call(words));
      for (const redisReply* value : std::span(values->element, values->elements)) {
        standings.push_back({.balance = value->str != nullptr ? std::stoll(value->str) : 0});
      }
    }
    return standings;
  }

  void Drive(Trial& trial) override {
    // A replica reports a sync only when it is asked, or once a second, and it may be asked before
    // it has synced. Asking again spares the last batch of a run that second.
    std::jthread asker;
    if (replicated()) {
      asker = std::jthread([this](const std::stop_token& stop) {
        for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
          Call({"INCR", "asked"}).IgnoreError();
          Call({"WAIT", "2", "1"}).IgnoreError();
        }
      });
    }
    DriveSockets(trial, fmt::format("127.0.0.1:{}", port_), nullptr,
                 [&] { return NewRedisDialect(script_, replicated()); });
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

  bool replicated() const { return servers_.size() > 1; }

  absl::StatusOr<RedisReply> Call(const std::vector<std::string>& texts) {
    std::vector<const char*> starts;
    std::vector<size_t> sizes;
    for (const std::string& text : texts) {
      starts.push_back(text.data());
      sizes.push_back(text.size());
    }
    RedisReply reply(static_cast<redisReply*>(redisCommandArgv(
        control_.get(), static_cast<int>(texts.size()), starts.data(), sizes.data())));
    if (reply != nullptr && reply->type != REDIS_REPLY_ERROR) return reply;
    return absl::UnavailableError(
        fmt::format("Redis refused {}: {}", texts.front(),
                    reply != nullptr ? reply->str : &control_->errstr[0]));
  }

  std::string fsync_;
  int port_ = FreePort();
  std::deque<ChildProcess> servers_;
  std::unique_ptr<redisContext, Freed<redisFree>> control_;
  std::string script_;
  AccountName name_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> RedisTarget(const std::string& folder,
                                                    const std::string& fsync, bool replicated) {
  auto redis = std::make_unique<Redis>(folder, fsync, replicated);
  RETURN_IF_ERROR(redis->Start());
  return redis;
}

}  // namespace hotledger
