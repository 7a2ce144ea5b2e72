#include "engine/history/archive_errors.h"

#include <fmt/core.h>

#include <utility>

#include "absl/strings/cord.h"
#include "engine/history/tiered_journal.h"

namespace hotledger {
namespace {

constexpr const char* kArchivePayload = "hotledger/archive-failure";
constexpr const char* kGonePayload = "hotledger/history-gone";

class MarkedArchive final : public ObjectStore {
 public:
  explicit MarkedArchive(ObjectStore& archive) : archive_(archive) {}

  std::string location() const override { return archive_.location(); }
  absl::Status Put(std::string_view name, std::string_view bytes) override {
    return Marked(archive_.Put(name, bytes));
  }
  absl::StatusOr<std::string> Get(std::string_view name, int64_t offset, int64_t length) override {
    return Marked(archive_.Get(name, offset, length));
  }
  absl::StatusOr<std::vector<ObjectInfo>> List(std::string_view folder, std::string_view after,
                                               size_t limit) override {
    return Marked(archive_.List(folder, after, limit));
  }
  absl::Status Delete(std::string_view name) override { return Marked(archive_.Delete(name)); }
  void Cancel() override { archive_.Cancel(); }
  void Resume() override { archive_.Resume(); }
  absl::Status Damage(std::string_view name, std::string_view what) const override {
    return Marked(archive_.Damage(name, what));
  }

 private:
  static absl::Status Marked(absl::Status status) {
    status.SetPayload(kArchivePayload, absl::Cord());  // It has no effect on OK.
    return status;
  }
  template <class T>
  static absl::StatusOr<T> Marked(absl::StatusOr<T> result) {
    if (!result.ok()) return Marked(result.status());
    return result;
  }

  ObjectStore& archive_;
};

}  // namespace

std::unique_ptr<ObjectStore> MarkArchiveFailures(ObjectStore& archive) {
  return std::make_unique<MarkedArchive>(archive);
}

bool IsArchiveFailure(const absl::Status& status) {
  return status.GetPayload(kArchivePayload).has_value();
}

absl::Status HistoryGone(Seq seq) {
  absl::Status status =
      absl::OutOfRangeError(fmt::format("seq {} has left this node, and is in no archive that it "
                                        "was given; if the ledger has one, name it with --archive",
                                        seq));
  status.SetPayload(kGonePayload, absl::Cord());
  return status;
}

bool IsHistoryGone(const absl::Status& status) {
  return status.GetPayload(kGonePayload).has_value();
}

}  // namespace hotledger
