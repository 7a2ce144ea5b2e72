#include "bench/stalls.h"

#include <fmt/core.h>
#include <algorithm>
#include <functional>
#include <random>
#include <thread>
#include <vector>

#include "bench/send_all.h"
#include "bench/target.h"
#include "engine/base/check.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

constexpr std::string_view kQuiet = "quiet";
constexpr int64_t kDayMs = 86'400'000;

double MillisecondsOf(BenchClock::duration time) {
  return std::chrono::duration<double, std::milli>(time).count();
}

class Stalls {
 public:
  explicit Stalls(const Plan& plan) : plan_(plan), size_(plan.history) {}

  absl::Status Run() {
    ASSIGN_OR_RETURN(admin_, NewClient());
    ASSIGN_OR_RETURN(quiet_, NewClient());
    RETURN_IF_ERROR(OpenAccounts("quiet", 1));
    for (const auto load :
         {&Stalls::Idle, &Stalls::OldKeys, &Stalls::PastTotals, &Stalls::ManyRefunds,
          &Stalls::ExpiringHolds, &Stalls::ExpiringGrants, &Stalls::ManyAssets}) {
      RETURN_IF_ERROR((this->*load)());
    }
    return Print(table_.Text());
  }

 private:
  absl::StatusOr<std::unique_ptr<Ledger>> NewClient() const {
    Location location = plan_.location;
    location.timeout_s = 600;
    return OpenOrConnect(location, /*create=*/false);
  }

  // The accounts are called `prefix`, `prefix`1, and so on.
  static std::string NameOf(std::string_view prefix, int64_t number) {
    return number == 0 ? std::string(prefix) : fmt::format("{}{}", prefix, number);
  }

  absl::Status OpenAccounts(std::string_view prefix, int64_t count) {
    return SendAll(*admin_, count, [&](int64_t number, Batch& batch) {
      const std::string name = NameOf(prefix, number);
      batch.Add(Open{name});
      batch.Add(Credit{"fund-" + name, name, kOpeningBalance});
    });
  }

  // Probes for as long as `load` runs.
  absl::Status Measure(const std::string& name, const std::function<absl::Status()>& load) {
    std::vector<BenchClock::duration> writes;
    std::vector<BenchClock::duration> reads;
    bool all_ok = true;
    const auto time = [&](const Command& command, std::vector<BenchClock::duration>& times) {
      const BenchClock::time_point start = BenchClock::now();
      all_ok = quiet_->Run(command).ok() && all_ok;
      times.push_back(BenchClock::now() - start);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    };
    const BenchClock::time_point start = BenchClock::now();
    std::jthread prober([&](const std::stop_token& stop) {
      while (!stop.stop_requested() || writes.empty()) {
        time(Deduct{fmt::format("quiet-{}", probes_++), kQuiet, 1}, writes);
        time(Statement{kQuiet, 1}, reads);
      }
    });
    RETURN_IF_ERROR(load());
    prober = {};
    if (!all_ok) return absl::UnavailableError("a command on the quiet account failed");
    std::vector<std::string> row = {
        name, fmt::format("{:.1f}", MillisecondsOf(BenchClock::now() - start) / 1000)};
    for (std::vector<BenchClock::duration>* times : {&writes, &reads}) {
      std::sort(times->begin(), times->end());
      row.push_back(fmt::format("{:.1f}", MillisecondsOf((*times)[times->size() * 99 / 100])));
      row.push_back(fmt::format("{:.1f}", MillisecondsOf(times->back())));
    }
    table_.AddRow(std::move(row));
    return absl::OkStatus();
  }

  // Each of `clients` sends batches of `depth` reads, for the plan's `peer_seconds`.
  absl::Status MeasureReaders(const std::string& name, size_t clients, int64_t depth,
                              const std::function<Command(uint64_t random)>& make) {
    std::vector<std::unique_ptr<Ledger>> ledgers(clients);
    for (std::unique_ptr<Ledger>& ledger : ledgers) {
      ASSIGN_OR_RETURN(ledger, NewClient());
    }
    return Measure(name, [&] {
      const auto end = BenchClock::now() + std::chrono::duration<double>(plan_.peer_seconds);
      std::vector<absl::Status> results(clients);
      std::vector<std::jthread> threads;
      threads.reserve(clients);
      for (size_t i = 0; i < clients; ++i) {
        threads.emplace_back([&, i] {
          std::mt19937_64 random(i);
          while (results[i].ok() && BenchClock::now() < end) {
            results[i] = SendAll(*ledgers[i], depth, [&](int64_t /*number*/, Batch& batch) {
              batch.Add(make(random()));
            });
          }
        });
      }
      threads.clear();
      absl::Status status;
      for (const absl::Status& result : results) status.Update(result);
      return status;
    });
  }

