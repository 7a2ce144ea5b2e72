#include "net/server/service.h"

#include <spdlog/spdlog.h>

#include <boost/json/parse.hpp>
#include <utility>

#include "engine/format/reply_codec.h"
#include "engine/json/json_writer.h"
#include "net/server/policy/change_records.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Service>> Service::Start(Pipeline& pipeline, Host host) {
  std::unique_ptr<Service> service(new Service(pipeline, std::move(host)));
  RETURN_IF_ERROR(service->keeper_.Load(service->Describe().address));
  const auto own = service->access_.Find(service->host_.startup_token);
  if (own == nullptr || own->role() != Role::kAdmin || own->scope().narrowed()) {
    spdlog::warn("the start-up token was revoked or has lesser rights, and stays so");
  }
  return service;
}

Service::Service(Pipeline& pipeline, Host host)
    : pipeline_(pipeline),
      host_(std::move(host)),
      throttle_(pipeline.hasher()),
      keeper_(host_.shelf, host_.startup_token.empty() ? "" : TokenHash(host_.startup_token),
              access_, throttle_),
      thread_([this](const std::stop_token& stop) { Run(stop); }) {
  pipeline_.OnSync(
      [this](Clock::duration took, int64_t entries) { meters_.Synced(took, entries); });
}

Service::~Service() {
  pipeline_.OnSync(nullptr);
  const MutexLock lock(lifeline_->mutex);
  lifeline_->cut = true;
}

Readings Service::Read() {
  const MutexLock lock(capacity_mutex_);
  return {host_.describe(),
          capacity_,
          pipeline_.gauges(),
          connections_,
          throttle_.in_flight(),
          std::chrono::floor<std::chrono::seconds>(Clock::now() - started_).count(),
          keeper_.copies(),
          Readiness().ok()};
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

void Service::SubmitControl(std::string request, std::shared_ptr<const Credential> sender,
                            std::function<void(Reply)> done) {
  Post([this, request = std::move(request), sender = std::move(sender), done = std::move(done)] {
    done(AnswerControl(request, *sender));
  });
}

void Service::RecordChangesOf(Job& job) {
  job.deliver = [this, lifeline = lifeline_, deliver = std::move(job.deliver),
                 rest = std::span<const Request>(job.requests)](Answer& answer) mutable {
    if (const MutexLock lock(lifeline->mutex); !lifeline->cut)
      RecordChanges(rest.first(answer.count), answer);
    rest = rest.subspan(answer.count);
    deliver(answer);
  };
}

void Service::RecordChanges(std::span<const Request> requests, const Answer& answer) {
  Reader replies(answer.replies);
  for (const Request& request : requests) {
    const std::string_view record = replies.Record();
    if (!request.valid || !SetsClockOrRetention(OpOf(request.command))) continue;
    Reply reply;
    INVARIANT(DecodeReply(record, reply));
    if (!reply.ok() || reply.replayed) continue;
    std::string command;
    AppendJson(command, RecordedCommand{std::string(request.command)}.Decode().value());
    keeper_.Note(DescribeChange(boost::json::parse(command).as_object(),
                                std::string(answer.job->author().token), ClockReading::Now().wall,
                                reply.seq));
  }
  Post([this] { keeper_.StoreWhatWaits(); });
}

void Service::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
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
  for (Clock::time_point tick = started_ + kTick; !stop.stop_requested();) {
    if (const std::function<void()> task = NextTask(stop, tick)) task();
    if (const ClockReading now = ClockReading::Now(); now.steady >= tick) {
      meters_.Tick(now.steady, now.wall);
      tick = now.steady + kTick;
      DateUses();
      Health().ok() ? StoreUsesIfDue(now.steady) : keeper_.DropUnstoredCopies();
      keeper_.StoreWhatWaits();
      const Capacity capacity = MeasureCapacity(now.steady);
      const MutexLock lock(capacity_mutex_);
      capacity_ = capacity;
    }
  }
  if (!stopping_in_order_) return;
  // A node of a cluster doesn't wait for etcd just to store when tokens were used.
  DateUses();
  Describe().address.empty() ? keeper_.StoreLastUses() : keeper_.StoreWhatWaits();
}

void Service::StoreUsesIfDue(Clock::time_point now) {
  if (now < uses_due_) return;
  uses_stored_ = now;
  uses_due_ = now + kStoreUsesEvery;
  keeper_.StoreLastUses();
}

void Service::DateUses() {
  access_.DateUses(std::chrono::floor<std::chrono::seconds>(ClockReading::Now().wall));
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

}  // namespace hotledger
