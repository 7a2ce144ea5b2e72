#include "tools/cli/examples.h"

#include <array>

namespace hotledger {
namespace {

// Each example belongs to the verb that it runs. A test runs those of the reads and writes in the
// order of `hotledger --help`, on one ledger, so each may rely on the earlier ones.
constexpr auto kExamples = std::to_array<std::string_view>({
    "hotledger serve --data wallets",
    "hotledger serve --data wallets --resp 127.0.0.1:6380 --http 127.0.0.1:8080",
    "hotledger apply commands.jsonl --data wallets",
    "hotledger status --server 127.0.0.1:7411 --token-file wallets/admin.token",
    "hotledger flow --rate 50000 --account shop 2000 --server 127.0.0.1:7411",
    "hotledger token add checkout --role spend --server 127.0.0.1:7411",
    "hotledger token add top-ups --role admin --ops credit --to user: --server 127.0.0.1:7411",
    "hotledger token add acme --role spend --tenant acme: --expires 90d --server 127.0.0.1:7411",
    "hotledger token list --server 127.0.0.1:7411",
    "hotledger token revoke checkout --server 127.0.0.1:7411",
    "hotledger token rotate checkout --overlap 1h --server 127.0.0.1:7411",
    "hotledger token show --server 127.0.0.1:7411 --token-file checkout.token",
    "hotledger changes --server 127.0.0.1:7411",
    "hotledger handover --server node1:7411,node2:7411",
    "hotledger dissolve --data wallets --etcd http://127.0.0.1:2379 --cluster wallets",
    "hotledger verify --data wallets",
    "hotledger verify --server 127.0.0.1:7411",
    "hotledger verify s3://ledgers/wallets --from-seq 1000000",
    "hotledger digest --server 127.0.0.1:7411",
    "hotledger digest wallets-backup --at-seq 1000",
    "hotledger rebuild --data wallets",
    "hotledger backup wallets-backup --server 127.0.0.1:7411",
    "hotledger restore wallets-backup --data restored",
    "hotledger restore s3://ledgers/wallets --until-time 2027-01-02T08:00:00Z --data restored",
    "hotledger claim s3://ledgers/wallets --data restored",
    "hotledger retain --key keep-1 --keys-ms 604800000 --history-ms 7776000000 --server "
    "127.0.0.1:7411",
    "hotledger adopt order-1041 --data wallets",
    "hotledger import balances.csv --scale 2 --dry-run --data wallets",
    "hotledger adopt-keys orders.csv --key-column order_no --key-prefix order: --data wallets",
    "hotledger export --at-time 2027-01-02 --data wallets",
    "hotledger export --statement alice --since 2027-01-01 --data wallets",
    "hotledger day-close 2027-01-02 --zone Asia/Shanghai --data wallets",
    "hotledger period-close 2027-01 --zone Asia/Shanghai --data wallets",
    "hotledger period-close 2027-01-04 --through 2027-01-10 --prefix shop --data wallets",
    "hotledger period-close --since 2027-01-02T08:00:00Z --until now --data wallets",
    "hotledger reconcile balances.csv --scale 2 --data wallets",
    "hotledger feed --after 100 --follow --server 127.0.0.1:7411",
    "hotledger feed --tag room=7 --follow --standby --server node1:7411,node2:7411",
    "hotledger webhook https://shop.example/hooks --low --position low.json --server "
    "127.0.0.1:7411",
    "hotledger mirror postgresql://ledger@localhost/reports --server 127.0.0.1:7411",
    "hotledger open alice --data wallets",
    "hotledger open shop --data wallets",
    "hotledger credit alice 1000 --key top-up-1 --data wallets",
    "hotledger credit alice 50 --ttl-ms 604800000 --priority 10 --key bonus-1 --data wallets",
    "hotledger deduct alice 80 --key order-17 --memo coffee --data wallets",
    "hotledger deduct alice 5 --key order-16 --tag room=7 --tag gift=rose --data wallets",
    "hotledger transfer --leg alice shop 95 --leg alice @outside 5 --key order-18 --data wallets",
    "hotledger transfer --leg shop alice 5 --expected-version shop 1 --key tip-1 --data wallets",
    "hotledger hold --leg alice shop 50 --ttl-ms 900000 --key ride-1 --data wallets",
    "hotledger hold --leg alice @outside 20 --ttl-ms 60000 --key ride-2 --data wallets",
    "hotledger hold --leg alice shop 30 --ttl-ms 60000 --key call-1 --data wallets",
    "hotledger capture call-1 --amounts 10 --keep-open --key call-1-part-1 --data wallets",
    "hotledger capture ride-1 --amounts 42 --key ride-1-fare --data wallets",
    "hotledger release ride-2 --key ride-2-release --data wallets",
    "hotledger refund order-17 --key refund-1 --data wallets",
    "hotledger refund ride-1-fare --amounts 10 --key refund-2 --data wallets",
    "hotledger refund top-up-1 --amounts 100 --force --key chargeback-1 --data wallets",
    "hotledger cancel order-19 --data wallets",
    "hotledger configure alice --overdraft 500 --key settings-1 --data wallets",
    "hotledger configure shop --frozen debits --key settings-2 --data wallets",
    "hotledger configure alice --window month --window-amount 900 --key settings-3 --data wallets",
    "hotledger adjust call-1 --amounts 40 --ttl-ms 60000 --key call-1-more --data wallets",
    "hotledger define-asset usd 2 --data wallets",
    R"(hotledger atomic --key join-bo '{"op":"open","account":"bo"}' )"
    R"('{"op":"credit","account":"bo","amount":100}' --data wallets)",
    "hotledger atomic steps.jsonl --key join-cy --server 127.0.0.1:7411",
    "hotledger balance alice --data wallets",
    "hotledger balance alice --at-seq 3 --data wallets",
    "hotledger lookup order-17 --data wallets",
    "hotledger statement alice --since 2027-01-01 --until now --data wallets",
    "hotledger statement alice --refusals --data wallets",
    "hotledger sums shop --since 2027-01-01 --until now --data wallets",
    "hotledger sums shop --by counterparty --limit 10 --data wallets",
    "hotledger sums alice --by tag:room --data wallets",
    "hotledger sums shop --by day --zone Asia/Shanghai --data wallets",
    "hotledger holds alice --data wallets",
    "hotledger accounts --prefix a --limit 20 --data wallets",
    "hotledger totals --data wallets",
    "hotledger totals --limit 20 --after eur --data wallets",
    "hotledger totals --prefix a --at-time now --data wallets",
    "hotledger asset usd --data wallets",
    "hotledger advance-clock 60000 --server 127.0.0.1:7411",
    "hotledger set-clock now --server 127.0.0.1:7411",
    "hotledger set-clock 2027-01-02T08:00:00Z --rewind --server 127.0.0.1:7411",
    "hotledger completion bash > ~/.local/share/bash-completion/completions/hotledger",
    "hotledger man | man -l -",
});

}  // namespace

std::string ExamplesOf(std::string_view path) {
  const std::string start = std::string(path) + ' ';
  std::string text;
  for (const std::string_view example : kExamples) {
    if (example.starts_with(start)) text.append("\n  ").append(example);
  }
  return text.empty() ? "" : "Examples:" + text;
}

}  // namespace hotledger