  absl::Status MeasureExpiry(const std::string& name) {
    return Measure(name, [&] {
      return SendAll(*admin_, 1,
                     [](int64_t /*number*/, Batch& batch) { batch.Add(AdvanceClock{kDayMs}); });
    });
  }

  absl::Status Idle() {
    return Measure("nothing", [&] {
      std::this_thread::sleep_for(std::chrono::duration<double>(plan_.peer_seconds));
      return absl::OkStatus();
    });
  }

  absl::Status OldKeys() {
    RETURN_IF_ERROR(OpenAccounts("busy", 1));
    RETURN_IF_ERROR(SendAll(*admin_, size_, [](int64_t number, Batch& batch) {
      batch.Add(Deduct{fmt::format("old-{}", number), "busy", 1});
    }));
    return MeasureReaders("4 clients look up old keys", 4, 2048, [&](uint64_t random) {
      return Lookup{fmt::format("old-{}", random % static_cast<uint64_t>(size_ / 2 + 1))};
    });
  }

  absl::Status PastTotals() {
    return MeasureReaders("16 clients read past totals", 16, 1, [&](uint64_t random) {
      return Totals{.at_seq = random % static_cast<uint64_t>(size_)};
    });
  }

  // The last refunds should take as long as the first.
  absl::Status ManyRefunds() {
    const int64_t count = size_ / 100;
    for (int round = 0; round < 3; ++round) {
      RETURN_IF_ERROR(
          Measure(fmt::format("{} refunds of one entry, after {}", count, round * count), [&] {
            return SendAll(*admin_, count, [&](int64_t number, Batch& batch) {
              batch.Add(Refund{fmt::format("refund-{}-{}", round, number), "fund-busy", {1}});
            });
          }));
    }
    return absl::OkStatus();
  }

  absl::Status ExpiringHolds() {
    constexpr auto kLegs = static_cast<int64_t>(kMaxLegs);
    RETURN_IF_ERROR(OpenAccounts("payer", kLegs));
    Hold hold{.ttl_ms = kDayMs};
    for (int64_t leg = 0; leg < kLegs; ++leg)
      hold.legs.push_back({NameOf("payer", leg), kOutside, 1});
    RETURN_IF_ERROR(SendAll(*admin_, size_ / 100, [&](int64_t number, Batch& batch) {
      hold.key = fmt::format("hold-{}", number);
      batch.Add(hold);
    }));
    return MeasureExpiry(fmt::format("{} holds of {} legs expire", size_ / 100, kLegs));
  }

  absl::Status ExpiringGrants() {
    const int64_t accounts = size_ / 10 + 1;
    RETURN_IF_ERROR(OpenAccounts("user", accounts));
    RETURN_IF_ERROR(SendAll(*admin_, size_ / 2, [&](int64_t number, Batch& batch) {
      batch.Add(Credit{.key = fmt::format("grant-{}", number),
                       .account = NameOf("user", number % accounts),
                       .amount = 5,
                       .ttl_ms = kDayMs});
    }));
    return MeasureExpiry(fmt::format("{} grants expire", size_ / 2));
  }

  absl::Status ManyAssets() {
    const int64_t assets = size_ / 10 + 1;
    RETURN_IF_ERROR(SendAll(*admin_, assets, [](int64_t number, Batch& batch) {
      batch.Add(Open{NameOf("stock", number), NameOf("item", number)});
    }));
    return MeasureReaders(
        fmt::format("4 clients page through the totals of {} assets", assets), 4, 1,
        [&](uint64_t random) {
          return Totals{.limit = 10'000,
                        .after = NameOf(
                            "item", static_cast<int64_t>(random % static_cast<uint64_t>(assets)))};
        });
  }

  const Plan& plan_;
  const int64_t size_;
  std::unique_ptr<Ledger> admin_;
  std::unique_ptr<Ledger> quiet_;
  int64_t probes_ = 0;
  TextTable table_{{"LOAD", ">SECONDS", ">WRITE P99 MS", ">WORST", ">READ P99 MS", ">WORST"}};
};

}  // namespace

absl::Status RunStalls(const Plan& plan) { return Stalls(plan).Run(); }

}  // namespace hotledger
