#include "tests/support/fake_etcd.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {

class FakeEtcd::Client final : public Etcd {
 public:
  Client(FakeEtcd& server, Hook hook) : server_(server), hook_(std::move(hook)) {}

  absl::StatusOr<Result> Run(const Transaction& transaction,
                             std::chrono::milliseconds /*patience*/) override {
    return server_.Run(transaction, hook_ ? hook_(transaction) : Fault::kNone);
  }

  absl::Status Compact(int64_t revision) override {
    if (server_.only_root_compacts) return absl::PermissionDeniedError("permission denied");
    server_.Compact(revision);
    return absl::OkStatus();
  }

  absl::StatusOr<MemberStatus> Inspect() override {
    if (server_.only_root_inspects) return absl::PermissionDeniedError("permission denied");
    return MemberStatus{"3.6.12", server_.used_bytes(), server_.quota_bytes};
  }

 private:
  FakeEtcd& server_;
  const Hook hook_;
};

std::unique_ptr<Etcd> FakeEtcd::Connect(Hook hook) {
  return std::make_unique<Client>(*this, std::move(hook));
}

absl::StatusOr<Etcd::Result> FakeEtcd::Run(const Etcd::Transaction& transaction, Fault fault) {
  switch (fault) {
    case Fault::kNone:
      break;
    case Fault::kLoseRequest:
      return absl::UnavailableError("the request to etcd was lost");
    case Fault::kLoseReply:
      Apply(transaction, revision_).IgnoreError();
      return absl::UnavailableError("etcd's reply was lost");
    case Fault::kDelay:
      delayed_.push_back(transaction);
      return absl::UnavailableError("the request to etcd timed out");
    case Fault::kRepeat:
      Apply(transaction, revision_).IgnoreError();
      break;
    case Fault::kFillUp:
      if (transaction.puts.empty()) break;
      Apply(transaction, revision_).IgnoreError();
      out_of_space = true;
      break;
    case Fault::kStaleRead:
      if (!transaction.puts.empty() || !transaction.erasures.empty()) break;
      return Apply(transaction, std::max(revision_ - 1, oldest_revision_));
  }
  return Apply(transaction, revision_);
}

// `visible` is the revision that the transaction takes to be the latest.
absl::StatusOr<Etcd::Result> FakeEtcd::Apply(const Etcd::Transaction& transaction,
                                             int64_t visible) {
  if (out_of_space && !transaction.puts.empty()) {
    return absl::ResourceExhaustedError("database space exceeded");
  }
  Etcd::Result result;
  result.revision = visible;
  for (const Etcd::Range& range : transaction.reads) {
    const int64_t revision = range.revision == 0 ? visible : range.revision;
    if (revision < oldest_revision_ || revision > revision_) {
      return absl::OutOfRangeError("the revision has been compacted, or is in the future");
    }
    result.reads.push_back(Read(range, revision));
  }
  result.as_expected = std::all_of(
      transaction.expected.begin(), transaction.expected.end(), [&](const Etcd::Item& expected) {
        const std::vector<Etcd::Item> found = Read({expected.key}, visible);
        return expected.value.empty() ? found.empty()
                                      : !found.empty() && found.front().value == expected.value;
      });
  if (!result.as_expected) return result;

  const int64_t next = revision_ + 1;
  for (const auto& [key, value] : transaction.puts) {
    keys_[key][next] = value;
    result.revision = revision_ = next;
  }
  for (const Etcd::Range& range : transaction.erasures) {
    for (const Etcd::Item& item : Read({range.key, range.end}, next)) {
      // etcd rejects a transaction that both puts and deletes a key.
      INVARIANT(keys_[item.key].emplace(next, std::nullopt).second);
      result.revision = revision_ = next;
    }
  }
  return result;
}

std::vector<Etcd::Item> FakeEtcd::Read(const Etcd::Range& range, int64_t revision) const {
  const std::string end = range.end.empty() ? range.key + '\0' : range.end;
  std::vector<Etcd::Item> items;
  for (auto key = keys_.lower_bound(range.key); key != keys_.end() && key->first < end; ++key) {
    const auto later = key->second.upper_bound(revision);
    if (later == key->second.begin()) continue;
    const std::optional<std::string>& value = std::prev(later)->second;
    if (!value) continue;
    items.push_back({key->first, range.keys_only ? "" : *value});
    if (std::ssize(items) == range.limit) break;
  }
  return items;
}

bool FakeEtcd::DeliverDelayed() {
  if (delayed_.empty()) return false;
  Apply(delayed_.front(), revision_).IgnoreError();
  delayed_.pop_front();
  return true;
}

void FakeEtcd::Compact(int64_t revision) {
  INVARIANT(revision <= revision_);
  oldest_revision_ = std::max(oldest_revision_, revision);
  for (auto& [key, history] : keys_) {
    auto kept = history.upper_bound(revision);
    if (kept != history.begin() && std::prev(kept)->second) --kept;
    history.erase(history.begin(), kept);
  }
  std::erase_if(keys_, [](const auto& key) { return key.second.empty(); });
}

int64_t FakeEtcd::used_bytes() const {
  int64_t bytes = 0;
  for (const auto& [key, history] : keys_) {
    for (const auto& [revision, value] : history) {
      bytes += std::ssize(key) + (value ? std::ssize(*value) : 0);
    }
  }
  return bytes;
}

}  // namespace hotledger
