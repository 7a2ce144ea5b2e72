// What all protocols share: the ledger, the tokens, the rate limits and the metrics. It also runs
// the thread that answers control requests, which may block on a disk.

#ifndef NET_SERVER_SERVICE_H_
#define NET_SERVER_SERVICE_H_

#include <atomic>
#include <boost/json/fwd.hpp>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "engine/base/mutex.h"
#include "engine/runtime/pipeline.h"
#include "net/server/access/access.h"
#include "net/server/metrics/forecast.h"
#include "net/server/metrics/meters.h"
#include "net/server/metrics/report.h"
#include "net/server/policy/policy_keeper.h"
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
  void SubmitControl(std::string request, std::shared_ptr<const Credential> sender,
                     std::function<void(Reply)> done);

  // Wraps the job's `deliver`, so that its commands that set the clock or the retention
  // are recorded with their sender, even if the connection closes before they are answered.
  void RecordChangesOf(Job& job);

  // Has the destructor store when tokens were last used. Don't call it if the ledger's folder is
  // lost, because another may have taken its place.
  void StoreAtStop() { stopping_in_order_ = true; }

  Readings Read();

  // Ok if commands may be sent here.
  Reply Health();

  // Ok unless the ledger has stopped. Trouble with other nodes or with etcd doesn't count.
  Reply Liveness();

  // Ok if commands may be sent here, or if this is a standby that has caught up.
  Reply Readiness();

  NodeState Describe() const { return host_.describe(); }

  // Applies a policy that this or another node stored, unless a later version is in force.
  absl::Status Adopt(const std::string& packed) { return keeper_.Adopt(packed); }

  // Accepts `token` as the read token of standbys, and stops accepting their previous one.
  void AcceptStandbys(const std::string& token) { keeper_.AcceptStandbys(token); }

 private:
  using Clock = std::chrono::steady_clock;

  static constexpr std::chrono::seconds kTick{1};
  static constexpr std::chrono::minutes kStoreUsesEvery{5};

  // Lets a job that outlives the service find out that it has gone.
  struct Lifeline {
    Mutex mutex;
    bool cut ABSL_GUARDED_BY(mutex) = false;
  };

  Service(Pipeline& pipeline, Host host);

  void Run(const std::stop_token& stop);
  std::function<void()> NextTask(const std::stop_token& stop, Clock::time_point deadline);
  Capacity MeasureCapacity(Clock::time_point now);
  void RecordChanges(std::span<const Request> requests, const Answer& answer);
  void Post(std::function<void()> task);
  void DateUses();
  void StoreUsesIfDue(Clock::time_point now);

  // These are in service_requests.cc.
  Reply AnswerControl(std::string_view text, const Credential& sender);
  absl::StatusOr<boost::json::object> Do(std::string_view op, const boost::json::object& request,
                                         const Credential& sender);
  absl::Status ChangePolicy(std::string_view op, const boost::json::object& request,
                            const TokenContext& context);
  absl::Status NoteCopy(const boost::json::object& request, const std::string& sender);
  boost::json::object Show(TokenRecord token, Time now);

  Pipeline& pipeline_;
  const Host host_;
  const Clock::time_point started_ = Clock::now();
  Access access_;
  Throttle throttle_;
  PolicyKeeper keeper_;
  Meters meters_{started_};
  std::atomic<int64_t> connections_ = 0;
  std::atomic<bool> stopping_in_order_ = false;
  const std::shared_ptr<Lifeline> lifeline_ = std::make_shared<Lifeline>();

  // When the tokens' last uses and the records of copies were stored, and when they next will be.
  // Only the service's thread uses these two.
  Clock::time_point uses_stored_{};
  Clock::time_point uses_due_ = started_ + kStoreUsesEvery;

  // Only MeasureCapacity uses these three.
  const MemoryGauge memory_;
  Forecast disk_forecast_;
  Forecast memory_forecast_;
  Mutex capacity_mutex_;
  Capacity capacity_ ABSL_GUARDED_BY(capacity_mutex_) = MeasureCapacity(started_);

  Mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // NET_SERVER_SERVICE_H_
