// Serves Redis clients. docs/redis.md is the reference.

#ifndef NET_SERVER_RESP_RESP_SESSION_H_
#define NET_SERVER_RESP_RESP_SESSION_H_

#include <deque>
#include <functional>
#include <string>
#include <vector>

#include "engine/json/json_reader.h"
#include "net/server/resp/scripts.h"
#include "net/server/resp/sentinel.h"
#include "net/server/session.h"

namespace hotledger {

// What the sessions of one node share.
struct RespNode {
  // Network threads call this, so it must not block. `reached` is the address to which the client
  // connected.
  std::function<RespTopology(const Address& reached)> topology = [](const Address& reached) {
    return RespTopology{.leader = reached};
  };
  ScriptDigests scripts;
};

class RespSession final : public Session {
 public:
  // `node` must outlive the session.
  explicit RespSession(RespNode& node) : node_(node) {}

  void Receive(std::string_view& input, Link& link) override;
  bool waiting() const override { return waiting_; }
  void Reply(std::string_view replies, Link& link) override;
  bool subscribed() const override { return sentinel_.subscribed(); }
  void Announce(Link& link) override;
  void SayGoodbye(Status status, std::string_view message, Link& link) override;

 private:
  // Whether a reply is written as [status, balance, replayed] or as JSON.
  enum class Form : uint8_t { kShort, kJson };

  bool AddCommand(Batch& batch);
  bool AddCall(Batch& batch);
  bool AddVerb(const std::string& name, RespWords arguments, bool read_only, Batch& batch);
  bool Refuse(std::string error);

  void AnswerHere(Link& link);
  void AnswerInTransaction(std::string& out);
  void AnswerSubscriber(RespWords arguments, std::string& out) const;
  bool AnswerClient(RespWords arguments, std::string& out);
  void AnswerScript(RespWords arguments, std::string& out);
  void AnswerConnectionCommand(RespWords arguments, Link& link);
  void Hello(RespWords arguments, Link& link);
  bool LogIn(std::string_view token, Link& link);
  RespTopology Topology(Link& link) const { return node_.topology(link.local_address()); }

  // RESP2 can't tell an event from a reply, so a subscriber may send only a few commands.
  bool only_listening() const { return version_ == RespVersion::k2 && subscribed(); }

  RespNode& node_;
  Sentinel sentinel_;

  std::vector<std::string_view> words_;
  std::string name_;     // The first word, in capitals.
  std::string refusal_;  // The error for the current request, if it is a malformed ledger command.
  std::vector<std::string_view> call_arguments_;
  std::vector<JsonToken> tokens_;
  std::unique_ptr<JsonReader> json_;
  hotledger::Reply reply_;

  std::deque<Form> unanswered_;
  std::string client_name_;
  RespVersion version_ = RespVersion::k2;
  bool logged_in_ = false;
  bool in_multi_ = false;
  bool waiting_ = false;
};

}  // namespace hotledger

#endif  // NET_SERVER_RESP_RESP_SESSION_H_
