// Three etcd members and three nodes under load, in a network namespace of the test's own, with one
// fault after another.

#include <sched.h>

#include <functional>
#include <set>

#include "tests/support/client_history.h"
#include "tests/support/dice.h"
#include "tests/support/test_cluster.h"

namespace hotledger {
namespace {

using Steady = std::chrono::steady_clock;
using std::chrono_literals::operator""ms;

// Makes a network namespace for this thread and all that it starts. A user other than root also
// needs a user namespace.
bool EnterOwnNetwork() {
  const uid_t user = geteuid();
  if (unshare(user == 0 ? CLONE_NEWNET : CLONE_NEWNET | CLONE_NEWUSER) != 0) return false;
  if (user != 0) WriteFile("/proc/self/uid_map", fmt::format("0 {} 1", user));
  return RunProgram({"/usr/sbin/ip", "link", "set", "lo", "up"}).status == 0;
}

// Drops all packets to and from `hosts`, and no others.
void CutOff(const Words& hosts) {
  std::string rules =
      "flush ruleset\ntable ip cut {\nchain input {\ntype filter hook input priority 0\n";
  for (const std::string& host : hosts)
    rules += fmt::format("ip daddr {0} drop\nip saddr {0} drop\n", host);
  const Outcome outcome = RunProgram({"/usr/sbin/nft", "-f", "-"}, rules + "}\n}\n");
  ASSERT_EQ(outcome.status, 0) << outcome.errors;
}

class Failovers {
 public:
  Failovers() {
    cluster_.StartAll();
    owner_ = cluster_.Client();
    for (const std::string& account : accounts_) Send(*owner_, {Open{account}});
    for (uint64_t seed = 0; seed < 4; ++seed) {
      clients_.emplace_back([this, seed, ledger = cluster_.Client()](const std::stop_token& stop) {
        Dice dice(seed);
        for (int64_t turn = 0; !stop.stop_requested(); ++turn)
          Shop(*ledger, dice, fmt::format("{}-{}", seed, turn));
      });
    }
  }

  // Causes one fault, and returns once it is mended. The result is 1 if the fault cost the leader
  // its place.
  int64_t Strike(size_t fault) {
    leader_ = cluster_.Leader();
    const std::string host = std::to_string(leader_ + 1);
    const size_t member = fault % 3;
    switch (fault % 8) {
      case 0:
        TimeOutage("killed", [&] { cluster_.Stop(leader_, SIGKILL); });
        cluster_.Start(leader_);
        return 1;
      case 1:
        Depose(
            "paused", [&] { cluster_.Pause(leader_); }, [&] { cluster_.Signal(leader_, SIGCONT); });
        return 1;
      case 2:
        Depose(
            "cut off from etcd", [&] { CutOff({"127.0.1." + host}); }, [] { CutOff({}); });
        return 1;
      case 3:
        TimeOutage("cut off from all", [&] { CutOff({"127.0.1." + host, "127.0.2." + host}); });
        CutOff({});
        return 1;
      case 4:
        EXPECT_TRUE(Eventually([&] { return cluster_.StatusOf(leader_).at("problem") == ""; }));
        TimeOutage("handed over", [&] {
          EXPECT_EQ(Hotledger({"handover", "--server", cluster_.addresses()}).status, 0);
        });
        return 1;
      case 5:
        TimeOutage("killed with a member, and wiped", [&] {
          cluster_.KillMember(member);
          cluster_.Stop(leader_, SIGKILL);
        });
        std::filesystem::remove_all(cluster_.data(leader_));
        cluster_.Start(leader_);
        cluster_.StartMember(member);
        return 1;
      case 6:
        LoseQuorum(member);
        return 0;
      default:
        TimeOutage("stopped", [&] {
          cluster_.Signal(leader_, SIGTERM);
          EXPECT_TRUE(Eventually(
              [&] { return cluster_.log(leader_).find("stopping") != std::string::npos; }));
        });
        EXPECT_EQ(cluster_.Stop(leader_, 0), 0);
        cluster_.Start(leader_);
        return 1;
    }
  }

  void Check() {
    clients_.clear();
    const Seq entries = history_.Check(accounts_);
    std::set<std::string> audits;
    for (size_t node = 0; node < TestCluster::kNodes; ++node) {
      EXPECT_TRUE(Eventually([&] { return cluster_.StatusOf(node).at("last_seq") == entries; }));
    }
    for (size_t node = 0; node < TestCluster::kNodes; ++node) {
      EXPECT_EQ(cluster_.Stop(node, SIGTERM), 0) << cluster_.log(node);
      const std::string audit = Hotledger({"verify", "--data", cluster_.data(node)}).output;
      EXPECT_HAS(audit, fmt::format("sound: {} entries", entries));
      audits.insert(audit.substr(0, audit.find('(')));
    }
    EXPECT_EQ(audits.size(), 1U);
    std::cout << *audits.begin() << history_.reads() << " reads\n";
    for (auto& [fault, times] : outages_) {
      std::sort(times.begin(), times.end());
      std::cout << fmt::format(
          "{}: {} times, writes resumed in a median of {} ms and at most {} ms\n", fault,
          times.size(), times[times.size() / 2], times.back());
    }
  }

