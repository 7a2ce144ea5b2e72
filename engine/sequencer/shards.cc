#include "engine/sequencer/shards.h"

#include <algorithm>

#include "engine/format/reply_codec.h"
#include "engine/queries/present.h"

namespace hotledger {
namespace {

void MoveRecord(std::string_view& from, std::string& to) {
  Reader records(from);
  records.Record();
  to += from.substr(0, from.size() - records.rest().size());
  from = records.rest();
}

}  // namespace

void Shard::ReadBalance(std::string_view account, Time now, std::string& replies) {
  const AccountId id = books_.accounts().Find(account);
  if (id == kNoAccount) return AppendRefusal(replies, Status::kUnknownAccount);
  reply_.listed = Listed::kAccounts;
  reply_.accounts.resize(1);
  reply_.accounts.front() = FullState(books_, id, now);
  AppendReply(replies, reply_);
}

Shards::Shards(Books& books, Journal& journal, const Tuning& tuning)
    : books_(books),
      journal_(journal),
      fan_out_commands_(tuning.fan_out_commands),
      pool_(static_cast<size_t>(tuning.shards)) {
  for (size_t number = 0; number < pool_.size(); ++number) loops_.emplace_back(books, number);
}

void Shards::RunWaiting(Time time) {
  time_ = time;
  // Waking a loop pays only if there is enough work that another could do meanwhile.
  const auto by_load = [](const Loop& a, const Loop& b) { return a.tasks.size() < b.tasks.size(); };
  const size_t busiest = std::max_element(loops_.begin(), loops_.end(), by_load)->tasks.size();
  if (2 * (order_.size() - busiest) < fan_out_commands_) {
    for (Loop& loop : loops_) RunTasks(loop);
  } else {
    pool_.Start(pool_.size(), [this](size_t number) { RunTasks(loops_[number]); });
    RunTasks(loops_.front());
    pool_.Wait();
  }

  for (const Place& place : order_) {
    Loop& loop = loops_[place.loop];
    if (place.author != nullptr) {
      MoveRecord(loop.unstitched_entries, journal_.NextEntry(time, *place.author));
    }
    MoveRecord(loop.unstitched_replies, *place.replies);
  }
  order_.clear();
  waiting_writes_ = 0;
}

void Shards::RunTasks(Loop& loop) {
  if (loop.tasks.empty()) return;
  loop.entries.clear();
  loop.replies.clear();
  const Context context{books_};
  for (size_t i = 0; i < loop.tasks.size(); ++i) {
    books_.accounts().PrefetchAhead(loop.hashes, i);
    const Task& task = loop.tasks[i];
    VisitCommand(task.command, [&]<class T>(const T& command) {
      if constexpr (std::is_same_v<T, Balance>) {
        loop.shard.ReadBalance(command.account, time_, loop.replies);
      } else if constexpr (ShardLocal<T>) {
        loop.shard.Write(command, task.command, {task.seq, time_, *task.author}, context,
                         loop.entries, &loop.replies);
      }
    });
  }
  loop.tasks.clear();
  loop.hashes.clear();
  loop.unstitched_entries = loop.entries;
  loop.unstitched_replies = loop.replies;
}

}  // namespace hotledger
