// A batch on its way through the engine, and the replies on their way back.

#ifndef ENGINE_SEQUENCER_JOB_H_
#define ENGINE_SEQUENCER_JOB_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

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
  KeyHash original_hash = 0;   // Of the key that it refers back to.
  uint32_t first_account = 0;  // Its part of Job::account_hashes.
  uint16_t account_count = 0;
  bool valid = false;
};

struct Job {
  // Splits and validates `batch`, on the sender's thread. A record that overruns the batch becomes
  // its last, invalid, request.
  Job(std::string batch, const Hasher& hasher);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  size_t remaining() const { return requests.size() - next; }
  size_t memory_bytes() const {
    return sizeof(Job) + bytes.size() + requests.size() * sizeof(Request);
  }

  const std::string bytes;
  std::vector<Request> requests;
  std::vector<uint64_t> account_hashes;
  std::chrono::steady_clock::time_point arrived{};
  size_t next = 0;  // The first request that the sequencer has not taken.

  std::shared_ptr<Caller> caller;
  // Gets the job's answers in order, once they are durable, on a thread of the engine or on one
  // that was lent to it.
  std::function<void(Answer&)> deliver;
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
  int64_t charge = 0;               // What this took of the caller's room.

  // A read at the feed's end waits for this entry to be durable, but only so long.
  Seq awaited_seq = 0;
  std::chrono::steady_clock::time_point wait_until{};
};

// Whoever needs its answers in order, such as one connection.
struct Caller {
  explicit Caller(int64_t room_bytes = std::numeric_limits<int64_t>::max()) : room(room_bytes) {}

  // A short command can have a long reply, so it is replies that are rationed: once this is used
  // up, the caller's commands wait until Pipeline::Repay returns some.
  std::atomic<int64_t> room;

  // Sequencer's: the writes of jobs that arrive before this are refused.
  std::chrono::steady_clock::time_point refused_until{};
  std::atomic<bool> stays_refused = false;  // Once one write is refused so, all later ones are.
  std::list<std::shared_ptr<Job>> parked;   // Pipeline's: waiting for room.
  std::atomic<bool> abandoned = false;      // Nobody waits for its answers.
  // It was told that this node doesn't lead, or has lost the lead. Its later commands never run.
  std::atomic<bool> turned_away = false;
  std::list<Answer> behind_read;  // Courier's: the first has slow reads.
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_JOB_H_
