// The second half of applying a group. It puts all commands in one order: it expires what is due,
// answers the commands whose keys are known, gives out seqs, and hands the rest to the shards. It
// uses no disk, because the Fetcher has read what it needs.

#ifndef ENGINE_SEQUENCER_SEQUENCER_H_
#define ENGINE_SEQUENCER_SEQUENCER_H_

#include <chrono>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sequencer/expirer.h"
#include "engine/sequencer/group_decider.h"
#include "engine/sequencer/job.h"
#include "engine/sequencer/shards.h"

namespace hotledger {

// What was applied in one go. No answer may leave until this group and all before it are durable.
struct Group {
  Time time{};
  std::shared_ptr<const Segment> entries;  // Null if it wrote nothing.
  std::vector<Answer> answers;
  // Set if the group ended early, because this job's requests cost much or wait for expiries. Other
  // callers go first next time.
  std::shared_ptr<Job> yielded;
  // When the next hold or grant falls due, unless that never comes by itself. 0 or less if one is
  // overdue.
  std::optional<Time::duration> next_expiry_in;
  Seq base_seq = 0;  // Its commands saw no entry up to here, except kept ones and open holds.
  std::optional<Time> clock_set_to;  // Set if the group's last command moved the clock.
};

// The clocks as a group sees them.
struct GroupTime {
  Time ledger{};
  Time wall{};  // The machine's wall clock, which `set_clock` accepts.
  std::chrono::steady_clock::time_point steady{};
  bool standing_by = false;  // The group only reads, and nothing may expire.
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

  // Expires some of what is due. It then takes the requests of
  // `jobs` that were fetched for, in order, until the group is full or a caller's reply budget is
  // used up. After an error the books can't be trusted, and `group` only tells what was taken.
  absl::Status Apply(std::span<const std::shared_ptr<Job>> jobs, const GroupConditions& conditions,
                     Group& group);

 private:
  bool Full() const;
  size_t CostSoFar() const;
  bool Costly() const;
  absl::Status TakeFrom(Job& job, Answer& answer);

  // Each either answers its request, or sets `deferred_` and leaves it for the next group.
  template <KeyedWrite T>
  absl::Status Take(const T& command, const FetchedRequest& one);
  absl::Status Take(const Open& open, const FetchedRequest& one);
  absl::Status Take(const DefineAsset& define, const FetchedRequest& one);
  absl::Status Take(const AdvanceClock& advance, const FetchedRequest& one);
  absl::Status Take(const SetClock& set, const FetchedRequest& one);

  // These are in sequencer_reads.cc.
  absl::Status Take(const Balance& query, const FetchedRequest& one);
  absl::Status Take(const Lookup& query, const FetchedRequest& one);
  absl::Status Take(const Statement& query, const FetchedRequest& one);
  absl::Status Take(const Sums& query, const FetchedRequest& one);
  absl::Status Take(const Holds& query, const FetchedRequest& one);
  absl::Status Take(const Accounts& query, const FetchedRequest& one);
  absl::Status Take(const Totals& query, const FetchedRequest& one);
  absl::Status Take(const AssetInfo& query, const FetchedRequest& one);
  absl::Status Take(const Blocks& query, const FetchedRequest& one);
  absl::Status Take(const Entries& query, const FetchedRequest& one);
  absl::Status Take(const ReadFeed& query, const FetchedRequest& one);
  absl::Status Take(const Digest& query, const FetchedRequest& one);
  absl::Status Take(const HistoryFile& query, const FetchedRequest& one);
  absl::Status Take(const Position& query, const FetchedRequest& one);
  // `rows` is the most that the reply may have, and `work` about how many the read has to go
  // through.
  absl::Status Pin(const FetchedRequest& one, std::optional<Seq> at_seq, int64_t rows, int64_t work,
                   std::optional<std::string_view> account = std::nullopt);

  void WaitFor(Seq seq, int64_t wait_ms);
  absl::Status RefuseMinSeq(Seq min_seq);
  absl::Status PinSumOfAccounts(const FetchedRequest& one, std::optional<Seq> at_seq);
  bool SeesAllAccounts() const;

  // These expire what is overdue on some accounts, or without one on all. They return false, and
  // defer the request, if the group is full first.
  bool Settle(std::optional<AccountId> account);
  bool Settle(std::string_view account);
  bool SettleAccountsOf(const Entry* entry);
  template <class T>
  absl::StatusOr<bool> SettleFor(const T& command, const FetchedRequest& one);

  template <class T>
  void Write(const T& command, const Request& request, const Context& context,
             std::string* replies = nullptr);
  absl::Status WriteGroup(const Atomic& atomic, const FetchedRequest& one);
  void Index(const Entry& entry, const Request& request);
  template <class T>
  absl::Status MoveClock(Time time, const T& command, const Request& request,
                         const Rewind* rewind = nullptr);
  void PayOwedReply();
  absl::Status Refuse(Status status, std::string_view message = {});
  absl::Status RefuseWriteAsUnauthorized(std::string_view why);
  bool RefusesNewWrite();
  absl::Status AnswerKnownKey(const Entry& first, const FetchedRequest& one);
  absl::StatusOr<std::shared_ptr<Reply>> FirstReplyOf(const Entry& first,
                                                      const FetchedRequest& one);
  // Whether the job's token may not see all of an entry that was found under the request's key.
  absl::StatusOr<bool> IsHidden(const Entry& first, const FetchedRequest& one);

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
  std::string_view last_refusal_;  // Why writes were last refused.

  // The state of the group being applied.
  GroupConditions now_;
  GroupLoad load_;
  size_t requests_left_ = 0;
  bool overdue_ = false;  // Some hold or grant may be overdue, and can be expired.
  bool deferred_ = false;
  bool clock_moved_ = false;
  bool retention_changed_ = false;

  // The state of the request being applied.
  Answer* answer_ = nullptr;
  std::vector<FetchedRequest> steps_;

  EntryFinder finder_;
  Expirer expirer_;
  GroupDecider group_decider_;
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_SEQUENCER_H_
