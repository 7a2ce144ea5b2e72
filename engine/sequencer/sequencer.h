// The second half of applying a group. It puts all commands in one order: it expires holds, answers
// the commands whose keys are known, gives out seqs, and hands the rest to the shards. It uses no
// disk, because the Fetcher has read what it needs.

#ifndef ENGINE_SEQUENCER_SEQUENCER_H_
#define ENGINE_SEQUENCER_SEQUENCER_H_

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sequencer/fetcher.h"
#include "engine/sequencer/job.h"
#include "engine/sequencer/shards.h"

namespace hotledger {

// What was applied in one go. No answer may leave until this group and all before it are durable.
struct Group {
  Time time{};
  std::shared_ptr<const Segment> entries;  // Null if it wrote nothing.
  std::vector<Answer> answers;
  // When the next hold falls due, unless that never comes by itself. 0 or less if one is overdue.
  std::optional<Time::duration> next_expiry_in;
  Seq base_seq = 0;  // Its commands saw no entry up to here, except kept ones and open holds.
  std::optional<Time> clock_set_to;  // Set if the group's last command moved the clock.
};

// The clocks as a group sees them.
struct GroupTime {
  Time ledger{};
  Time wall{};  // The machine's wall clock, which `set_clock` accepts.
  std::chrono::steady_clock::time_point steady{};
};

// The circumstances in which a group is applied.
struct GroupConditions {
  Time time{};  // The ledger's time.
  Time wall{};
  std::chrono::steady_clock::time_point steady{};
  bool test_clock = false;
  bool has_archive = false;
  Obstacle obstacle{};
};

// Only the thread that applies commands may call this class, with the books locked.
class Sequencer {
 public:
  Sequencer(Books& books, KeyIndex& keys, const Hasher& hasher, Journal& journal, Fetcher& fetcher,
            const Tuning& tuning);

  // Expires the holds that are due. If that leaves none overdue, it then takes the requests of
  // `jobs` that were fetched for, in order, until the group is full or a caller's reply budget is
  // used up. After an error the books can't be trusted, and `group` only tells what was taken.
  absl::Status Apply(std::span<const std::shared_ptr<Job>> jobs, const GroupConditions& conditions,
                     Group& group);

 private:
  bool Full() const;
  bool ExpireDue();
  absl::Status TakeFrom(Job& job, Answer& answer);

  template <KeyedWrite T>
  absl::Status Take(const T& command, const Request& request);
  absl::Status Take(const Open& open, const Request& request);
  absl::Status Take(const Expire& expire, const Request& request);
  absl::Status Take(const AdvanceClock& advance, const Request& request);
  absl::Status Take(const SetClock& set, const Request& request);

  // These are in sequencer_reads.cc.
  absl::Status Take(const Balance& query, const Request& request);
  absl::Status Take(const Lookup& query, const Request& request);
  absl::Status Take(const Statement& query, const Request& request);
  absl::Status Take(const Holds& query, const Request& request);
  absl::Status Take(const Accounts& query, const Request& request);
  absl::Status Take(const Totals& query, const Request& request);
  absl::Status Take(const Blocks& query, const Request& request);
  absl::Status Take(const Entries& query, const Request& request);
  absl::Status Take(const Digest& query, const Request& request);
  absl::Status Take(const HistoryFile& query, const Request& request);
  absl::Status Take(const Position& query, const Request& request);
  absl::Status Pin(const Request& request, std::optional<Seq> at_seq, int64_t rows,
                   std::optional<std::string_view> account = std::nullopt);

  template <class T, class... Context>
  void Write(const T& command, const Request& request, const Context&... context);
  template <class T, class... Context>
  absl::Status MoveClock(Time time, const T& command, const Request& request,
                         const Context&... context);
  absl::Status Refuse(Status status, std::string_view message = {});
  bool RefusesNewWrite();
  const Entry* OnNode(const Entry* entry) const;
  bool StopsRepeat(const Entry& first) const;
  void AnswerKnownKey(const Entry& first, std::string_view command);

  // These search what this group has written, as well as what the Fetcher read. The results are
  // valid until the next request.
  template <class Wanted>
  absl::StatusOr<bool> FindInGroup(KeyHash hash, const Wanted& wanted, OwnedEntry& into);
  absl::StatusOr<const Entry*> FindFirst(std::string_view key, const Request& request);
  absl::StatusOr<Original> FindOriginal(std::string_view key, const Request& request);

  // Waits for the shard loops, and gives the replies of the current job, complete up to here.
  std::string& Barrier() {
    shards_.Finish(now_.time);
    return answer_->replies;
  }

  Books& books_;
  KeyIndex& keys_;
  const Hasher& hasher_;
  Journal& journal_;
  Fetcher& fetcher_;
  const Tuning tuning_;
  Shards shards_;
  JournalCursor open_group_;
  std::string_view last_refusal_;  // Why writes were last refused.

  // The state of the group being applied.
  GroupConditions now_;
  size_t taken_ = 0;  // Its commands and expiries.
  size_t requests_left_ = 0;
  bool clock_moved_ = false;
  bool retention_changed_ = false;

  // The state of the request being applied.
  Answer* answer_ = nullptr;
  const Precedents* fetched_ = nullptr;  // Null if nothing was fetched for it.
  Precedents in_group_;
  OwnedEntry scratch_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_SEQUENCER_H_
