// The field numbers here are those of etcd's rpc.proto and kv.proto.

#include "storage/cluster/etcd_client.h"

#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>
#include <grpcpp/version_info.h>

#include <atomic>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <thread>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/match.h"
#include "engine/base/check.h"
#include "engine/base/mutex.h"

// From 1.65 on, gRPC logs through Abseil.
#if GRPC_CPP_VERSION_MINOR >= 65
#include "absl/log/globals.h"
#endif

namespace hotledger {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

constexpr std::chrono::milliseconds kEtcdAttempt{1000};
constexpr std::chrono::milliseconds kEtcdCompaction{10'000};

void WriteRange(pbf_writer request, const Etcd::Range& range) {
  request.add_bytes(1, range.key);
  if (!range.end.empty()) request.add_bytes(2, range.end);
  if (range.limit != 0) request.add_int64(3, range.limit);
  if (range.revision != 0) request.add_int64(4, range.revision);
  if (range.keys_only) request.add_bool(8, true);
}

std::string TxnRequest(const Etcd::Transaction& transaction) {
  constexpr int kCompare = 1;
  constexpr int kSuccess = 2;
  constexpr int kFailure = 3;
  std::string bytes;
  pbf_writer request(bytes);
  for (const auto& [key, value] : transaction.expected) {
    pbf_writer compare(request, kCompare);
    compare.add_enum(2, value.empty() ? 0 : 3);  // Compare its version, or its value.
    compare.add_bytes(3, key);
    value.empty() ? compare.add_int64(4, 0) : compare.add_bytes(7, value);
  }
  for (const protozero::pbf_tag_type branch : {kSuccess + 0U, kFailure + 0U}) {
    for (const Etcd::Range& range : transaction.reads) {
      pbf_writer op(request, branch);
      WriteRange({op, 1}, range);
    }
  }
  for (const auto& [key, value] : transaction.puts) {
    pbf_writer op(request, kSuccess);
    pbf_writer put(op, 2);
    put.add_bytes(1, key);
    put.add_bytes(2, value);
  }
  for (const Etcd::Range& range : transaction.erasures) {
    pbf_writer op(request, kSuccess);
    WriteRange({op, 3}, range);
  }
  return bytes;
}

// Returns the field of `message` that has this number, or an empty string.
std::string BytesField(pbf_reader message, protozero::pbf_tag_type number) {
  return message.next(number, protozero::pbf_wire_type::length_delimited) ? message.get_bytes()
                                                                          : "";
}

int64_t NumberField(pbf_reader message, protozero::pbf_tag_type number) {
  return message.next(number, protozero::pbf_wire_type::varint) ? message.get_int64() : 0;
}

template <class Visit>
void ForEachMessage(pbf_reader message, protozero::pbf_tag_type number, Visit visit) {
  while (message.next(number, protozero::pbf_wire_type::length_delimited))
    visit(message.get_message());
}

Etcd::Result TxnResult(pbf_reader response) {
  Etcd::Result result;
  result.as_expected = NumberField(response, 2) != 0;
  ForEachMessage(response, 1, [&](pbf_reader header) { result.revision = NumberField(header, 3); });
  ForEachMessage(response, 3, [&](pbf_reader op) {
    ForEachMessage(op, 1, [&](pbf_reader range) {
      std::vector<Etcd::Item>& items = result.reads.emplace_back();
      ForEachMessage(range, 2, [&](pbf_reader item) {
        items.push_back({BytesField(item, 1), BytesField(item, 5)});
      });
    });
  });
  return result;
}

bool IsFromLeader(pbf_reader status) {
  int64_t member = 0;
  ForEachMessage(status, 1, [&](pbf_reader header) { member = NumberField(header, 2); });
  return member == NumberField(status, 4);
}

// etcd uses one gRPC code for several errors, such as for a full database and for too many
// requests, so most of these go by their text, as they do in etcd's own client.
absl::StatusCode CodeOfEtcdError(const grpc::Status& status) {
  const auto says = [&](const char* text) {
    return absl::StrContains(status.error_message(), text);
  };
  if (says("database space exceeded")) return absl::StatusCode::kResourceExhausted;
  if (says("authentication is not enabled")) return absl::StatusCode::kFailedPrecondition;
  if (status.error_code() == grpc::OUT_OF_RANGE) return absl::StatusCode::kOutOfRange;
  if (says("permission denied")) return absl::StatusCode::kPermissionDenied;
  return absl::StatusCode::kUnavailable;
}

class EtcdClient final : public Etcd {
 public:
  EtcdClient(EtcdOptions options, bool tls)
      : options_(std::move(options)),
        credentials_(tls ? grpc::SslCredentials({options_.ca, options_.key, options_.certificate})
                         : grpc::InsecureChannelCredentials()) {}

  absl::StatusOr<Result> Run(const Transaction& transaction,
                             std::chrono::milliseconds patience) override {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    const std::string request = TxnRequest(transaction);
    while (true) {
      Result result;
      const absl::Status status =
          Call("KV/Txn", request, kEtcdAttempt,
               {absl::StatusCode::kResourceExhausted, absl::StatusCode::kOutOfRange},
               [&](pbf_reader response) { result = TxnResult(response); });
      if (status.ok()) {
        if (result.reads.size() == transaction.reads.size()) return result;
        return absl::UnavailableError(kMalformed);
      }
      if (!absl::IsUnavailable(status) || std::chrono::steady_clock::now() >= deadline) {
        return status;
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    }
  }

  absl::Status Compact(int64_t revision) override {
    std::string request;
    pbf_writer(request).add_int64(1, revision);
    pbf_writer(request).add_bool(2, true);
    const absl::Status status =
        Call("KV/Compact", request, kEtcdCompaction,
             {absl::StatusCode::kPermissionDenied, absl::StatusCode::kOutOfRange},
             [](pbf_reader /*response*/) {});
    return absl::IsOutOfRange(status) ? absl::OkStatus() : status;  // Someone else has done it.
  }

  absl::StatusOr<MemberStatus> Inspect() override {
    MemberStatus member;
    int64_t other_leader = 0;
    RETURN_IF_ERROR(Call("Maintenance/Status", "", kEtcdAttempt,
                         {absl::StatusCode::kPermissionDenied}, [&](pbf_reader response) {
                           member = {.version = BytesField(response, 2),
                                     .used_bytes = NumberField(response, 9),
                                     .quota_bytes = NumberField(response, 12)};
                           other_leader = IsFromLeader(response) ? 0 : NumberField(response, 4);
                         }));

    if (sought_leader_.exchange(other_leader) != other_leader && other_leader != 0) MoveToLeader();
    return member;
  }

 private:
  static constexpr const char* kMalformed = "etcd sent a malformed answer";

  struct Channel {
    std::string url;
    grpc::GenericStub stub;
    std::string token{};
  };

  // Makes one attempt. An error that is not among `expected` becomes kUnavailable, and the next
  // attempt is then on a new connection to the next member. That logs in afresh, which is how the
  // client follows etcd when a token expires, or when authentication is turned on or off.
  absl::Status Call(const std::string& method, const std::string& request,
                    std::chrono::milliseconds limit,
                    std::initializer_list<absl::StatusCode> expected,
                    absl::FunctionRef<void(pbf_reader)> parse) {
    std::shared_ptr<Channel> channel;
    absl::Status status;
    try {
      ASSIGN_OR_RETURN(channel, Current());
      const absl::StatusOr<std::string> response = Send(*channel, method, request, limit);
      status = response.status();
      if (response.ok()) parse(pbf_reader(*response));
    } catch (const protozero::exception& /*malformed*/) {
      status = absl::UnavailableError(kMalformed);
    }
    if (status.ok() || absl::c_linear_search(expected, status.code())) return status;
    const MutexLock lock(mutex_);
    if (channel_ == channel) channel_ = nullptr;
    return absl::UnavailableError(status.message());
  }

  absl::Status LogIn(Channel& channel) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    std::string request;
    pbf_writer(request).add_string(1, options_.user);
    pbf_writer(request).add_string(2, options_.password);
    const absl::StatusOr<std::string> response =
        Send(channel, "Auth/Authenticate", request, 2 * kEtcdAttempt);
    const bool auth_off = absl::IsFailedPrecondition(response.status());
    if (!response.ok() && !auth_off) return absl::UnavailableError(response.status().message());
    if (response.ok()) channel.token = BytesField(pbf_reader(*response), 2);
    if (!std::exchange(auth_was_off_, auth_off) && auth_off) options_.on_auth_off();
    return absl::OkStatus();
  }

  std::shared_ptr<Channel> ChannelTo(const std::string& url) const {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // With the global pool, the new channel would reuse the connection that has just failed.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    return std::make_shared<Channel>(
        Channel{url, grpc::GenericStub(grpc::CreateCustomChannel(
                         "dns:" + url.substr(url.find("//") + 2), credentials_, arguments))});
  }

  absl::StatusOr<std::shared_ptr<Channel>> Current() {
    const MutexLock lock(mutex_);
    if (channel_ != nullptr) return channel_;
    const std::shared_ptr<Channel> channel =
        ChannelTo(options_.urls[next_++ % options_.urls.size()]);
    if (!options_.user.empty()) RETURN_IF_ERROR(LogIn(*channel));
    return channel_ = channel;
  }

  // Any other member forwards each write to etcd's leader, which adds a round trip. The connection
  // in use is replaced only by one on which the leader has just answered.
  void MoveToLeader() {
    MutexLock lock(mutex_);
    const std::shared_ptr<Channel> before = channel_;
    lock.Unlock();
    for (size_t place = 0; before != nullptr && place < options_.urls.size(); ++place) {
      const std::shared_ptr<Channel> channel = ChannelTo(options_.urls[place]);
      channel->token = before->token;
      const absl::StatusOr<std::string> status =
          Send(*channel, "Maintenance/Status", "", kEtcdAttempt / 5);
      try {
        if (!status.ok() || !IsFromLeader(pbf_reader(*status))) continue;
      } catch (const protozero::exception& /*malformed*/) {
        continue;
      }
      const MutexLock moving(mutex_);
      if (channel_ != before) return;
      channel_ = channel;
      next_ = place + 1;
      return;
    }
  }

  static absl::StatusOr<std::string> Send(Channel& channel, const std::string& method,
                                          const std::string& request,
                                          std::chrono::milliseconds limit) {
    grpc::ClientContext context;
    context.set_deadline(std::chrono::system_clock::now() + limit);
    context.AddMetadata("hasleader", "true");  // A member that is cut off then fails at once.
    if (!channel.token.empty()) context.AddMetadata("token", channel.token);
    const grpc::Slice sent(request);
    const std::string path = "/etcdserverpb." + method;
    grpc::CompletionQueue queue;
    const auto call =
        channel.stub.PrepareUnaryCall(&context, path, grpc::ByteBuffer(&sent, 1), &queue);
    grpc::ByteBuffer response;
    grpc::Status status;
    call->StartCall();
    call->Finish(&response, &status, &status);
    void* tag = nullptr;
    bool finished = false;
    INVARIANT(queue.Next(&tag, &finished));
    grpc::Slice received;
    if (status.ok()) status = response.DumpToSingleSlice(&received);
    if (status.ok()) return std::string(received.begin(), received.end());
    return absl::Status(CodeOfEtcdError(status),
                        fmt::format("etcd at {}: {}", channel.url, status.error_message()));
  }

  const EtcdOptions options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::atomic<int64_t> sought_leader_ = 0;  // Each leader is looked for once.
  Mutex mutex_;
  std::shared_ptr<Channel> channel_ ABSL_GUARDED_BY(mutex_);
  size_t next_ ABSL_GUARDED_BY(mutex_) = 0;
  bool auth_was_off_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Etcd>> NewEtcdClient(EtcdOptions options) {
  // gRPC would otherwise log every failure of every retry.
#if GRPC_CPP_VERSION_MINOR >= 65
  absl::SetMinLogLevel(absl::LogSeverityAtLeast::kFatal);
#else
  gpr_set_log_function([](gpr_log_func_args* /*line*/) {});
#endif
  const bool tls = !options.urls.empty() && options.urls.front().starts_with("https://");
  for (std::string& url : options.urls) {
    if (url.ends_with('/')) url.pop_back();
    const std::string_view scheme = tls ? "https://" : "http://";
    if (!url.starts_with(scheme) || url.find_first_of("/@", scheme.size()) != std::string::npos ||
        url.find(':', scheme.size()) == std::string::npos) {
      // The message leaves the URL out, because it may hold a password.
      return absl::InvalidArgumentError(
          "etcd's URLs must all be http://HOST:PORT, or all https://HOST:PORT");
    }
  }
  if (options.urls.empty()) return absl::InvalidArgumentError("etcd needs at least one URL");
  if (!tls && !(options.ca.empty() && options.certificate.empty())) {
    return absl::InvalidArgumentError("certificates for etcd need URLs with https://");
  }
  return std::make_unique<EtcdClient>(std::move(options), tls);
}

}  // namespace hotledger
