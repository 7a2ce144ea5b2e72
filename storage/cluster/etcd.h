// As much of etcd's gRPC API as the shared log needs.

#ifndef STORAGE_CLUSTER_ETCD_H_
#define STORAGE_CLUSTER_ETCD_H_

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

struct EtcdOptions {
  std::vector<std::string> urls{};  // All http:// or all https://.

  // The texts of PEM files. Without `ca`, the system's authorities are trusted.
  std::string ca{};
  std::string certificate{};
  std::string key{};

  std::string user{};
  std::string password{};
};

// For any thread. It stays with one member until that fails it.
class Etcd {
 public:
  struct Item {
    std::string key;
    std::string value;
  };

  // From `key` up to `end`, or `key` alone if that is empty.
  struct Range {
    std::string key;
    std::string end{};
    int64_t limit = 0;
    bool keys_only = false;
  };

  // Strictly serializable. It may run more than once, so a repeat must be harmless.
  struct Transaction {
    std::vector<Item> expected{};  // An empty value expects that there is no such key.
    std::vector<Item> puts{};      // These two only if all is as expected.
    std::vector<Range> erasures{};
    std::vector<Range> reads{};  // First, in either case.
  };

  struct Result {
    bool as_expected = false;
    int64_t revision = 0;
    std::vector<std::vector<Item>> reads;
  };

  // Makes no connection yet.
  static absl::StatusOr<std::unique_ptr<Etcd>> Make(EtcdOptions options);
  ~Etcd();

  // Tries member after member for about `patience`. After an error it may still take effect.
  absl::StatusOr<Result> Run(const Transaction& transaction, std::chrono::milliseconds patience);

  // Returns once the space of all that was replaced or erased up to `revision` can be used again.
  absl::Status Compact(int64_t revision);

 private:
  class Members;

  explicit Etcd(std::unique_ptr<Members> members);

  std::unique_ptr<Members> members_;
};

}  // namespace hotledger

#endif  // STORAGE_CLUSTER_ETCD_H_
