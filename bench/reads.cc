#include "bench/reads.h"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <random>
#include <vector>

#include "bench/send_all.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"
#include "engine/format/reply_codec.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

double SecondsSince(BenchClock::time_point start) {
  return std::chrono::duration<double>(BenchClock::now() - start).count();
}

class ReadTimer {
 public:
  ReadTimer(const Plan& plan, Ledger& ledger) : plan_(plan), ledger_(ledger) {}

  absl::Status Run(Workload workload) {
    for (const int32_t number : {kHotAccount, kFeeAccount}) {
      ASSIGN_OR_RETURN(const Reply found, Ask(Balance{AccountName().Of(number)}));
      if (found.accounts.at(0).version > busiest_.version) busiest_ = found.accounts.at(0);
    }
    RETURN_IF_ERROR(TimePeriods());
    for (const std::string_view by : {kByCounterparty, std::string_view("tag:room"), kByDay})
      RETURN_IF_ERROR(TimeGroups(by));
    if (workload.accounts() > kFirstCrowdAccount) {
      workload.op = kOp<Statement>;
      const int64_t pages = std::min<int64_t>(plan_.crowd, 100'000);
      workload.mix = Mix::kOneOp;
      RETURN_IF_ERROR(TimePages("by Zipf's law, the first", workload, pages / 40 + 1));
      RETURN_IF_ERROR(TimePages("by Zipf's law, the next", workload, pages));
      RETURN_IF_ERROR(TimePages("by Zipf's law, the next", workload, pages));
      workload.mix = Mix::kSpread;
      RETURN_IF_ERROR(TimePages("evenly", workload, pages / 4 + 1));
    }
    return Print(table_.Text());
  }

 private:
  absl::StatusOr<Reply> Ask(const Command& command) {
    Reply reply = ledger_.Run(command);
    if (!reply.ok()) return FailureOf(reply);
    return reply;
  }

  // The time of one of the account's entries, which is picked evenly by seq.
  absl::StatusOr<Time> AnyTime() {
    ASSIGN_OR_RETURN(const Reply end, Ask(Position{}));
    const Seq before = std::uniform_int_distribution<Seq>(1, end.seq)(random_);
    ASSIGN_OR_RETURN(const Reply page, Ask(Statement{busiest_.account, 1, before}));
    return page.lines.empty() ? Time() : page.lines.front().time;
  }

  Amount BalanceBefore(Time time) {
    const Reply past =
        ledger_.Run(Balance{.account = busiest_.account, .at_time = time - Time::duration(1)});
    return past.accounts.empty() ? 0 : past.accounts.front().balance;
  }

  absl::Status TimePeriods() {
    std::vector<Time> times(400);
    for (Time& time : times) {
      ASSIGN_OR_RETURN(time, AnyTime());
    }
    std::vector<double> seconds;
    for (size_t i = 0; i < times.size(); i += 2) {
      const auto [since, until] = std::minmax(times[i], times[i + 1]);
      const BenchClock::time_point start = BenchClock::now();
      ASSIGN_OR_RETURN(const Reply sums, Ask(Sums{busiest_.account, since, until}));
      seconds.push_back(SecondsSince(start));
      if (sums.groups.at(0).in - sums.groups.at(0).out !=
          BalanceBefore(until) - BalanceBefore(since))
        return absl::DataLossError("a period's sums differ from the change in balance");
    }
    std::sort(seconds.begin(), seconds.end());
    table_.AddRow({fmt::format("sums of {}, {} periods", busiest_.account, seconds.size()),
                   std::to_string(busiest_.version),
                   fmt::format("{:.2f} ms, and at most {:.2f} ms",
                               1e3 * seconds[seconds.size() / 2], 1e3 * seconds.back())});
    return absl::OkStatus();
  }

  absl::Status TimeGroups(std::string_view by) {
    ASSIGN_OR_RETURN(const Reply whole, Ask(Sums{busiest_.account}));
    const BenchClock::time_point start = BenchClock::now();
    ASSIGN_OR_RETURN(
        const Reply parts,
        Ask(Sums{.account = busiest_.account, .by = by, .limit = SchemaOf("limit").max}));
    const double seconds = SecondsSince(start);
    SumGroup rest = whole.groups.at(0);
    for (const SumGroup& part : parts.groups) {
      rest.in -= part.in;
      rest.out -= part.out;
    }
    if (!parts.more && (rest.in != 0 || rest.out != 0))
      return absl::DataLossError(fmt::format("the sums by {} don't add up to the whole", by));
    table_.AddRow({fmt::format("sums by {}", by), std::to_string(busiest_.version),
                   fmt::format("{:.3f} s, or {:.0f} entries a second", seconds,
                               static_cast<double>(busiest_.version) / seconds)});
    return absl::OkStatus();
  }

  // Asks for the statements of the accounts that `workload` picks. Returns the number of lines.
  absl::StatusOr<int64_t> ReadPages(const Workload& workload, int64_t lane, int64_t pages) {
    constexpr int64_t kPagesAtOnce = 256;
    std::unique_ptr<Ledger> own;
    if (!plan_.location.server.empty()) {
      ASSIGN_OR_RETURN(own, OpenOrConnect(plan_.location, /*create=*/false));
    }
    Generator generator(workload, lane, plan_.shape.connections);
    AccountName name;
    int64_t lines = 0;
    for (int64_t done = 0; done < pages; done += kPagesAtOnce) {
      RETURN_IF_ERROR(SendAll(
          own != nullptr ? *own : ledger_, std::min(kPagesAtOnce, pages - done),
          [&](int64_t number, Batch& batch) {
            Expected picked;
            generator.Make(done + number, picked);
            batch.Add(Statement{name.Of(picked.account), kListedRows});
          },
          [&](const Reply& page) { lines += std::ssize(page.lines); }));
    }
    return lines;
  }

  absl::Status TimePages(std::string_view how, Workload workload, int64_t pages) {
    workload.seed = RandomWord();
    const int64_t lanes = plan_.shape.connections;
    const int64_t each = (pages + lanes - 1) / lanes;
    const BenchClock::time_point start = BenchClock::now();
    std::vector<std::future<absl::StatusOr<int64_t>>> readers;
    for (int64_t lane = 0; lane < lanes; ++lane) {
      readers.push_back(
          std::async(std::launch::async, [&, lane] { return ReadPages(workload, lane, each); }));
    }
    int64_t lines = 0;
    for (auto& reader : readers) {
      ASSIGN_OR_RETURN(const int64_t more, reader.get());
      lines += more;
    }
    table_.AddRow({fmt::format("statements, {} {}", how, each * lanes), std::to_string(lines),
                   fmt::format("{:.0f} pages a second",
                               static_cast<double>(each * lanes) / SecondsSince(start))});
    return absl::OkStatus();
  }

  const Plan& plan_;
  Ledger& ledger_;
  AccountState busiest_;
  std::mt19937_64 random_{RandomWord()};
  TextTable table_{{"READ", ">ENTRIES", "TIME"}};
};

}  // namespace

absl::Status TimeReads(const Plan& plan, const Workload& workload, Ledger& ledger) {
  return ReadTimer(plan, ledger).Run(workload);
}

}  // namespace hotledger
