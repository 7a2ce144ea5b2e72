// What the clients of a cluster were told, checked against the reference ledger.

#ifndef TESTS_SUPPORT_CLIENT_HISTORY_H_
#define TESTS_SUPPORT_CLIENT_HISTORY_H_

#include <atomic>
#include <map>
#include <mutex>

#include "engine/format/command_codec.h"
#include "tests/support/reference_ledger.h"
#include "tests/support/testing.h"

namespace hotledger {

// Records writes, and reads of present balances. Thread-safe.
class ClientHistory {
 public:
  // The last seq that any client has been told of. Read it before a command is first sent.
  Seq known() const { return known_; }

  void Record(const Command& command, Seq known_before, Reply reply) {
    const std::scoped_lock lock(mutex_);
    if (std::holds_alternative<Balance>(command)) {
      ASSERT_TRUE(reply.ok()) << JsonOf(reply);
      reads_.emplace(known_before, reply.accounts.at(0));
      return;
    }
    ASSERT_GT(reply.seq, known_before) << JsonOf(command) << " got " << JsonOf(reply);
    known_ = std::max(known(), reply.seq);
    reply.replayed = false;
    const Write write{
        {std::visit([](const auto& fields) { return EncodeCommand(fields); }, command)},
        reply.time,
        Comparable(reply)};
    const Write& first = writes_.emplace(reply.seq, write).first->second;
    ASSERT_EQ(first.command.bytes, write.command.bytes)
        << "two commands were given seq " << reply.seq;
    ASSERT_EQ(first.reply, write.reply);
  }

  // Every write must have been answered by now. Returns how many there were.
  Seq Check(const std::vector<std::string>& accounts) {
    ReferenceLedger reference;
    std::map<std::string, std::vector<Amount>> balances;  // By version.
    for (const std::string& account : accounts) balances[account] = {0};
    auto read = reads_.begin();
    for (const auto& [seq, write] : writes_) {
      reference.PassTime(write.time);
      const Reply expected = reference.Run(write.command.Decode().value());
      if (Comparable(expected) != write.reply) {
        ADD_FAILURE() << "the client got " << write.reply << ", not " << Comparable(expected);
        return 0;
      }
      for (const AccountState& state : expected.accounts)
        balances.at(state.account).push_back(state.balance);
      for (; read != reads_.end() && read->first <= seq; ++read) {
        EXPECT_GE(read->second.version + 1, std::ssize(balances.at(read->second.account)))
            << "a read after seq " << seq << " was stale";
      }
    }
    for (const auto& [after, state] : reads_) {
      EXPECT_EQ(state.balance, balances.at(state.account).at(static_cast<size_t>(state.version)));
    }
    return std::ssize(writes_);
  }

  size_t reads() const { return reads_.size(); }

 private:
  struct Write {
    RecordedCommand command;
    Time time;
    std::string reply;
  };

  std::atomic<Seq> known_ = 0;
  std::mutex mutex_;
  std::map<Seq, Write> writes_;
  std::multimap<Seq, AccountState> reads_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_CLIENT_HISTORY_H_
