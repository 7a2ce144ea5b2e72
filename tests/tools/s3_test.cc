// The stores that OpenObjects gives: a folder, a real S3 server, and servers that misbehave.

#include <fmt/core.h>

#include <future>
#include <tuple>

#include "tests/support/raw_socket.h"
#include "tests/support/s3_server.h"
#include "tools/s3/s3_settings.h"

namespace hotledger {
namespace {

constexpr int64_t kWholeObject = ObjectStore::kWhole;

std::shared_ptr<ObjectStore> ObjectsAt(const std::string& place) {
  return OpenObjects(place, /*create=*/true).value();
}

void ExpectUnavailable(const absl::Status& status, std::string_view reason) {
  EXPECT_EQ(status.code(), absl::StatusCode::kUnavailable) << status;
  EXPECT_HAS(status.message(), reason);
}

void CheckObjectStoreContract(ObjectStore& store) {
  using Objects = std::vector<ObjectInfo>;
  EXPECT_EQ(store.List("segments/", "", 10).value(), Objects{});
  for (const int64_t length : {int64_t{0}, int64_t{5}, kWholeObject}) {
    const absl::Status missing = store.Get("segments/b", 0, length).status();
    EXPECT_TRUE(absl::IsNotFound(missing)) << missing;
    EXPECT_HAS(missing.message(), "segments/b");
  }
  ASSERT_OK(store.Delete("segments/b"));

  std::string large;
  large.resize(9'000'000);
  for (size_t i = 0; i < large.size(); ++i) large[i] = static_cast<char>(i % 251);
  ASSERT_OK(store.Put("segments/b", "first"));
  ASSERT_OK(store.Put("segments/b", "0123456789"));
  ASSERT_OK(store.Put("segments/c", large));
  ASSERT_OK(store.Put("segments/a", {}));
  ASSERT_OK(store.Put("snapshots/a", "x"));
  ASSERT_OK(store.Put("LABEL", "label"));

  EXPECT_TRUE(store.Get("segments/c", 0, kWholeObject).value() == large);
  EXPECT_EQ(store.Get("segments/c", 4'194'300, 10).value(), large.substr(4'194'300, 10));
  for (const int64_t offset : {0, 3, 9, 10, 11}) {
    for (const int64_t length : {int64_t{0}, int64_t{1}, int64_t{7}, int64_t{99}, kWholeObject}) {
      const std::string rest = std::string("0123456789").erase(0, static_cast<size_t>(offset));
      EXPECT_EQ(store.Get("segments/b", offset, length).value(),
                rest.substr(0, static_cast<size_t>(length)));
      EXPECT_EQ(store.Get("segments/a", offset, length).value(), "");
    }
  }

  const Objects all = {{"segments/a", 0}, {"segments/b", 10}, {"segments/c", 9'000'000}};
  EXPECT_EQ(store.List("segments/", "", SIZE_MAX).value(), all);
  EXPECT_EQ(store.List("segments/", "kept/z", 3).value(), all);
  EXPECT_EQ(store.List("segments/", "", 0).value(), Objects{});
  EXPECT_EQ(store.List("segments/", "segments/a", 1).value(), Objects{all[1]});
  EXPECT_EQ(store.List("segments/", "segments/bb", 9).value(), Objects{all[2]});
  EXPECT_EQ(store.List("segments/", "segments/c", 9).value(), Objects{});
  EXPECT_EQ(store.List("segments/", "snapshots/", 9).value(), Objects{});
  EXPECT_EQ(store.List("", "", 9).value(), (Objects{{"LABEL", 5}}));
  ASSERT_OK(store.Delete("segments/b"));
  EXPECT_EQ(store.List("segments/", "", 9).value(), (Objects{all[0], all[2]}));

  // More than S3 lists in one page, written by several threads.
  Objects many;
  for (int i = 0; i < 1010; ++i) many.push_back({fmt::format("tail/{:04}", i), 0});
  std::vector<std::jthread> writers;
  for (size_t first = 0; first < 4; ++first) {
    writers.emplace_back([&, first] {
      for (size_t i = first; i < many.size(); i += 4) ASSERT_OK(store.Put(many[i].name, ""));
    });
  }
  writers.clear();
  EXPECT_TRUE(store.List("tail/", "", SIZE_MAX).value() == many);
  EXPECT_TRUE(store.List("tail/", "tail/0001", 1005).value() ==
              Objects(many.begin() + 2, many.begin() + 1007));
}

// Stands where an S3 server should, and answers as a test tells it to.
class ScriptedS3 {
 public:
  static constexpr std::string_view kBody = "the-body";

