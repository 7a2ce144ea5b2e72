// A store whose history a test steps by hand, and checks against a MadeUpHistory.

#ifndef TESTS_SUPPORT_TIERED_NODE_H_
#define TESTS_SUPPORT_TIERED_NODE_H_

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "tests/support/fake_disk.h"
#include "tests/support/made_up_history.h"

namespace hotledger {

// The names of the objects in one folder.
inline std::vector<std::string> NamesIn(ObjectStore& store, std::string_view folder) {
  std::vector<std::string> names;
  const std::vector<ObjectInfo> objects = store.List(folder, "", SIZE_MAX).value();
  names.reserve(objects.size());
  for (const ObjectInfo& object : objects) names.push_back(object.name);
  return names;
}

inline testing::AssertionResult FailsNaming(const absl::Status& status, absl::StatusCode code,
                                            const std::string& text) {
  if (status.code() == code && status.message().find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status << ", which should name " << text;
}

struct TieredNode {
  static constexpr uint64_t kLedger = 1;  // A FakeDisk's.

  explicit TieredNode(ObjectStore* archive = nullptr, size_t segment_bytes = 2000) {
    disk.archive = archive;
    disk.tiers = {.segment_bytes = segment_bytes, .seal_after = {}};
    Reopen();
  }

  void Reopen() {
    store.reset();
    store = disk.Open().value();
  }
  TieredJournal& history() const { return store->history(); }
  HistoryGauges gauges() const { return history().gauges(now); }

  void Seal() const {
    while (history().SealStep().value()) {
    }
  }

  // Lets enough time pass for everything to be uploaded.
  void Upload() {
    for (int round = 0; round < 2; ++round) {
      now += std::chrono::minutes(1);
      while (history().ArchiveStep(now)) {
      }
    }
  }

  void MoveBase(const MadeUpHistory& made, Seq seq) const {
    const HistoryBase base = made.PutSnapshot(history().local(), made.PointUpTo(seq).seq).value();
    const absl::Status status = history().AdvanceBase(base.snapshot);
    EXPECT_TRUE(status.ok()) << status;
  }

  FakeDisk disk;
  std::unique_ptr<Store> store;
  TieredJournal::Clock::time_point now;
};

// Reads from `first` to `last` in each way there is. It fails if any gives what `made` doesn't
// have.
inline absl::Status CompareReads(TieredJournal& history, const MadeUpHistory& made, Seq first,
                                 Seq last) {
  const auto wrong = [](const char* read, Seq seq) {
    return absl::InternalError(std::string(read) + " is wrong at " + std::to_string(seq));
  };
  std::string block;
  for (const Seq seq : {first, (first + last) / 2, last}) {
    ASSIGN_OR_RETURN(const bool found, history.FindBlock(seq, block));
    if (!found || block != made.BlockWith(seq)) return wrong("FindBlock", seq);
    ASSIGN_OR_RETURN(const bool starts, history.GetBlock(seq, block));
    if (starts != made.blocks().contains(seq) || (starts && block != made.BlockWith(seq))) {
      return wrong("GetBlock", seq);
    }
    ASSIGN_OR_RETURN(const HistoryDigest digest, history.DigestAt(seq));
    if (digest != made.DigestAt(seq)) return wrong("DigestAt", seq);
  }
  auto next = made.blocks().lower_bound(first);
  const auto end = made.blocks().upper_bound(last);
  RETURN_IF_ERROR(history.ScanBlocks(first, last, [&](std::string_view scanned) {
    return next != end && scanned == next++->second ? absl::OkStatus() : wrong("ScanBlocks", first);
  }));
  return next == end ? absl::OkStatus() : wrong("the end of ScanBlocks", last);
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_TIERED_NODE_H_
