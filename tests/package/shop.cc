// The example of docs/library.md.

#include <hotledger/client.h>
#include <hotledger/hotledger.h>

#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  auto opened = hotledger::OpenLedger(argv[1]);
  if (!opened.ok()) {
    std::cerr << opened.status() << '\n';
    return 1;
  }
  hotledger::Ledger& ledger = **opened;
  ledger.Run(hotledger::Open{.account = "alice"});
  ledger.Run(hotledger::Credit{.key = "top-up-1", .account = "alice", .amount = 100});

  hotledger::Batch batch;
  batch.Add(hotledger::Deduct{.key = "order-17", .account = "alice", .amount = 80});
  batch.Add(hotledger::Deduct{.key = "order-18", .account = "alice", .amount = 80});
  ledger.Submit(std::move(batch), [](const hotledger::Replies& replies) {
    for (const hotledger::Reply& reply : replies) std::cout << StatusName(reply.status) << '\n';
  });
  return hotledger::Connect("no port", {}).ok() ? 1 : 0;
}
