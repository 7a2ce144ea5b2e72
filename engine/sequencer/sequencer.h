// Puts all commands in one order: stamps the time, expires holds, settles known keys, gives out
// seqs, and hands the rest to the shards. It starts no I/O but reads of old entries.

#ifndef ENGINE_SEQUENCER_SEQUENCER_H_
#define ENGINE_SEQUENCER_SEQUENCER_H_

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/sequencer/job.h"
#include "engine/sequencer/recall.h"
#include "engine/sequencer/shards.h"

namespace hotledger {

// What was applied in one go. No answer may leave until this group and all before it are durable.
struct Group {
  Time time{};
  std::shared_ptr<const Segment> entries;  // Null if it wrote nothing.
  std::vector<Answer> answers;
  std::optional<Time::duration> next_expiry_in;  // Unless no hold is open.
  bool turned_away = false;  // Its answers are a standby's refusals, and it needs no commit.
};

// Why there is no room for new commands, unless that is empty, and when that was found.
struct NoRoom {
  std::string_view why;
  std::chrono::steady_clock::time_point at;
  bool read_only = false;  // Expiries must wait too.
};

// Needs the engine's lock.
class Sequencer {
 public:
  Sequencer(Books& books, KeyIndex& keys, const Hasher& hasher, Journal& journal,
            const Tuning& tuning);

  // Expires what is due at `now`, and if that is all, takes requests from `jobs` in order, until
  // the group is full or a caller has no room. After an error the books can't be trusted, and
  // `group` only tells which requests were taken.
  absl::Status Apply(std::span<const std::shared_ptr<Job>> jobs, Time now, const NoRoom& no_room,
                     Group& group);

 private:
  bool Full() const;
  bool ExpireDue();
  absl::Status TakeFrom(Job& job, Answer& answer);

  template <KeyedWrite T>
  absl::Status Take(const T& command, const Request& request);
  absl::Status Take(const Open& open, const Request& request);
  absl::Status Take(const Expire& expire, const Request& request);
  absl::Status Take(const Balance& query, const Request& request);
  absl::Status Take(const Lookup& query, const Request& request);
  absl::Status Take(const Statement& query, const Request& request);
  absl::Status Take(const Holds& query, const Request& request);
  absl::Status Take(const Accounts& query, const Request& request);
  absl::Status Take(const Totals& query, const Request& request);
  absl::Status Take(const Blocks& query, const Request& request);
  absl::Status Take(const Entries& query, const Request& request);

  template <class T, class... Context>
  void Write(const T& command, const Request& request, const Context&... original);
  bool RefusedForRoom();
  void AnswerKnownKey(const Entry& first, std::string_view command);
  absl::Status Pin(const Request& request, std::optional<Seq> at_seq, int64_t rows,
                   std::optional<std::string_view> account = std::nullopt);

  // Waits for the shard loops, and gives the replies of the job in hand, complete up to here.
  std::string& Barrier() {
    shards_.Finish(now_);
    return answer_->replies;
  }

  Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  Journal& journal_;
  const Tuning tuning_;
  Shards shards_;
  Recall recall_;

  Time now_{};
  NoRoom no_room_;
  std::string_view last_why_;
  size_t taken_ = 0;
  Answer* answer_ = nullptr;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_SEQUENCER_H_
