// Stands between one connection and the ledger. It lets through what the token's role, its scope
// and the rate limits allow, answers the rest itself, and gives all replies back in the order of
// their commands. A command that it refuses never reaches the sequencer, so it costs no write and
// uses up no key.

#ifndef NET_SERVER_ADMISSION_H_
#define NET_SERVER_ADMISSION_H_

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "net/server/service.h"

namespace hotledger {

// Uses no socket or thread, and reads a clock only to see whether a token has expired.
class Admission {
 public:
  using Clock = std::chrono::steady_clock;

  class Exits {
   public:
    virtual ~Exits() = default;

    virtual void Run(std::shared_ptr<Job> job) = 0;  // The job's answers go to OnAnswer.
    // Its reply goes to OnControlReply.
    virtual void SubmitControl(std::string request, std::shared_ptr<const Credential> sender) = 0;
    virtual void Deliver(std::string_view replies) = 0;
  };

  Admission(Service& service, Exits& exits) : service_(service), exits_(exits) {}

  // See Link::Pace and Link::UseReserve.
  void Pace() { paced_ = true; }
  void UseReserve(bool wanted) { uses_reserve_ = wanted; }

  // Queues a batch. Don't call this while blocked(). Nothing happens until Step.
  void Add(std::string commands, std::shared_ptr<const Credential> credential);

  // Admits or refuses the next part of the queued batch. Returns false if nothing can be done now.
  bool Step(Clock::time_point now);

  void OnAnswer(const Answer& answer, Clock::time_point now);
  void OnControlReply(const Reply& reply);

  // DropPaced forgets the commands that wait for a rate limit. DropAll forgets all that are
  // unanswered.
  void DropPaced();
  void DropAll();

  bool blocked() const { return waiting_ != nullptr || control_pending_; }
  bool idle() const { return !blocked() && running_.empty(); }
  std::optional<Clock::time_point> paced_until() const { return paced_until_; }
  size_t held_bytes() const { return held_bytes_; }

 private:
  // The replies to commands that were refused here. They are delivered after the replies to the
  // first `after` admitted commands.
  struct Gap {
    size_t after;
    std::string replies;
  };

  void Screen(std::span<const Request> requests, Clock::time_point now);
  std::shared_ptr<Job> NewJob(std::string commands) const;
  bool Authorize(std::span<const Request> requests);
  void Sort(std::span<const Request> requests);
  void TurnAway(std::span<const Request> requests, Verdict verdict);
  void Run(std::shared_ptr<Job> job);
  void MoveOn(size_t count);
  void TakeGaps(std::string& replies);

  Service& service_;
  Exits& exits_;
  Throttle::Sender sender_;
  bool paced_ = false;
  bool uses_reserve_ = false;
  // Set once a paced connection sends a command that its token may not. All later ones are refused.
  bool barred_ = false;

  std::shared_ptr<Job> waiting_;
  std::shared_ptr<const Credential> credential_;
  size_t next_ = 0;  // The first request of `waiting_` that is not yet screened.
  std::vector<Verdict> verdicts_;
  std::optional<Clock::time_point> paced_until_;
  bool control_pending_ = false;

  std::deque<std::shared_ptr<Job>> running_;
  size_t answered_of_first_ = 0;
  std::deque<Gap> gaps_;
  size_t admitted_ = 0;
  size_t answered_ = 0;
  size_t held_bytes_ = 0;
};

}  // namespace hotledger

#endif  // NET_SERVER_ADMISSION_H_
