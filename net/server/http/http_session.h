// Serves commands as JSON over HTTP, the probes and the console. docs/http.md is the reference.

#ifndef NET_SERVER_HTTP_HTTP_SESSION_H_
#define NET_SERVER_HTTP_HTTP_SESSION_H_

#include <functional>
#include <memory>
#include <string>

#include "net/server/session.h"

namespace hotledger {

// The endpoints that need no token. Network threads call them, so they must not block.
struct HttpProbes {
  std::function<std::string()> metrics;
  std::function<Reply()> health;       // Ok if commands may be sent here.
  std::function<Reply()> liveness{};   // Ok unless the process needs a restart.
  std::function<Reply()> readiness{};  // Ok on a leader, and on a standby that has caught up.
};

// `probes` must outlive the session.
std::unique_ptr<Session> NewHttpSession(const HttpProbes& probes);

// The HTTP status code for a single command that is answered with `status`.
int HttpCodeOf(Status status);

}  // namespace hotledger

#endif  // NET_SERVER_HTTP_HTTP_SESSION_H_
