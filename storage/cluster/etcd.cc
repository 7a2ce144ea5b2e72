// The field numbers here are those of etcd's rpc.proto and kv.proto.

#include "storage/cluster/etcd.h"

#include <fmt/core.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <mutex>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <thread>
#include <utility>

#include "engine/base/check.h"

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
    compare.add_enum(2, value.empty() ? 0 : 3);  // Its version, or its value,
    compare.add_bytes(3, key);
    value.empty() ? compare.add_int64(4, 0) : compare.add_bytes(7, value);  // is equal to this.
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

// The last field of `message` with that number, or nothing.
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

}  // namespace

class Etcd::Members {
 public:
  Members(EtcdOptions options, bool tls)
      : options_(std::move(options)),
        credentials_(tls ? grpc::SslCredentials({options_.ca, options_.key, options_.certificate})
                         : grpc::InsecureChannelCredentials()) {}

  // One attempt. If it fails, the next is on a new connection to the next member.
  absl::StatusOr<std::string> Call(const std::string& method, const std::string& request,
                                   std::chrono::milliseconds limit) {
    ASSIGN_OR_RETURN(const std::shared_ptr<Channel> channel, Current());
    absl::StatusOr<std::string> response = Send(*channel, method, request, limit);
    if (response.ok() || absl::IsOutOfRange(response.status())) return response;
    const std::scoped_lock lock(mutex_);
    if (channel_ == channel) channel_ = nullptr;
    return response;
  }

 private:
  struct Channel {
    std::string url;
    grpc::GenericStub stub;
    std::string token{};
  };

  absl::StatusOr<std::shared_ptr<Channel>> Current() {
    const std::scoped_lock lock(mutex_);
    if (channel_ != nullptr) return channel_;
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(-1);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL,
                     1);  // Or it would reuse a dead connection.
    const std::string& url = options_.urls[next_++ % options_.urls.size()];
    auto channel = std::make_shared<Channel>(
        Channel{url, grpc::GenericStub(grpc::CreateCustomChannel(
                         "dns:" + url.substr(url.find("//") + 2), credentials_, arguments))});
    if (!options_.user.empty()) {
      std::string request;
      pbf_writer(request).add_string(1, options_.user);
      pbf_writer(request).add_string(2, options_.password);
      ASSIGN_OR_RETURN(const std::string response,
                       Send(*channel, "Auth/Authenticate", request, 2 * kEtcdAttempt));
      channel->token = BytesField(pbf_reader(response), 2);
    }
    return channel_ = channel;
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
    return absl::Status(status.error_code() == grpc::OUT_OF_RANGE ? absl::StatusCode::kOutOfRange
                                                                  : absl::StatusCode::kUnavailable,
                        fmt::format("etcd at {}: {}", channel.url, status.error_message()));
  }

  const EtcdOptions options_;
  const std::shared_ptr<grpc::ChannelCredentials> credentials_;
  std::mutex mutex_;
  std::shared_ptr<Channel> channel_;
  size_t next_ = 0;
};

absl::StatusOr<std::unique_ptr<Etcd>> Etcd::Make(EtcdOptions options) {
  gpr_set_log_function(
      [](gpr_log_func_args* /*channel*/) {});  // It would repeat each error of each call.
  const bool tls = !options.urls.empty() && options.urls.front().starts_with("https://");
  for (std::string& url : options.urls) {
    if (url.ends_with('/')) url.pop_back();
    const std::string_view scheme = tls ? "https://" : "http://";
    if (!url.starts_with(scheme) || url.find_first_of("/@", scheme.size()) != std::string::npos ||
        url.find(':', scheme.size()) == std::string::npos) {
      // It is not shown, as it may hold a password.
      return absl::InvalidArgumentError(
          "etcd's URLs must all be http://HOST:PORT, or all https://HOST:PORT");
    }
  }
  if (options.urls.empty()) return absl::InvalidArgumentError("etcd needs at least one URL");
  if (!tls && !(options.ca.empty() && options.certificate.empty())) {
    return absl::InvalidArgumentError("certificates for etcd need URLs with https://");
  }
  return std::unique_ptr<Etcd>(new Etcd(std::make_unique<Members>(std::move(options), tls)));
}

Etcd::Etcd(std::unique_ptr<Members> members) : members_(std::move(members)) {}

Etcd::~Etcd() = default;

absl::StatusOr<Etcd::Result> Etcd::Run(const Transaction& transaction,
                                       std::chrono::milliseconds patience) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  const std::string request = TxnRequest(transaction);
  try {
    while (true) {
      const absl::StatusOr<std::string> response = members_->Call("KV/Txn", request, kEtcdAttempt);
      if (response.ok()) {
        Result result = TxnResult(pbf_reader(*response));
        if (result.reads.size() == transaction.reads.size()) return result;
        break;
      }
      if (std::chrono::steady_clock::now() >= deadline) return response.status();
      std::this_thread::sleep_for(std::chrono::milliseconds(30));
    }
  } catch (const protozero::exception& /*malformed*/) {
  }
  return absl::UnavailableError("etcd sent a malformed answer");
}

absl::Status Etcd::Compact(int64_t revision) {
  std::string request;
  pbf_writer(request).add_int64(1, revision);
  pbf_writer(request).add_bool(2, true);
  const absl::Status status = members_->Call("KV/Compact", request, kEtcdCompaction).status();
  return absl::IsOutOfRange(status) ? absl::OkStatus() : status;  // Someone else has done it.
}

}  // namespace hotledger
