#ifndef TOOLS_SERVE_H_
#define TOOLS_SERVE_H_

#include <string>

#include "absl/status/status.h"

namespace hotledger {

struct ServeFlags {
  std::string data;
  int shards = 0;
  std::string token_file;

  // A door without an address stays shut.
  std::string listen = "127.0.0.1:7411";
  std::string resp;
  std::string http;
  std::string tls_cert;
  std::string tls_key;
  bool allow_plaintext = false;
};

// Runs the daemon until SIGTERM or SIGINT, or until its storage fails.
absl::Status Serve(const ServeFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_SERVE_H_
