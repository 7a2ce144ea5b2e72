// The commands of ReferenceLedger that move or read its clock.

#include <algorithm>
#include <utility>

#include "tests/support/reference_ledger.h"

namespace hotledger {

// The time of an entry's reply, unless a rewind has corrected it.
Time ReferenceLedger::TrueTime(Seq seq) const {
  Time time = At(seq).reply.time;
  for (const Record* const rewind : present_.rewinds) {
    const auto& [to, by, last_true] = *rewind->correction;
    if (rewind->seq() > seq && time > to) time = std::max(last_true, time - by);
  }
  return time;
}

Seq ReferenceLedger::SeqAt(Time time) const {
  Seq seq = last_seq();
  while (seq > 0 && TrueTime(seq) > time) --seq;
  return seq;
}

Reply ReferenceLedger::MoveClock(Time time, Record record) {
  now_ = time;
  return Append({std::move(record)});
}

Reply ReferenceLedger::Answer(const AdvanceClock& advance) {
  if (!test_clock) return {.status = Status::kInvalid};
  return MoveClock(now_ + std::chrono::milliseconds(advance.ms), {.op = "advance_clock"});
}

Reply ReferenceLedger::Answer(const SetClock& set) {
  using std::chrono::seconds;
  if (test_clock || std::chrono::abs(set.time.value() - wall) > seconds(60))
    return {.status = Status::kInvalid};
  if (now_ - wall < seconds(1)) return MoveClock(std::max(now_, wall), {.op = "set_clock"});
  if (!set.rewind) return {.status = Status::kInvalid};
  const Time last_true = SeqAt(wall) > 0 ? TrueTime(SeqAt(wall)) : Time{};
  return MoveClock(wall, {.op = "set_clock", .correction = {{wall, now_ - wall, last_true}}});
}

Reply ReferenceLedger::Answer(const Position& query) const {
  return {.seq = query.at_time ? SeqAt(*query.at_time) : last_seq(), .time = now_};
}

}  // namespace hotledger
