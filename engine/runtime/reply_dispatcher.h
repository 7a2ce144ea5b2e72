// Keeps each caller's committed answers in order. An answer with a slow read goes to a reader
// thread, and holds up only the later answers of the same caller. A read that waits at the end of
// the feed takes no thread meanwhile.

#ifndef ENGINE_RUNTIME_REPLY_DISPATCHER_H_
#define ENGINE_RUNTIME_REPLY_DISPATCHER_H_

#include <deque>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "engine/runtime/ledger_clock.h"
#include "engine/sequencer/job.h"

namespace hotledger {

// Not thread-safe.
class ReplyDispatcher {
 public:
  explicit ReplyDispatcher(Seq visible_seq) : visible_seq_(visible_seq) {}

  // Takes out of `answers` those that can't be delivered at once. Call Release once the others have
  // been delivered, so that no held answer overtakes them.
  void Hold(std::vector<Answer>& answers);
  void Release(bool may_wait);

  // Reads may now see the entries up to `seq`, which are both durable and in the books.
  void Advance(Seq seq);

  // Ends the waits that are due by `now`.
  void EndWaits(Instant now = Instant::max());

  // When Take will have an answer: Instant::min() for now, and Instant::max() for never.
  Instant ReadyAt() const;

  // The caller's later answers stay held until this one is Delivered.
  Answer Take();
  // Takes back the answer from Take, whose read has found nothing and goes on waiting.
  void WaitAgain(Answer answer, bool may_wait);
  void Delivered(std::shared_ptr<Caller> caller);

  Seq visible_seq() const { return visible_seq_; }
  bool empty() const { return held_ == 0; }

 private:
  // A caller that has held answers is in one of these three, or a reader has its first answer.
  std::vector<std::shared_ptr<Caller>> unreleased_;
  std::set<std::pair<Instant, std::shared_ptr<Caller>>> waiting_;
  std::deque<std::shared_ptr<Caller>> ready_;

  size_t held_ = 0;
  Seq visible_seq_;
};

}  // namespace hotledger

#endif  // ENGINE_RUNTIME_REPLY_DISPATCHER_H_
