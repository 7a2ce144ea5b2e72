// The commands of ReferenceLedger that move or read its clock.

#include <algorithm>
#include <utility>

#include "tests/support/reference_ledger.h"

namespace hotledger {

Reply ReferenceLedger::Answer(const AdvanceClock& advance) {
  if (!test_clock) return {.status = Status::kInvalid};
  return MoveClock(now_ + std::chrono::milliseconds(advance.ms), "advance_clock");
}

Reply ReferenceLedger::Answer(const SetClock& set) {
  using std::chrono::seconds;
  if (test_clock || std::chrono::abs(set.time.value() - wall) > seconds(60))
    return {.status = Status::kInvalid};
  if (now_ - wall < seconds(1)) return MoveClock(std::max(now_, wall), "set_clock");
  if (!set.rewind) return {.status = Status::kInvalid};

  Time last_true{};
  for (const Record& record : history_) {
    if (record.true_time <= wall) last_true = record.true_time;
  }
  const auto correct = [&](Time& time) {
    if (time > wall) time = std::max(last_true, time - (now_ - wall));
  };
  for (Record& record : history_) correct(record.true_time);
  for (auto& [name, wallet] : wallets_) correct(wallet.counted_at);
  return MoveClock(wall, "set_clock");
}

Reply ReferenceLedger::MoveClock(Time time, std::string op) {
  now_ = time;
  Append({.op = std::move(op)}, {}, {});
  return history_.back().reply;
}

Seq ReferenceLedger::SeqAt(Time time) const {
  return std::count_if(history_.begin(), history_.end(),
                       [&](const Record& record) { return record.true_time <= time; });
}

Reply ReferenceLedger::Answer(const Position& query) const {
  return {.seq = query.at_time ? SeqAt(*query.at_time) : last_seq(), .time = now_};
}

}  // namespace hotledger
