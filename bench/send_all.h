#ifndef BENCH_SEND_ALL_H_
#define BENCH_SEND_ALL_H_

#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "hotledger/hotledger.h"

namespace hotledger {

// Sends what `add` adds for each number below `count`, in large batches, and gives each reply to
// `use`. It fails at the first refusal.
inline absl::Status SendAll(
    Ledger& ledger, int64_t count, absl::FunctionRef<void(int64_t, Batch&)> add,
    absl::FunctionRef<void(const Reply&)> use = [](const Reply& /*ok*/) {}) {
  for (int64_t next = 0; next < count;) {
    Batch batch;
    while (next < count && batch.size() < 32'768 && batch.bytes().size() < (size_t{2} << 20))
      add(next++, batch);
    for (const Reply& reply : ledger.Run(std::move(batch))) {
      if (!reply.ok())
        return absl::UnavailableError("a command of the benchmark failed: " + reply.message);
      use(reply);
    }
  }
  return absl::OkStatus();
}

}  // namespace hotledger

#endif  // BENCH_SEND_ALL_H_
