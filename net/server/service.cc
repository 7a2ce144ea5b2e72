#include "net/server/service.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <utility>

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
  const std::scoped_lock lock(disk_mutex_);
  return {host_.describe(),
          disk_,
          pipeline_.gauges(),
          connections_,
          throttle_.in_flight(),
          std::chrono::floor<std::chrono::seconds>(Clock::now() - started_).count()};
}

Reply Service::Health() {
  const Pipeline::Gauges gauges = pipeline_.gauges();
  if (gauges.failed) return {.status = Status::kUnreachable, .message = "the ledger has stopped"};
  if (!gauges.standing_by) return {};
  const NodeState node = host_.describe();
  return NotLeader(node.role == "leader" ? "" : node.leader);
}

void Service::SubmitControl(std::string request, Role role, std::function<void(Reply)> done) {
  const std::scoped_lock lock(mutex_);
  tasks_.emplace_back([this, request = std::move(request), role, done = std::move(done)] {
    done(Answer(request, role));
  });
  wake_.notify_one();
}

void Service::Run(const std::stop_token& stop) {
  constexpr std::chrono::seconds kTick{1};
  for (Clock::time_point tick = started_ + kTick; !stop.stop_requested();) {
    std::unique_lock lock(mutex_);
    if (wake_.wait_until(lock, stop, tick, [&] { return !tasks_.empty(); })) {
      const std::function<void()> task = std::move(tasks_.front());
      tasks_.pop_front();
      lock.unlock();
      task();
    } else {
      lock.unlock();
    }
    if (const ClockReading now = ClockReading::Now(); now.steady >= tick) {
      meters_.Tick(now.steady, now.wall);
      tick = now.steady + kTick;
      const DiskUse disk = host_.measure_disk();
      const std::scoped_lock disk_lock(disk_mutex_);
      disk_ = disk;
    }
  }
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
    spdlog::info("the flow rules were changed");
  } else if (op == "add_token" || op == "revoke_token") {
    const auto edit = op == "add_token" ? AddToken : RevokeToken;
    RETURN_IF_ERROR(Change([&](Policy& policy) { return edit(request, startup_hash_, policy); }));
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

  const std::scoped_lock lock(policy_mutex_);
  if (op.ends_with("flow")) return FlowJson(policy_.flow);
  return boost::json::object{{"tokens", TokensJson(AcceptedTokens(policy_, startup_hash_))}};
}

absl::Status Service::Change(const std::function<absl::Status(Policy&)>& edit) {
  while (true) {
    ASSIGN_OR_RETURN(const std::string before, host_.shelf.load());
    ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(before));
    RETURN_IF_ERROR(edit(policy));
    // A node whose start-up token is already shared can then start while etcd takes no writes.
    if (PackPolicy(policy) == before) return Adopt(before);
    ++policy.version;
    const std::string after = PackPolicy(policy);
    ASSIGN_OR_RETURN(const bool replaced, host_.shelf.replace(before, after));
    if (replaced) return Adopt(after);
  }
}

absl::Status Service::Adopt(const std::string& packed) {
  ASSIGN_OR_RETURN(Policy policy, UnpackPolicy(packed));
  const std::scoped_lock lock(policy_mutex_);
  if (policy.version < policy_.version) return absl::OkStatus();
  if (Encode(policy.flow) != Encode(policy_.flow)) throttle_.Set(policy.flow);
  policy_ = std::move(policy);
  AcceptTokens();
  return absl::OkStatus();
}

void Service::AcceptStandbys(const std::string& token) {
  const std::scoped_lock lock(policy_mutex_);
  standbys_hash_ = TokenHash(token);
  AcceptTokens();
}

void Service::AcceptTokens() {
  std::vector<TokenRecord> tokens = AcceptedTokens(policy_, startup_hash_);
  if (!standbys_hash_.empty()) tokens.push_back({"standby", Role::kRead, standbys_hash_});
  access_.Accept(tokens);
}

}  // namespace hotledger
