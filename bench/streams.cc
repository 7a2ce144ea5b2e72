#include "bench/streams.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "bench/room_readers.h"
#include "bench/send_all.h"
#include "bench/target.h"
#include "engine/base/check.h"
#include "engine/base/random_word.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

constexpr double kUsualGiftRate = 50'000;
constexpr double kUsualGiftSeconds = 5;
constexpr double kMostGifts = 50'000'000;
constexpr int64_t kViewers = 10'000;

Time WallNow() { return std::chrono::floor<Time::duration>(std::chrono::system_clock::now()); }

// Waits for as long as a failover may take.
bool ComesTrue(const std::function<bool()>& condition) {
  const Time end = WallNow() + std::chrono::seconds(30);
  while (!condition() && WallNow() < end) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return condition();
}

// One run of gifts. Each pays a room's host and a fee, and is tagged with that room.
class GiftRun {
 public:
  GiftRun(size_t rooms, double rate, double seconds)
      : rate_(rate), gifts_(static_cast<size_t>(rate * seconds) + 1), last_in_room_(rooms, -1) {}

  // Returns once every gift is answered.
  absl::Status Send(Ledger& ledger) {
    start_ = WallNow();
    for (size_t next = 0; next < gifts_.size();
         std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      Batch batch;
      const size_t first = next;
      for (const Time now = WallNow();
           next < gifts_.size() && DueAt(next) <= now && batch.size() < 4096; ++next)
        Add(next, batch);
      ledger.Submit(std::move(batch), [this, first](const Replies& replies) {
        const Time now = WallNow();
        size_t number = first;
        for (const Reply& reply : replies) {
          refused_ += static_cast<size_t>(!reply.ok());
          gifts_[number].applied = reply.time;
          gifts_[number++].answered = now;
        }
        answered_ += replies.size();
      });
    }
    while (answered_ < gifts_.size()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return refused_ == 0 ? absl::OkStatus()
                         : absl::UnavailableError("a gift was refused, or got no answer");
  }

  void OnEvent(size_t room, std::string_view data) {
    const size_t key = data.find(key_prefix_);
    if (key == std::string_view::npos) return;  // It is another program's gift.
    size_t number = gifts_.size();
    std::from_chars(data.begin() + key + key_prefix_.size(), data.end(), number);
    const auto place = static_cast<int64_t>(number);
    if (number >= gifts_.size() || RoomOf(number) != room || place <= last_in_room_[room]) {
      ++wrong_;
      return;
    }
    last_in_room_[room] = place;
    gifts_[number].delivered = WallNow();
    ++delivered_;
  }

  absl::Status AwaitEvents() const {
    if (ComesTrue([&] { return delivered_ == gifts_.size(); }) && wrong_ == 0)
      return absl::OkStatus();
    return absl::DataLossError(
        fmt::format("of {} events, {} were missed, and {} were repeated or out of place",
                    gifts_.size(), gifts_.size() - delivered_, wrong_.load()));
  }

  std::vector<std::string> Row(size_t streams) const {
    const std::chrono::duration<double> took = gifts_.back().answered - start_;
    const auto after_due = [&](size_t i) { return gifts_[i].answered - DueAt(i); };
    const auto after_reply = [&](size_t i) { return gifts_[i].delivered - gifts_[i].answered; };
    const auto after_apply = [&](size_t i) { return gifts_[i].delivered - gifts_[i].applied; };
    return {std::to_string(streams),
            fmt::format("{:.0f}", static_cast<double>(gifts_.size()) / took.count()),
            Percentiles(after_due), streams == 0 ? "" : Percentiles(after_reply),
            streams == 0 ? "" : Percentiles(after_apply)};
  }

 private:
  struct Gift {
    Time applied{};  // The entry's own time, which is before its commit.
    Time answered{};
    Time delivered{};
  };

  Time DueAt(size_t number) const {
    return start_ + Time::duration(static_cast<int64_t>(static_cast<double>(number) * 1e6 / rate_));
  }
  size_t RoomOf(size_t number) const {
    return (number * 0x9E3779B97F4A7C15 >> 32) % last_in_room_.size();
  }

  void Add(size_t number, Batch& batch) const {
    const std::string room = std::to_string(RoomOf(number));
    const std::string viewer = fmt::format("viewer:{}", number % kViewers);
    batch.Add(Transfer{.key = key_prefix_ + std::to_string(number),
                       .legs = {{viewer, "host:" + room, 7}, {viewer, "fees", 3}},
                       .tags = {{"room", room}}});
  }

  std::string Percentiles(const std::function<Time::duration(size_t)>& time_of) const {
    std::vector<double> times(gifts_.size());
    for (size_t i = 0; i < times.size(); ++i)
      times[i] = static_cast<double>(time_of(i).count()) / 1000;
    std::sort(times.begin(), times.end());
    return fmt::format("{:.1f} / {:.1f} / {:.1f}", times[times.size() / 2],
                       times[times.size() * 99 / 100], times.back());
  }

  const double rate_;
  const std::string key_prefix_ = fmt::format("gift-{:016x}-", RandomWord());
  Time start_{};
  std::vector<Gift> gifts_;
  std::vector<int64_t> last_in_room_;
  std::atomic<size_t> answered_ = 0;
  std::atomic<size_t> refused_ = 0;
  std::atomic<size_t> delivered_ = 0;
  std::atomic<size_t> wrong_ = 0;
};

absl::Status OpenRooms(Ledger& ledger, int64_t rooms) {
  const uint64_t run = RandomWord();
  return SendAll(ledger, std::max(kViewers, rooms), [&](int64_t number, Batch& batch) {
    if (number == 0) batch.Add(Open{"fees", kBenchAsset});
    if (number < rooms) batch.Add(Open{fmt::format("host:{}", number), kBenchAsset});
    const std::string viewer = fmt::format("viewer:{}", number);
    batch.Add(Open{viewer, kBenchAsset});
    batch.Add(Credit{fmt::format("fund-{:x}-{}", run, number), viewer, 1'000'000'000});
  });
}

}  // namespace

absl::Status RunStreams(const Plan& plan) {
  const double rate = plan.shape.rate != 0 ? plan.shape.rate : kUsualGiftRate;
  const double seconds = plan.shape.seconds != 0 ? plan.shape.seconds : kUsualGiftSeconds;
  if (rate * seconds > kMostGifts)
    return absl::InvalidArgumentError("--rate times --seconds may be at most 50 million");
  if (plan.http.empty()) return absl::InvalidArgumentError("with --server, --streams needs --http");
  std::vector<Address> addresses;
  for (const absl::string_view one : absl::StrSplit(plan.http, ',')) {
    ASSIGN_OR_RETURN(addresses.emplace_back(), ParseAddress(std::string(one)));
  }
  ASSIGN_OR_RETURN(const std::string token, FindToken(plan.location.token_file));
  ASSIGN_OR_RETURN(const std::unique_ptr<Ledger> ledger,
                   OpenOrConnect(plan.location, /*create=*/false));
  RETURN_IF_ERROR(OpenRooms(*ledger, plan.streams));

  const auto rooms = static_cast<size_t>(plan.streams);
  TextTable table({">STREAMS", ">GIFTS/S", ">WRITE", ">REPLY TO EVENT", ">ENTRY'S TIME TO EVENT"});
  size_t resumed = 0;
  for (int round = 0; round < plan.rounds; ++round) {
    GiftRun alone(rooms, rate, seconds);
    RETURN_IF_ERROR(alone.Send(*ledger));
    table.AddRow(alone.Row(0));

    GiftRun watched(rooms, rate, seconds);
    const RoomReaders readers(addresses, token, rooms, [&](size_t room, std::string_view data) {
      watched.OnEvent(room, data);
    });
    if (!ComesTrue([&] { return readers.accepted() >= rooms; }))
      return absl::UnavailableError("the server did not accept every stream");
    RETURN_IF_ERROR(watched.Send(*ledger));
    RETURN_IF_ERROR(watched.AwaitEvents());
    table.AddRow(watched.Row(rooms));
    resumed += readers.accepted() - rooms;
  }
  return Print(
      fmt::format("{}Times are p50 / p99 / most, in ms. Every event came once and in order, and {} "
                  "streams were resumed.\n",
                  table.Text(), resumed));
}

}  // namespace hotledger
