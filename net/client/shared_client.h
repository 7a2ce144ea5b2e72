// The client as the C API uses it: many callers, each of which waits for one call at a time.

#ifndef NET_CLIENT_SHARED_CLIENT_H_
#define NET_CLIENT_SHARED_CLIENT_H_

#include <chrono>
#include <memory>
#include <string_view>

#include "hotledger/client.h"

namespace hotledger {

class SharedClient : public Ledger {
 public:
  // Like Submit, but it retries as Run does, so calls that overlap may run in any order. While
  // several are unanswered, it waits for the next reply, to share a frame with others.
  //
  // If the client is idle, this thread does its work for up to `lend`, which saves waking two
  // threads. Callbacks may then run on this thread.
  virtual void Ask(Batch batch, Callback done, std::chrono::milliseconds lend) = 0;

  // Sends the calls that wait.
  virtual void Flush() = 0;

  // Ends every call, now and from now on, as a timeout would.
  virtual void Abandon() = 0;
};

// The threads or tasks that wait for a SharedClient's calls.
class Callers {
 public:
  virtual ~Callers() = default;

  // Runs after each run of callbacks, on the same thread, so that their callers can be woken
  // together. It also runs at other times.
  virtual void Wake() = 0;

  // Whether so many wait for a core, counting `answered` more, that new calls may as well wait too,
  // and fill a larger frame. When that ends, it must call Flush.
  virtual bool Backlogged(size_t answered) const = 0;
};

// Like Connect. `callers` must outlive the client. If `lazy`, it connects only at its first call,
// which keeps trying as after a lost connection.
absl::StatusOr<std::unique_ptr<SharedClient>> ConnectShared(std::string_view addresses,
                                                            const ClientOptions& options,
                                                            Callers* callers, bool lazy = false);

}  // namespace hotledger

#endif  // NET_CLIENT_SHARED_CLIENT_H_
