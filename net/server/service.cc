#include "net/server/service.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <utility>

#include "absl/strings/escaping.h"
#include "engine/format/reply_codec.h"
#include "net/server/policy/policy_requests.h"

namespace hotledger {
namespace {

struct ControlOp {
  std::string_view name;
  Role role;
  bool needs_leader = false;
};

constexpr std::array kControlOps = std::to_array<ControlOp>({
    {"status", Role::kRead},
    {"flow", Role::kRead},
    {"set_flow", Role::kAdmin, true},
    {"tokens", Role::kAdmin},
    {"add_token", Role::kAdmin, true},
    {"revoke_token", Role::kAdmin, true},
    {"policy", Role::kAdmin},
    {"handover", Role::kAdmin, true},
});

Reply UnknownControlOp() {
  Reply reply{.status = Status::kInvalid,
              .message = "a control request must be a JSON object whose \"op\" is one of:"};
  for (const ControlOp& op : kControlOps) reply.message.append(" ").append(op.name);
  return reply;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Start(Pipeline& pipeline, Host host) {
  ASSIGN_OR_RETURN(const std::string packed, host.shelf.load());
  std::unique_ptr<Service> service(new Service(pipeline, std::move(host)));
  RETURN_IF_ERROR(service->Adopt(packed));
  if (const std::string node = service->host_.describe().address; !node.empty()) {
    RETURN_IF_ERROR(service->Change([&](Policy& policy) {
      ShareStartupToken(node, service->startup_hash_, policy);
      return absl::OkStatus();
    }));
  }
  const auto own = service->access_.Find(service->host_.startup_token);
  if (own == nullptr || own->token.role != Role::kAdmin) {
    spdlog::warn("the start-up token was revoked or has a lesser role, and stays so");
  }
  return service;
}

Service::Service(Pipeline& pipeline, Host host)
    : pipeline_(pipeline),
      startup_hash_(host.startup_token.empty() ? "" : TokenHash(host.startup_token)),
      host_(std::move(host)),
      throttle_(pipeline.hasher()),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {
  pipeline_.OnSync(
      [this](Clock::duration took, int64_t entries) { meters_.Synced(took, entries); });
}

Service::~Service() { pipeline_.OnSync(nullptr); }

Readings Service::Read() {
  const MutexLock lock(capacity_mutex_);
  return {host_.describe(),
          capacity_,
          pipeline_.gauges(),
          connections_,
          throttle_.in_flight(),
          std::chrono::floor<std::chrono::seconds>(Clock::now() - started_).count()};
}

Reply Service::Health() {
  const EngineGauges gauges = pipeline_.gauges();
  if (gauges.failed) return {.status = Status::kUnreachable, .message = "the ledger has stopped"};
  if (!gauges.standing_by) return {};
  const NodeState node = host_.describe();
  return NotLeader(node.role == "leader" ? "" : node.leader);
}

Reply Service::Liveness() {
  const Reply health = Health();
  return health.status == Status::kNotLeader ? Reply{} : health;
}

Reply Service::Readiness() {
  Reply health = Health();
  if (health.status != Status::kNotLeader) return health;
  const NodeState node = host_.describe();
  if (node.caught_up) return {};
  // Probes need no token, so leave out the node's problem, which may name etcd's members.
  health.message = "this standby is behind, or out of touch with the cluster; see hotledger status";
  return health;
}

void Service::SubmitControl(std::string request, Role role, std::function<void(Reply)> done) {
  const MutexLock lock(mutex_);
  tasks_.emplace_back([this, request = std::move(request), role, done = std::move(done)] {
    done(Answer(request, role));
  });
  wake_.notify_one();
}

// Returns null if no task arrives before `deadline` or a stop request.
std::function<void()> Service::NextTask(const std::stop_token& stop, Clock::time_point deadline) {
  MutexLock lock(mutex_);
  // The wait holds the lock whenever it calls this, which the analysis can't see.
  const auto has_task = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS { return !tasks_.empty(); };
  if (!wake_.wait_until(lock, stop, deadline, has_task)) return nullptr;
  std::function<void()> task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

void Service::Run(const std::stop_token& stop) {
  constexpr std::chrono::seconds kTick{1};
  for (Clock::time_point tick = started_ + kTick; !stop.stop_requested();) {
    if (const std::function<void()> task = NextTask(stop, tick)) task();
    if (const ClockReading now = ClockReading::Now(); now.steady >= tick) {
      meters_.Tick(now.steady, now.wall);
      tick = now.steady + kTick;
      StoreRevocations();
      const Capacity capacity = MeasureCapacity(now.steady);
      const MutexLock lock(capacity_mutex_);
      capacity_ = capacity;
    }
  }
}

Capacity Service::MeasureCapacity(Clock::time_point now) {
  const DiskUse disk = host_.measure_disk();
  const MemoryUse memory = memory_.Measure();
  // The key filter's memory grows in rare jumps, but what is reserved for the next one grows with
  // every key.
  const int64_t reserved = pipeline_.gauges().size.reserved_memory_bytes;
  return {disk, memory, disk_forecast_.Add(now, disk.used_bytes, disk.free_bytes),
          memory_forecast_.Add(now, memory.used_bytes + reserved, memory.free_bytes - reserved)};
}

Reply Service::Answer(std::string_view text, Role role) {
  boost::json::error_code malformed;
  const boost::json::value request = boost::json::parse(text, malformed);
  const boost::json::value* name = request.find_pointer("/op", malformed);
  const auto* op = std::find_if(kControlOps.begin(), kControlOps.end(), [&](const ControlOp& one) {
    return name != nullptr && name->is_string() && name->get_string() == one.name;
  });
  if (op == kControlOps.end()) return UnknownControlOp();
  if (role < op->role) return {.status = Status::kUnauthorized, .message = BeyondRole(role)};
  if (Reply health = Health(); op->needs_leader && !health.ok()) return health;

  absl::StatusOr<boost::json::object> result = Do(op->name, request.get_object());
  if (!result.ok()) {
    return {.status = absl::IsInvalidArgument(result.status())     ? Status::kInvalid
                      : absl::IsNotFound(result.status())          ? Status::kNotFound
                      : absl::IsResourceExhausted(result.status()) ? Status::kOverloaded
                                                                   : Status::kOutcomeUnknown,
            .message = std::string(result.status().message())};
  }
  (*result)["status"] = "ok";
  return {.document = boost::json::serialize(*result)};
}

absl::StatusOr<boost::json::object> Service::Do(std::string_view op,
                                                const boost::json::object& request) {
  if (op == "set_flow") {
    RETURN_IF_ERROR(Change([&](Policy& policy) { return SetFlow(request, policy); }));
    spdlog::info("the rate limits were changed");
  } else if (op == "add_token" || op == "revoke_token") {
    const auto add = [&](Policy& policy) { return AddToken(request, startup_hash_, policy); };
    RETURN_IF_ERROR(op == "add_token" ? Change(add) : Revoke(request));
    spdlog::info("the token {} was {}", boost::json::serialize(request.at("name")),
                 op == "add_token" ? "added" : "revoked");
  } else {
    RETURN_IF_ERROR(CheckFields(request, {}));
  }
  if (op == "handover") {
    RETURN_IF_ERROR(host_.hand_over());
    return boost::json::object{};
  }
  if (op == "status") return StatusJson(Read(), meters_.totals(), meters_.recent(Clock::now()));

  const MutexLock lock(policy_mutex_);
  if (op.ends_with("flow")) return FlowJson(policy_.flow);
  if (op == "policy")
    return boost::json::object{{"policy", absl::Base64Escape(PackForBackup(policy_))}};
  return boost::json::object{{"tokens", TokensJson(AcceptedTokens(policy_, startup_hash_))}};
}

absl::Status Service::Change(const std::function<absl::Status(Policy&)>& edit) {
  while (true) {
    ASSIGN_OR_RETURN(const std::string before, host_.shelf.load());
    ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(before));
    {
      const MutexLock lock(policy_mutex_);
      for (const auto& [name, tokens] : unstored_revocations_) RevokeAll(tokens, policy);
    }
    RETURN_IF_ERROR(edit(policy));
    // A node whose start-up token is already shared can then start while etcd takes no writes.
    if (PackPolicy(policy) == before) return Adopt(before);
    ++policy.version;
    const std::string after = PackPolicy(policy);
    ASSIGN_OR_RETURN(const bool replaced, host_.shelf.replace(before, after));
    if (!replaced) continue;
    RETURN_IF_ERROR(Adopt(after));
    const MutexLock lock(policy_mutex_);
    for (const auto& [name, tokens] : std::exchange(unstored_revocations_, {})) {
      spdlog::info("the revocation of the token \"{}\" is now stored", name);
    }
    return absl::OkStatus();
  }
}

// A token is revoked because it may have leaked, so it stops working even if that can't be stored.
absl::Status Service::Revoke(const boost::json::object& request) {
  const boost::json::value* field = request.if_contains("name");
  const std::string name(field != nullptr && field->is_string() ? field->get_string().c_str() : "");
  MutexLock lock(policy_mutex_);
  const bool repeated = unstored_revocations_.contains(name);
  lock.unlock();
  absl::Status status = Change([&](Policy& policy) {
    absl::Status revoked = RevokeToken(request, startup_hash_, policy);
    return repeated && absl::IsNotFound(revoked) ? absl::OkStatus() : revoked;
  });
  if (status.ok() || absl::IsInvalidArgument(status) || absl::IsNotFound(status)) return status;

  lock.lock();
  Policy policy = policy_;
  if (RevokeToken(request, startup_hash_, policy).ok()) {
    for (TokenRecord& token : NewlyRevoked(policy_, policy, startup_hash_))
      unstored_revocations_[name].push_back(std::move(token));
    policy_ = std::move(policy);
    AcceptTokens();
  } else if (!repeated) {
    return status;
  }
  const std::string message = fmt::format(
      "this daemon now refuses the token \"{}\", but could not store that ({}); it tries again "
      "every second, and a restart before it succeeds would make the token valid again",
      name, std::string(status.message()));
  if (!repeated) spdlog::warn("{}", message);
  return {status.code(), message};
}

void Service::StoreRevocations() {
  if (const MutexLock lock(policy_mutex_); unstored_revocations_.empty()) return;
  Change([](Policy& /*policy*/) { return absl::OkStatus(); }).IgnoreError();
}

absl::Status Service::Adopt(const std::string& packed) {
  ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(packed));
  const MutexLock lock(policy_mutex_);
  if (policy.version < policy_.version) return absl::OkStatus();
  if (Encode(policy.flow) != Encode(policy_.flow)) throttle_.Set(policy.flow);
  for (const auto& [name, tokens] : unstored_revocations_) RevokeAll(tokens, policy);
  policy_ = std::move(policy);
  AcceptTokens();
  return absl::OkStatus();
}

void Service::AcceptStandbys(const std::string& token) {
  const MutexLock lock(policy_mutex_);
  standbys_hash_ = TokenHash(token);
  AcceptTokens();
}

void Service::AcceptTokens() {
  std::vector<TokenRecord> tokens = AcceptedTokens(policy_, startup_hash_);
  if (!standbys_hash_.empty()) tokens.push_back({"standby", Role::kRead, standbys_hash_});
  access_.Accept(tokens);
}

}  // namespace hotledger
