#include "engine/runtime/reply_dispatcher.h"

#include <utility>

namespace hotledger {

void ReplyDispatcher::Hold(std::vector<Answer>& answers) {
  size_t kept = 0;
  for (Answer& answer : answers) {
    const std::shared_ptr<Caller>& caller = answer.job->caller;
    std::list<Answer>& held = caller->held;
    if (answer.reads.empty() && held.empty()) {
      if (Answer& place = answers[kept++]; &place != &answer) place = std::move(answer);
      continue;
    }
    if (held.empty()) {
      unreleased_.push_back(caller);
    } else if (waiting_.erase({held.front().wait_until, caller}) != 0) {
      // End the read's wait for new entries, so that it doesn't delay this answer.
      ready_.push_back(caller);
    }
    held.push_back(std::move(answer));
    ++held_;
  }
  answers.resize(kept);
}

void ReplyDispatcher::Release(bool may_wait) {
  for (std::shared_ptr<Caller>& caller : unreleased_) {
    const Answer& first = caller->held.front();
    if (may_wait && caller->held.size() == 1 && first.awaited_seq > visible_seq_) {
      waiting_.emplace(first.wait_until, std::move(caller));
    } else {
      ready_.push_back(std::move(caller));
    }
  }
  unreleased_.clear();
}

void ReplyDispatcher::Advance(Seq seq) {
  if (std::exchange(visible_seq_, seq) != seq) EndWaits();
}

void ReplyDispatcher::EndWaits(Instant now) {
  for (; !waiting_.empty() && waiting_.begin()->first <= now; waiting_.erase(waiting_.begin())) {
    ready_.push_back(waiting_.begin()->second);
  }
}

Instant ReplyDispatcher::ReadyAt() const {
  if (!ready_.empty()) return Instant::min();
  return waiting_.empty() ? Instant::max() : waiting_.begin()->first;
}

Answer ReplyDispatcher::Take() {
  // The emptied answer keeps its place, so that Hold puts later ones behind it.
  Answer answer = std::move(ready_.front()->held.front());
  ready_.pop_front();
  if (answer.awaited_seq != 0) answer.reads.front().seq = visible_seq_;
  return answer;
}

void ReplyDispatcher::WaitAgain(Answer answer, bool may_wait) {
  std::shared_ptr<Caller> caller = answer.job->caller;
  Answer& first = caller->held.front() = std::move(answer);
  first.waits_for_match = may_wait && caller->held.size() == 1;
  if (first.waits_for_match && first.awaited_seq > visible_seq_) {
    waiting_.emplace(first.wait_until, std::move(caller));
  } else {
    ready_.push_back(std::move(caller));
  }
}

void ReplyDispatcher::Delivered(std::shared_ptr<Caller> caller) {
  caller->held.pop_front();
  --held_;
  if (!caller->held.empty()) ready_.push_back(std::move(caller));
}

}  // namespace hotledger
