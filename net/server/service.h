// What all doors share: the ledger, who may use it and how fast, the meters, and a thread that
// answers control requests, which may wait for a disk.

#ifndef NET_SERVER_SERVICE_H_
#define NET_SERVER_SERVICE_H_

#include <atomic>
#include <boost/json/fwd.hpp>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>

#include "engine/runtime/pipeline.h"
#include "net/server/access/access.h"
#include "net/server/metrics/meters.h"
#include "net/server/metrics/report.h"
#include "net/server/rate_limit/throttle.h"

namespace hotledger {

// What the program that joins the parts gives a service.
struct Host {
  std::string startup_token{};  // An admin's, unless it is empty.
  PolicyShelf shelf{};
  std::function<absl::Status()> hand_over = [] {
    return absl::InvalidArgumentError("this daemon belongs to no cluster");
  };
  std::function<DiskUse()> measure_disk = [] { return DiskUse{}; };
  std::function<NodeState()> describe = [] { return NodeState{}; };  // Quick, and for any thread.
};

// For any thread.
class Service {
 public:
  // Loads the policy. `pipeline` must outlive the service.
  static absl::StatusOr<std::unique_ptr<Service>> Start(Pipeline& pipeline, Host host);
  ~Service();

  Pipeline& pipeline() { return pipeline_; }
  const Access& access() const { return access_; }
  Throttle& throttle() { return throttle_; }
  Meters& meters() { return meters_; }
  std::atomic<int64_t>& connections() { return connections_; }

  // Answers a control request, later and on another thread.
  void SubmitControl(std::string request, Role role, std::function<void(Reply)> done);

  Readings Read();

  // Ok if commands may be sent here.
  Reply Health();

  // Takes up a policy that another node may have stored, unless it has a later one.
  absl::Status Adopt(const std::string& packed);

  // Lets whoever shows `token` read, in place of the last such token.
  void AcceptStandbys(const std::string& token);

 private:
  using Clock = std::chrono::steady_clock;

  Service(Pipeline& pipeline, Host host);

  void Run(const std::stop_token& stop);
  Reply Answer(std::string_view text, Role role);
  absl::StatusOr<boost::json::object> Do(std::string_view op, const boost::json::object& request);
  absl::Status Change(const std::function<absl::Status(Policy&)>& edit);
  absl::Status Revoke(const boost::json::object& request);
  void StoreRevocations();
  void AcceptTokens();  // Needs the policy's lock.

  Pipeline& pipeline_;
  const std::string startup_hash_;
  const Host host_;
  const Clock::time_point started_ = Clock::now();
  Access access_;
  Throttle throttle_;
  Meters meters_{started_};
  std::atomic<int64_t> connections_ = 0;

  std::mutex disk_mutex_;
  DiskUse disk_ = host_.measure_disk();

  std::mutex policy_mutex_;
  Policy policy_;
  std::string standbys_hash_;
  // Tokens that are revoked in `policy_`, but not yet in the stored policy, by the name that was
  // given to revoke them.
  std::map<std::string, std::vector<TokenRecord>> unstored_revocations_;

  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::function<void()>> tasks_;
  std::jthread thread_;
};

}  // namespace hotledger

#endif  // NET_SERVER_SERVICE_H_