 private:
  // Sends `commands` again and again until each is answered.
  void Send(Ledger& ledger, const std::vector<Command>& commands) {
    const Seq known = history_.known();
    for (bool answered = false; !answered;) {
      answered = true;
      auto command = commands.begin();
      for (const Reply& reply : ledger.Run(BatchOf(commands))) {
        answered = answered && IsFinal(reply.status);
        if (IsFinal(reply.status)) history_.Record(*command, known, reply);
        ++command;
      }
    }
  }

  // One client's traffic. It pauses between faults, because the reference ledger is slow.
  void Shop(Ledger& ledger, Dice& dice, const std::string& key) {
    const auto first = static_cast<size_t>(dice.Between(0, 2));
    const std::string& one = accounts_[first];
    const std::string& other = accounts_[(first + 1) % accounts_.size()];
    Send(ledger,
         {Credit{key + "c", one, dice.Between(1, 9)}, Deduct{key + "d", other, dice.Between(1, 12)},
          Transfer{key + "t", {{one, other, dice.Between(1, 9)}}}});
    Send(ledger, {Balance{one}});
    for (int nap = 0; nap < 10 && Steady::now() > busy_until_.load(); ++nap)
      std::this_thread::sleep_for(5ms);
  }

  void Rush() {
    busy_until_ = Steady::now() + 150ms;
    std::this_thread::sleep_for(60ms);
  }

  void CreditOnce() {
    Send(*owner_, {Credit{fmt::format("owner-{}", owners_key_++), accounts_[0], 1}});
  }

  void TimeOutage(const std::string& name, const std::function<void()>& fault,
                  bool serving = true) {
    if (serving) CreditOnce();
    Rush();
    const Steady::time_point began = Steady::now();
    fault();
    CreditOnce();
    outages_[name].push_back((Steady::now() - began) / 1ms);
  }

  // The old leader doesn't know that it is deposed, and is sent a read and a write that it must not
  // answer from what it holds.
  void Depose(const std::string& name, const std::function<void()>& fault,
              const std::function<void()>& mend) {
    RawSocket reader(cluster_.address(leader_));
    RawSocket writer(cluster_.address(leader_));
    for (RawSocket* socket : {&reader, &writer}) {
      socket->Send(HelloFrame(kToken));
      ASSERT_EQ(socket->Receive().value().type, FrameType::kWelcome);
    }
    TimeOutage(name, fault);
    const Seq known = history_.known();
    const std::string key = fmt::format("late-{}", known);
    const std::vector<Command> late = {Balance{accounts_[0]}, Credit{key, accounts_[0], 1}};
    reader.Send(CommandsFrame(BatchOf({late[0]})));
    writer.Send(CommandsFrame(BatchOf({late[1]})));
    mend();
    for (RawSocket* socket : {&reader, &writer}) {
      const Reply reply = socket->Replies(1).at(0);
      EXPECT_TRUE(reply.status == Status::kNotLeader || reply.status == Status::kOutcomeUnknown)
          << JsonOf(reply);
    }
    Send(*owner_, late);
  }

  void LoseQuorum(size_t member) {
    const size_t second = (member + 1) % 3;
    TimeOutage("a member killed", [&] { cluster_.KillMember(member); });
    Rush();
    cluster_.KillMember(second);
    EXPECT_GE(cluster_.Client(1000ms)->Run(Totals{}).status, Status::kOutcomeUnknown);
    EXPECT_TRUE(Eventually([&] { return cluster_.StatusOf(leader_).at("serving") == 0; }));
    TimeOutage(
        "the quorum restored",
        [&] {
          cluster_.StartMember(member);
          cluster_.StartMember(second);
        },
        /*serving=*/false);
  }

  const Words accounts_ = {"a", "b", "c"};
  TestCluster cluster_{3};
  ClientHistory history_;
  std::unique_ptr<Ledger> owner_;
  int64_t owners_key_ = 0;
  size_t leader_ = 0;
  std::map<std::string, std::vector<int64_t>> outages_;
  std::atomic<Steady::time_point> busy_until_;
  std::vector<std::jthread> clients_;
};

TEST(Failover, NothingAcknowledgedIsLostDoneTwiceOrReadStale) {
  if (!EnterOwnNetwork()) GTEST_SKIP() << "needs a network namespace of its own";
  Failovers failovers;
  const int64_t wanted = Setting("HOTLEDGER_FAILOVERS", 7);
  int64_t done = 0;
  for (size_t fault = 0; done < wanted && !HasFailure(); ++fault) done += failovers.Strike(fault);
  failovers.Check();
}

}  // namespace
}  // namespace hotledger
