// The door for HTTP and JSON, and for the console. docs/http.md is the full account.

#ifndef NET_SERVER_HTTP_HTTP_SESSION_H_
#define NET_SERVER_HTTP_HTTP_SESSION_H_

#include <functional>
#include <memory>
#include <string>

#include "net/server/session.h"

namespace hotledger {

// What may be read without a token. Both are quick, and for any thread.
struct HttpProbes {
  std::function<std::string()> metrics;
  std::function<Reply()> health;  // Ok if commands may be sent here.
};

// `probes` must outlive the session.
std::unique_ptr<Session> NewHttpSession(const HttpProbes& probes);

// The status code of the answer to a single command.
int HttpCodeOf(Status status);

}  // namespace hotledger

#endif  // NET_SERVER_HTTP_HTTP_SESSION_H_
