#include <fmt/core.h>

#include <algorithm>
#include <random>
#include <utility>

#include "bench/drivers.h"
#include "bench/target.h"
#include "engine/check.h"
#include "engine/format/codec.h"
#include "engine/format/reply_codec.h"
#include "net/protocol.h"

namespace hotledger {
namespace {

class BinaryDialect final : public Dialect {
 public:
  explicit BinaryDialect(std::string token) : token_(std::move(token)) {}

  std::string Greeting() override {
    std::string hello;
    AppendFrame(hello, FrameType::kHello, Encode(Hello{.token = token_}));
    return hello;
  }

  absl::StatusOr<bool> TakeWelcome(std::string_view& input) override {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, Take(input, FrameType::kWelcome));
    return frame.has_value();
  }

  void AppendCommands(Lane& lane, std::string& out) override {
    Batch batch;
    const auto flush = [&] {
      if (!batch.empty()) AppendFrame(out, FrameType::kCommands, std::exchange(batch, {}).bytes());
    };
    lane.Fill([&](const Command& command) {
      batch.Add(command);
      if (batch.bytes().size() >= kMaxCommandsBytes / 2) flush();
    });
    flush();
  }

  absl::Status TakeReplies(std::string_view& input, Lane& lane) override {
    while (true) {
      ASSIGN_OR_RETURN(const std::optional<Frame> frame, Take(input, FrameType::kReplies));
      if (!frame) return absl::OkStatus();
      for (Reader records(frame->payload); !records.empty(); lane.Take(reply_)) {
        if (!DecodeReply(records.Record(), reply_))
          return absl::InternalError("a reply is malformed");
      }
    }
  }

 private:
  static absl::StatusOr<std::optional<Frame>> Take(std::string_view& input, FrameType wanted) {
    ASSIGN_OR_RETURN(const std::optional<Frame> frame, TakeFrame(input, kMaxRepliesBytes));
    if (!frame || frame->type == wanted) return frame;
    Goodbye goodbye;
    Decode(frame->payload, goodbye);
    return absl::UnavailableError(fmt::format("the server hung up: {}", goodbye.message));
  }

  std::string token_;
  Reply reply_;
};

class HotledgerTarget final : public Target {
 public:
  // Traffic goes straight to `address`, unless that is empty.
  HotledgerTarget(std::string name, std::unique_ptr<Ledger> ledger, std::string address,
                  std::string token)
      : name_(std::move(name)),
        ledger_(std::move(ledger)),
        address_(std::move(address)),
        token_(std::move(token)) {}

  std::string name() const override { return name_; }
  Ledger* ledger() override { return ledger_.get(); }

  absl::Status Fund(int32_t count) override {
    const uint64_t run = std::mt19937_64(std::random_device()())();
    return ForAccounts(
        count,
        [&](int32_t account, std::string_view name, Batch& batch) {
          batch.Add(Open{.account = name, .asset = kBenchAsset});
          if (account == kEmptyAccount) return;
          batch.Add(Credit{.key = fmt::format("fund-{:x}-{}", run, account),
                           .account = name,
                           .amount = kOpeningBalance});
        },
        [](const Reply& /*ok*/) {});
  }

  absl::StatusOr<std::vector<Position>> Positions(int32_t count) override {
    std::vector<Position> positions;
    RETURN_IF_ERROR(ForAccounts(
        count,
        [](int32_t, std::string_view name, Batch& batch) { batch.Add(Balance{.account = name}); },
        [&](const Reply& reply) {
          positions.push_back(
              {reply.accounts.at(0).balance, reply.accounts.at(0).held.value_or(0)});
        }));
    return positions;
  }

  void Drive(Trial& trial) override {
    total_before_ = Total();
    if (address_.empty()) return DriveLedger(trial, *ledger_);
    DriveSockets(trial, address_, [&] { return std::make_unique<BinaryDialect>(token_); });
  }

  absl::Status CheckRecords(const Trial& trial) override {
    absl::int128 total = total_before_;
    for (const Position& change : trial.changes()) total += change.balance;
    if (total != Total()) return absl::DataLossError("the totals differ from what the replies say");

    Batch batch;
    for (const Receipt& receipt : trial.receipts()) batch.Add(Lookup{receipt.key});
    auto receipt = trial.receipts().begin();
    for (const Reply& found : ledger_->Run(std::move(batch))) {
      if (!found.reply || found.reply->status != receipt->status ||
          found.reply->seq != receipt->seq) {
        return absl::DataLossError(
            fmt::format("key {} is not on record as it was answered", receipt->key));
      }
      ++receipt;
    }
    return absl::OkStatus();
  }

 private:
  absl::int128 Total() {
    const Reply totals = ledger_->Run(Totals{});
    const auto found =
        std::find_if(totals.assets.begin(), totals.assets.end(),
                     [](const AssetTotals& one) { return one.asset == kBenchAsset; });
    return found == totals.assets.end() ? 0 : found->balance;
  }

  template <class Ask, class Use>
  absl::Status ForAccounts(int32_t count, Ask ask, Use use) {
    AccountName name;
    for (int32_t next = 0; next < count;) {
      Batch batch;
      for (; next < count && batch.size() < 32'768; ++next) ask(next, name.Of(next), batch);
      for (const Reply& reply : ledger_->Run(std::move(batch))) {
        if (!reply.ok())
          return absl::UnavailableError("can't use the bench accounts: " + reply.message);
        use(reply);
      }
    }
    return absl::OkStatus();
  }

  std::string name_;
  std::unique_ptr<Ledger> ledger_;
  std::string address_;
  std::string token_;
  absl::int128 total_before_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> LedgerTarget(const Where& where, bool through_client) {
  ASSIGN_OR_RETURN(std::unique_ptr<Ledger> ledger, Reach(where, /*create=*/true));
  ASSIGN_OR_RETURN(std::string token, FindToken(where.token_file));
  const char* name = where.server.empty() ? "embedded" : through_client ? "client" : "hotledger";
  return std::make_unique<HotledgerTarget>(
      name, std::move(ledger), through_client ? "" : where.server.substr(0, where.server.find(',')),
      std::move(token));
}

}  // namespace hotledger
