// What all protocols share: the ledger, the tokens, the rate limits and the metrics. It also runs
// the thread that answers control requests, which may block on a disk.

#ifndef NET_SERVER_SERVICE_H_
#define NET_SERVER_SERVICE_H_

#include <atomic>
#include <boost/json/fwd.hpp>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "engine/base/mutex.h"
#include "engine/runtime/pipeline.h"
#include "net/server/access/access.h"
#include "net/server/metrics/forecast.h"
#include "net/server/metrics/meters.h"
#include "net/server/metrics/report.h"
#include "net/server/rate_limit/throttle.h"

namespace hotledger {

// What a Service needs from the daemon around it.
struct Host {
  std::string startup_token{};  // An admin token, or empty for none.
  PolicyShelf shelf{};
  std::function<absl::Status()> hand_over = [] {
    return absl::InvalidArgumentError("this daemon belongs to no cluster");
  };
  std::function<DiskUse()> measure_disk = [] { return DiskUse{}; };
  // Network threads call this, so it must be thread-safe and must not block.
  std::function<NodeState()> describe = [] { return NodeState{}; };
};

// Thread-safe.
class Service {
 public:
  // Loads the policy, which is the tokens and the rate limits. `pipeline` must outlive the service.
  static absl::StatusOr<std::unique_ptr<Service>> Start(Pipeline& pipeline, Host host);
  ~Service();

  Pipeline& pipeline() { return pipeline_; }
  const Access& access() const { return access_; }
  Throttle& throttle() { return throttle_; }
  Meters& meters() { return meters_; }
  std::atomic<int64_t>& connections() { return connections_; }

  // Queues a control request. `done` gets the reply later, on the service's thread.
  void SubmitControl(std::string request, Role role, std::function<void(Reply)> done);

  Readings Read();

  // Ok if commands may be sent here.
  Reply Health();

  // Ok unless the ledger has stopped. Trouble with other nodes or with etcd doesn't count.
  Reply Liveness();

  // Ok if commands may be sent here, or if this is a standby that has caught up.
  Reply Readiness();

  NodeState Describe() const { return host_.describe(); }

  // Applies a policy that this or another node stored, unless a later version is in force.
  absl::Status Adopt(const std::string& packed);

  // Accepts `token` as the read token of standbys, and stops accepting their previous one.
  void AcceptStandbys(const std::string& token);

 private:
  using Clock = std::chrono::steady_clock;

  Service(Pipeline& pipeline, Host host);

  void Run(const std::stop_token& stop);
  std::function<void()> NextTask(const std::stop_token& stop, Clock::time_point deadline);
  Capacity MeasureCapacity(Clock::time_point now);
  Reply Answer(std::string_view text, Role role);
  absl::StatusOr<boost::json::object> Do(std::string_view op, const boost::json::object& request);
  absl::Status Change(const std::function<absl::Status(Policy&)>& edit);
  absl::Status Revoke(const boost::json::object& request);
  void StoreRevocations();
  void AcceptTokens() ABSL_EXCLUSIVE_LOCKS_REQUIRED(policy_mutex_);

  Pipeline& pipeline_;
  const std::string startup_hash_;
  const Host host_;
  const Clock::time_point started_ = Clock::now();
  Access access_;
  Throttle throttle_;
  Meters meters_{started_};
  std::atomic<int64_t> connections_ = 0;

  // Only MeasureCapacity uses these three.
  const MemoryGauge memory_;
  Forecast disk_forecast_;
  Forecast memory_forecast_;
  Mutex capacity_mutex_;
  Capacity capacity_ ABSL_GUARDED_BY(capacity_mutex_) = MeasureCapacity(started_);

  Mutex policy_mutex_;
  Policy policy_ ABSL_GUARDED_BY(policy_mutex_);
  std::string standbys_hash_ ABSL_GUARDED_BY(policy_mutex_);
  // By name: the tokens that are refused, although storing that has failed so far.
  std::map<std::string, std::vector<TokenRecord>> unstored_revocations_
      ABSL_GUARDED_BY(policy_mutex_);

  Mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // NET_SERVER_SERVICE_H_
