// Checks everything that a store holds against its journal, and the journal against the rules.

#ifndef ENGINE_AUDIT_H_
#define ENGINE_AUDIT_H_

#include <functional>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/engine.h"

namespace hotledger {

struct AuditReport {
  Seq entries = 0;
  AccountId accounts = 0;
  size_t open_holds = 0;
  uint64_t checksum = 0;  // The last block's checksum, which covers the whole history.
  Seq base_seq =
      0;  // The audit began after this entry, from the snapshot that stands for those before.
};

class Audit {
 public:
  using Progress = std::function<void(Seq done, Seq total)>;

  // Damage is reported as absl::StatusCode::kDataLoss. With `settle`, the maintenance that is due
  // is done first, which leaves a store whose derived state was missing ready to start.
  static absl::StatusOr<AuditReport> Run(Store& store, const Tuning& tuning, bool settle,
                                         const Progress& progress);

 private:
  // A hash of a collection of pairs that doesn't depend on their order.
  struct Fingerprint {
    bool operator==(const Fingerprint&) const = default;
    void Add(uint64_t first, Seq second);

    uint64_t sum = 0;
  };

  explicit Audit(Engine& stored);

  absl::Status Start();
  absl::Status Replay(const Entry& entry);
  absl::Status CheckDecision(const Entry& entry);
  absl::StatusOr<Original> OriginalOf(const Entry& entry, std::string_view key);
  bool FollowsGroup(const Entry& entry);
  bool LacksPrecedents(const Entry& entry, const Original& original) const;
  bool FindOverdueGrant(const Entry& entry);
  absl::Status CheckBooks() const;
  void CountAnchors();
  absl::Status CheckAnchors();
  absl::Status CheckKeys();
  absl::Status CheckKeysDiffer(std::vector<KeyRecord>& records);
  absl::Status CheckNoRepeat(const std::vector<Seq>& seqs);
  absl::Status CheckKept();

  Engine& stored_;
  const KeyIndex::View index_;
  const Seq base_seq_;
  JournalCursor cursor_;
  KeySearch search_;
  std::vector<ObjectInfo> snapshots_;  // Those on the node that are not yet checked, last first.

  // Worked out from the journal alone.
  Books books_;
  Time time_ = Time::min();
  bool past_format_1_ = false;
  Fingerprint keys_;
  Fingerprint anchors_;
  std::vector<Retention> retentions_;  // Each that the ledger has had since its base.
  std::vector<Seq> totals_seqs_;       // Where totals are stored and not yet checked, last first.
  PastTurnover totals_;

  // The last atomic group, and the commands of its entries that are still to come, last first.
  Seq group_seq_ = 0;
  std::string group_bytes_;
  Atomic group_;
  std::vector<std::string_view> awaited_steps_;

  Entry decided_;
  Entry original_;
  OwnedEntry sequel_;
};

}  // namespace hotledger

#endif  // ENGINE_AUDIT_H_
