// The door for Redis clients. docs/redis.md is the full account.

#ifndef NET_SERVER_RESP_RESP_SESSION_H_
#define NET_SERVER_RESP_RESP_SESSION_H_

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "engine/json/json_reader.h"
#include "net/server/session.h"

namespace hotledger {

class RespSession final : public Session {
 public:
  void Receive(std::string_view& input, Link& link) override;
  bool waiting() const override { return waiting_; }
  void Reply(std::string_view replies, Link& link) override;
  void SayGoodbye(Status status, std::string_view message, Link& link) override;

 private:
  using Words = std::span<const std::string_view>;

  // How a reply is to be written.
  enum class Form : uint8_t { kShort, kJson };

  bool AddCommand(Batch& batch);
  void AnswerHere(Link& link);
  void AnswerConnectionCommand(Words arguments, std::string& out);
  void Hello(Words arguments, Link& link);
  bool LogIn(std::string_view token, Link& link);
  std::string_view nil() const { return version_ == 3 ? "_\r\n" : "$-1\r\n"; }

  std::vector<std::string_view> words_;
  std::string name_;  // The first word, in capitals.
  std::vector<JsonToken> tokens_;
  std::unique_ptr<JsonReader> json_;
  hotledger::Reply reply_;

  std::deque<Form> unanswered_;
  std::string client_name_;
  int64_t version_ = 2;
  bool logged_in_ = false;
  bool in_multi_ = false;
  bool waiting_ = false;
};

}  // namespace hotledger

#endif  // NET_SERVER_RESP_RESP_SESSION_H_