  explicit ScriptedS3(const Words& variables = {})
      : variables_(AwsVariables("http://" + address_) + variables) {}

  static std::string Answer(int status, std::string_view body = "", std::string_view headers = "") {
    return fmt::format("HTTP/1.1 {} X\r\n{}Content-Length: {}\r\n\r\n{}", status, headers,
                       body.size(), body);
  }
  static std::string Error(int status, std::string_view code, std::string_view message = "") {
    return Answer(
        status, fmt::format("<Error><Code>{}</Code><Message>{}</Message></Error>", code, message));
  }

  // Gives `answers` to the requests that `call` makes. An empty one closes the connection.
  template <class Call>
  auto During(const Words& answers, Call call) {
    auto result = std::async(std::launch::async, [&] { return call(*store); });
    for (const std::string& answer : answers) {
      if (connection_ == nullptr) connection_ = listener_.Accept();
      request = connection_->Text("\r\n\r\n");
      if (request.starts_with("PUT")) request += connection_->Text(kBody);
      connection_->Send(answer);
      if (answer.empty()) connection_ = nullptr;
    }
    return result.get();
  }
  void DropConnections(int count) const {
    for (int i = 0; i < count; ++i) listener_.Accept();
  }
  absl::Status Put(const Words& answers) {
    return During(answers, [](ObjectStore& objects) { return objects.Put("LABEL", kBody); });
  }
  absl::StatusOr<std::string> Get(const Words& answers) {
    return During(answers, [](ObjectStore& objects) { return objects.Get("LABEL", 2, 3); });
  }
  absl::Status List(const Words& answers) {
    return During(answers, [](ObjectStore& objects) { return objects.List("", "", 9).status(); });
  }

 private:
  std::string address_;
  RawSocket listener_{/*listens=*/true, address_};
  ScopedVariables variables_;
  std::unique_ptr<RawSocket> connection_;

