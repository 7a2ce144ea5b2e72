// A batch on its way through the engine, and the replies on their way back.

#ifndef ENGINE_SEQUENCER_JOB_H_
#define ENGINE_SEQUENCER_JOB_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/access/scope.h"
#include "engine/format/validate.h"
#include "engine/keys/key_index.h"
#include "engine/queries/history.h"

namespace hotledger {

struct Answer;
struct Caller;

// One command, with all that can be worked out before its turn.
struct Request {
  std::string_view command;
  KeyHash key_hash = 0;
  KeyHash original_hash = 0;          // The hash of the key in its `hold` or `of` field.
  uint32_t first_account = 0;         // Where its part of Job::account_hashes starts.
  KeyTable::Vacancy key_vacancy = 0;  // The Fetcher sets this.
  uint16_t account_count = 0;
  // How many of those accounts, from the first, pay a leg or are in the `account` field.
  uint16_t payer_count = 0;
  Role role = Role::kRead;        // The lowest role that may send the command.
  Denial denial = Denial::kNone;  // Why the job's scope doesn't allow it. It must then not be run.
  uint8_t step_count = 0;         // For an atomic group: how many of Job::steps are its own.
  bool valid : 1 = false;
  bool has_key : 1 = false;
  bool refers_back : 1 = false;
};

struct Job {
  // Splits and validates `batch`, on the sender's thread. A record that overruns the batch becomes
  // its last, invalid, request. `scope` is that of the sender's token, if that is narrowed.
  Job(std::string batch, const Hasher& hasher, std::shared_ptr<const Scope> scope = nullptr);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // Names the token that sent the job. Without this call, the job counts as an embedding program's.
  void SetAuthor(std::string token, Role role) {
    token_ = std::move(token);
    author_ = {role == Role::kAdmin ? Author::Kind::kAdmin : Author::Kind::kNonAdmin, token_};
  }
  const Author& author() const { return author_; }
  const Scope* scope() const { return scope_.get(); }
  // The scope, but only if it hides some accounts or keys.
  const Scope* filter() const {
    return scope_ != nullptr && !scope_->sees_all() ? scope() : nullptr;
  }

  // The part of `steps` that belongs to `request`.
  std::span<const Request> StepsOf(const Request& request) const;

  // The hashes of the accounts that `request` draws on or has in its `account` field. An account
  // may appear twice.
  std::span<const uint64_t> PayersOf(const Request& request) const {
    return std::span(account_hashes).subspan(request.first_account, request.payer_count);
  }

  size_t remaining() const { return requests.size() - next; }
  size_t memory_bytes() const {
    return sizeof(Job) + bytes.size() + (requests.size() + steps.size()) * sizeof(Request);
  }

  const std::string bytes;
  std::vector<Request> requests;
  // The commands inside its atomic groups, in order. Their accounts count as their groups'.
  std::vector<Request> steps;
  std::vector<uint64_t> account_hashes;
  bool sets_clock_or_retention = false;  // One of its requests would.
  bool writes = false;                   // One of its requests is a valid write.
  bool allows_standby = false;           // Its sender accepts a standby's answers to reads.
  Seq needed_seq = 0;                    // The last entry that one of its reads needs.
  std::chrono::steady_clock::time_point arrived{};
  size_t next = 0;       // The first request that the sequencer has not taken,
  size_t next_step = 0;  // and the first step of that request or a later one.

  // The reply to the next request, if that has moved the clock and waits for all that fell due to
  // expire. It is void unless the node has led without a break since `term`.
  std::string owed_reply;
  int64_t term = 0;

  std::shared_ptr<Caller> caller;
  // Gets the job's answers in order, once they are durable, on a thread of the engine or on one
  // that was lent to it.
  std::function<void(Answer&)> deliver;

 private:
  friend Problem ProblemWith(std::string_view command);

  // Fills in a request from its command, or says why that is invalid.
  Problem Examine(std::string_view command, Request& request, const Hasher& hasher);
  void AddSteps(std::string_view commands, Request& request, const Hasher& hasher);
  void AddAccount(std::string_view name, bool pays, Request& request, const Hasher& hasher);

  const std::shared_ptr<const Scope> scope_;
  std::string token_;
  Author author_ = kNoToken;
};

// Why `command` is invalid, if it is.
Problem ProblemWith(std::string_view command);

// The replies to the next `count` requests of a job.
struct Answer {
  std::shared_ptr<Job> job;
  size_t count = 0;
  bool last = false;
  std::string replies{};
  std::vector<PinnedRead> reads{};  // Their replies are still missing from `replies`.
  int64_t read_rows = 0;            // About how many rows those have to read.
  int64_t charge = 0;               // What this took of the caller's reply budget.
  ReadLease lease{};                // It keeps the history that `reads` need.

  // A read at the feed's end waits for this entry to be durable, but only so long.
  Seq awaited_seq = 0;
  std::chrono::steady_clock::time_point wait_until{};
  bool waits_for_match = false;  // It goes on waiting while it finds no entry to give.

  bool never_applied = false;  // Its replies are true whether or not a commit succeeds.
};

// Whoever needs its answers in order, such as one connection.
struct Caller {
  explicit Caller(int64_t budget_bytes = std::numeric_limits<int64_t>::max())
      : reply_budget(budget_bytes) {}

  // A short command can have a long reply, so the limit is on replies that the caller hasn't read.
  // Once this many bytes are used up, its commands wait until Pipeline::Repay returns some.
  std::atomic<int64_t> reply_budget;

  // The caller's commands depend on one another, so once one write is refused as overloaded or
  // unauthorized, all later ones are.
  std::atomic<bool> in_order = false;
  // The caller has gone, so nobody waits for its answers.
  std::atomic<bool> abandoned = false;
  // The caller was told that this node doesn't lead, or has lost the lead. Its later commands never
  // run.
  std::atomic<bool> turned_away = false;

  // Only the sequencer uses the next two fields.
  // New writes in jobs that arrive before this time are refused.
  std::chrono::steady_clock::time_point refused_until{};
  bool unauthorized = false;

  // What its own commands have cost the present group, beyond what any command does, in the units
  // of Tuning::group_cost. The sequencer adds to it, and the scheduler takes it after the group.
  std::optional<size_t> turn_cost;

  // Only the scheduler uses the next three fields.
  bool costly = false;                     // By its last turn.
  std::list<std::shared_ptr<Job>> parked;  // Jobs that wait for reply budget.
  std::list<Answer> held;                  // An answer with a slow read, and those behind it.
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_JOB_H_
