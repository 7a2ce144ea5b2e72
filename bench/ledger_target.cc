#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "bench/child_process.h"
#include "bench/drivers.h"
#include "bench/send_all.h"
#include "bench/target.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"

namespace hotledger {
namespace {

class HotledgerTarget final : public Target {
 public:
  using Send = std::function<void(Trial&, Ledger&)>;

  HotledgerTarget(std::string name, std::unique_ptr<Ledger> ledger, Send send)
      : name_(std::move(name)), ledger_(std::move(ledger)), send_(std::move(send)) {}

  std::string name() const override { return name_; }
  bool is_protocol() const override { return name_ != "embedded"; }
  Ledger* ledger() override { return ledger_.get(); }

  absl::Status Fund(int32_t count) override {
    const uint64_t run = RandomWord();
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

  absl::StatusOr<std::vector<Standing>> Standings(int32_t count) override {
    std::vector<Standing> standings;
    RETURN_IF_ERROR(ForAccounts(
        count,
        [](int32_t, std::string_view name, Batch& batch) { batch.Add(Balance{.account = name}); },
        [&](const Reply& reply) {
          standings.push_back(
              {reply.accounts.at(0).balance, reply.accounts.at(0).held.value_or(0)});
        }));
    return standings;
  }

  void Drive(Trial& trial) override {
    total_before_ = Total();
    send_(trial, *ledger_);
  }

  absl::Status CheckRecords(const Trial& trial) override {
    absl::int128 total = total_before_;
    for (const Standing& change : trial.changes()) total += change.balance;
    if (total != Total()) return absl::DataLossError("the totals differ from what the replies say");

    Batch batch;
    for (const Receipt& receipt : trial.receipts()) batch.Add(Lookup{receipt.key});
    auto receipt = trial.receipts().begin();
    for (const Reply& found : ledger_->Run(std::move(batch))) {
      if (!found.reply || found.reply->status != receipt->status ||
          (receipt->seq != 0 && found.reply->seq != receipt->seq)) {
        return absl::DataLossError(
            fmt::format("key {} is not on record as it was answered", receipt->key));
      }
      ++receipt;
    }
    return absl::OkStatus();
  }

 private:
  absl::int128 Total() {
    const Reply totals = ledger_->Run(AssetInfo{kBenchAsset});
    return totals.assets.empty() ? 0 : totals.assets.front().balance;
  }

  template <class MakeCommand, class Use>
  absl::Status ForAccounts(int32_t count, MakeCommand make_command, Use use) {
    AccountName name;
    return SendAll(
        *ledger_, count,
        [&](int64_t number, Batch& batch) {
          const auto account = static_cast<int32_t>(number);
          make_command(account, name.Of(account), batch);
        },
        use);
  }

  std::string name_;
  std::unique_ptr<Ledger> ledger_;
  Send send_;
  absl::int128 total_before_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Target>> LedgerTarget(const Location& location,
                                                     const std::string& protocol,
                                                     const std::string& address) {
  ASSIGN_OR_RETURN(std::unique_ptr<Ledger> ledger, OpenOrConnect(location, /*create=*/true));
  if (location.server.empty() || protocol == "client") {
    return std::make_unique<HotledgerTarget>(location.server.empty() ? "embedded" : protocol,
                                             std::move(ledger), DriveLedger);
  }
  if (protocol == "apply") {
    std::vector<std::string> words = {SiblingProgram(), "apply",        "--server",
                                      location.server,  "--token-file", location.token_file};
    if (location.tls) words.emplace_back("--tls");
    if (!location.tls_ca.empty()) words.insert(words.end(), {"--tls-ca", location.tls_ca});
    return std::make_unique<HotledgerTarget>(
        protocol, std::move(ledger),
        [words](Trial& trial, Ledger& /*aside*/) { DriveApply(trial, words); });
  }
  if (address.empty()) {
    return absl::InvalidArgumentError(
        fmt::format("with --server, --interface {0} needs --{0} HOST:PORT", protocol));
  }
  ASSIGN_OR_RETURN(const std::string token, FindToken(location.token_file));
  std::shared_ptr<Tls> tls;
  if (location.tls || !location.tls_ca.empty()) {
    ASSIGN_OR_RETURN(tls, ClientTls(location.tls_ca));
  }
  const auto speak = protocol == "resp"   ? NewRespDialect
                     : protocol == "http" ? NewHttpDialect
                                          : NewBinaryDialect;
  return std::make_unique<HotledgerTarget>(protocol == "binary" ? "hotledger" : protocol,
                                           std::move(ledger), [=](Trial& trial, Ledger& /*aside*/) {
                                             DriveSockets(trial, address, tls,
                                                          [&] { return speak(token); });
                                           });
}

}  // namespace hotledger