 public:
  std::shared_ptr<ObjectStore> store = ObjectsAt(S3Server::Url("p"));
  std::string request;  // The last one.
};

TEST(Objects, AFolderKeepsTheContract) {
  const ScratchFolder scratch;
  CheckObjectStoreContract(*ObjectsAt(scratch / "archive"));
}

// One test, because the server takes seconds to start.
TEST(Objects, ARealS3ServerKeepsTheContractAndChecksWhatIsSent) {
  if (!HasS3Server()) GTEST_SKIP() << kNoS3;
  const S3Server server;
  const std::string url = S3Server::Url("eu/shop=(1)!*'");
  ASSERT_OK(ObjectsAt(url + "-neighbour")->Put("segments/z", "z"));
  CheckObjectStoreContract(*ObjectsAt(url));
  EXPECT_EQ(ObjectsAt(url + "/")->Get("LABEL", 0, 9).value(), "label");
  ASSERT_OK(ObjectsAt("s3://ledgers")->Put("LABEL", "top"));
  EXPECT_EQ(ObjectsAt("s3://ledgers/")->List("", "", 1).value().at(0).name, "LABEL");

  ExpectUnavailable(ObjectsAt("s3://misspelt")->Get("LABEL", 0, 9).status(), "NoSuchBucket");
  ExpectUnavailable(ObjectsAt("s3://misspelt")->List("", "", 9).status(), "NoSuchBucket");
  const auto label_with = [&](const Words& settings) {
    const ScopedVariables variables(settings);
    return ObjectsAt(url)->Get("LABEL", 0, 9).status();
  };
  ExpectUnavailable(label_with({"AWS_SECRET_ACCESS_KEY=mistyped"}), "SignatureDoesNotMatch");
  const Words tls = {"AWS_ENDPOINT_URL_S3=" + server.tls_endpoint()};
  ExpectUnavailable(label_with(tls), "certificate");
  ASSERT_OK(label_with(tls + Words{"AWS_CA_BUNDLE=" + server.ca_file()}));

  // A write whose bytes change on the way is refused.
  std::string request;
  {
    ScriptedS3 relay;
    ASSERT_OK(relay.Put({ScriptedS3::Answer(200, "", "ETag: x\r\n")}));
    request = relay.request;
  }
  const auto status_line = [&](const std::string& bytes) {
    RawSocket socket(server.address());
    socket.Send(bytes);
    return socket.Text("\r\n");
  };
  EXPECT_HAS(status_line(request.substr(0, request.size() - 1) + '?'), " 400 ");
  EXPECT_TRUE(absl::IsNotFound(ObjectsAt(S3Server::Url("p"))->Get("LABEL", 0, 9).status()));
  EXPECT_HAS(status_line(request), " 200 ");
}

// The script has one connection unless it closes it, so these also show that it is reused.
TEST(Objects, S3IsTriedAgainAfterAPassingFailure) {
  ScriptedS3 server;
  const std::string stored = ScriptedS3::Answer(200, "", "ETag: x\r\n");
  const std::string busy = ScriptedS3::Error(503, "SlowDown", "Reduce your rate");
  ASSERT_OK(server.Put({"", busy, stored}));
  EXPECT_TRUE(server.request.ends_with(ScriptedS3::kBody));
  EXPECT_EQ(server.Get({busy, ScriptedS3::Answer(200, "0123456")}).value(), "234");
  ExpectUnavailable(server.Put({busy, busy, busy}),
                    "can't write s3://ledgers/p/LABEL: HTTP 503, SlowDown: Reduce your rate");
  EXPECT_TRUE(absl::IsResourceExhausted(server.Put({ScriptedS3::Error(507, "XMinioStorageFull")})));
  EXPECT_TRUE(absl::IsResourceExhausted(server.Put({ScriptedS3::Error(403, "QuotaExceeded")})));
}

TEST(Objects, AServerThatIsNotS3NeverPassesForAnArchive) {
  ScriptedS3 server;
  const std::string page = ScriptedS3::Answer(200, "<html>Welcome</html>");
  const auto listing = [](const std::string& xml) {
    return ScriptedS3::Answer(200, "<ListBucketResult>" + xml + "</ListBucketResult>");
  };
  const std::string item = "<Contents><Key>p/a</Key><Size>1</Size></Contents>";
  const std::string more =
      "<IsTruncated>true</IsTruncated><NextContinuationToken>t/=</NextContinuationToken>";
  for (const absl::Status& status :
       {server.Put({page}), server.List({page}), server.List({listing(item + item)}),
        server.List({listing(more), listing(more)}),
        server.List({ScriptedS3::Answer(200, "<ListBucketResult>" + item)}),
        server.Get({ScriptedS3::Answer(206, "012", "Content-Range: bytes 0-2/9\r\n")}).status()}) {
    ExpectUnavailable(status, "did not answer as S3 does");
  }
  ExpectUnavailable(server.Get({ScriptedS3::Answer(404, "Not here")}).status(), "HTTP 404");
  ExpectUnavailable(server.Get({ScriptedS3::Error(301, "Moved")}).status(), "AWS_REGION");
}

TEST(Objects, ASessionTokenIsSignedAndNoSecretIsRepeated) {
  ScriptedS3 server({"AWS_SESSION_TOKEN=t0ken-of-a-session\n", "AWS_DEFAULT_REGION=eu-west-1"});
  const absl::Status status = server.Put({ScriptedS3::Error(
      400, "InvalidToken", fmt::format("t0ken-of-a-session\nisn't {}", kS3Secret))});
  ExpectUnavailable(status, "InvalidToken: [secret]\\nisn't [secret]");
  EXPECT_HAS(server.request, "x-amz-security-token: t0ken-of-a-session\r\n");
  EXPECT_HAS(server.request, "/eu-west-1/s3/aws4_request");
  EXPECT_HAS(server.request,
             "SignedHeaders=content-md5;content-type;host;x-amz-content-sha256;x-amz-date;"
             "x-amz-security-token,");
}

TEST(Objects, AStalledS3CallTimesOutOrIsCancelled) {
  ScriptedS3 server;
  ExpectUnavailable(server.Get({}).status(), "timed out");

  auto write = std::async(std::launch::async, [&] { return server.Put({}); });
  EXPECT_EQ(write.wait_for(std::chrono::milliseconds(200)), std::future_status::timeout);
  server.store->Cancel();
  EXPECT_EQ(write.wait_for(std::chrono::seconds(10)), std::future_status::ready);
  ExpectUnavailable(write.get(), "cancelled");
  ExpectUnavailable(server.Get({}).status(), "cancelled");

  server.store->Resume();
  server.DropConnections(2);
  EXPECT_EQ(server.Get({ScriptedS3::Answer(200, "0123456")}).value(), "234");
}

TEST(Objects, AmazonsAddressFollowsTheRegionAndTheBucket) {
  for (const auto& [url, region, address] :
       {std::tuple("s3://shop/a", "eu-west-1", "https://shop.s3.eu-west-1.amazonaws.com"),
        {"s3://shop.eu/a", "eu-west-1", "https://s3.eu-west-1.amazonaws.com/shop.eu"},
        {"s3://shop", "cn-north-1", "https://shop.s3.cn-north-1.amazonaws.com.cn"}}) {
    const ScopedVariables variables(
        AwsVariables("") + Words{std::string("AWS_REGION=") + region, "AWS_DEFAULT_REGION=other"});
    EXPECT_EQ(ReadS3Settings(url).value().bucket_url, address);
  }
}

TEST(Objects, ABadUrlOrVariableIsRefusedWithoutBeingRepeated) {
  for (const auto& [url, setting, advice] :
       {std::tuple("s3://id:hunter2@shop/a", "AWS_REGION=", "s3://BUCKET/PREFIX"),
        {"s3://", "AWS_REGION=", "s3://BUCKET/PREFIX"},
        {"s3://shop/a//b", "AWS_REGION=", "s3://BUCKET/PREFIX"},
        {"s3://shop/../b", "AWS_REGION=", "s3://BUCKET/PREFIX"},
        {"s3://shop/a?key=hunter2", "AWS_REGION=", "s3://BUCKET/PREFIX"},
        {"https://id:hunter2@127.0.0.1/shop", "AWS_REGION=", "a folder or s3://"},
        {"s3:/shop", "AWS_REGION=", "a folder or s3://"},
        {"", "AWS_REGION=", "a folder or s3://"},
        {"s3://shop", "AWS_SECRET_ACCESS_KEY=", "AWS_SECRET_ACCESS_KEY"},
        {"s3://shop", "AWS_SESSION_TOKEN=hunter2\nmore", "one line"},
        {"s3://shop", "AWS_CA_BUNDLE=/missing", "AWS_CA_BUNDLE"},
        {"s3://shop", "AWS_ENDPOINT_URL=", "AWS_REGION"},
        {"s3://shop", "AWS_ENDPOINT_URL=127.0.0.1:9000", "https://HOST:PORT"},
        {"s3://shop", "AWS_ENDPOINT_URL=http://id:hunter2@127.0.0.1", "https://HOST:PORT"}}) {
    const ScopedVariables variables(AwsVariables("http://127.0.0.1:1") + Words{setting});
    const absl::Status status = OpenObjects(url, /*create=*/false).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << url << ' ' << setting;
    EXPECT_HAS(status.message(), advice);
    EXPECT_EQ(status.message().find("hunter2"), std::string::npos);
  }
}

}  // namespace
}  // namespace hotledger
