// Two nodes share an archive, and take random steps while their disks crash and the archive fails.

#include "engine/history/archive_reader.h"
#include "tests/support/faulty_disk.h"
#include "tests/support/testing.h"
#include "tests/support/tiered_node.h"

namespace hotledger {
namespace {

class TierTrial {
 public:
  // With a real disk there is one node, as each real ledger draws its own id.
  TierTrial(uint64_t seed, std::vector<std::unique_ptr<Disk>> disks) : dice_(seed), archive_(seed) {
    for (std::unique_ptr<Disk>& disk : disks) {
      disk->archive = &archive_;
      disk->tiers.segment_bytes = static_cast<size_t>(dice_.Among({100, 700, 3000, 30'000}));
      std::unique_ptr<Store> store = disk->Open().value();
      nodes_.push_back({std::move(disk), std::move(store)});
    }
    made_.emplace(nodes_.front().store->identity().ledger, seed);
  }

  absl::Status Run(int steps) {
    for (int step = 0; step < steps; ++step) {
      Node& node = nodes_[dice_.Below(nodes_.size())];
      const absl::Status status = Step(node);
      if (node.disk->faulted()) {
        RETURN_IF_ERROR(Restart(node));
      } else if (!IsArchiveFailure(status) || !absl::IsUnavailable(status)) {
        RETURN_IF_ERROR(status);
      }
    }
    return Settle();
  }

 private:
  struct Node {
    std::unique_ptr<Disk> disk;
    std::unique_ptr<Store> store;
    Seq head = 0;  // Acknowledged.
  };

  absl::Status Step(Node& node) {
    TieredJournal& history = node.store->history();
    const int64_t choice = dice_.Between(1, 100);
    if (choice <= 15) {
      made_->Grow(static_cast<int>(dice_.Between(0, 3)));
      RETURN_IF_ERROR(made_->CopyTo(history));
      node.head = made_->end();
    } else if (choice <= 35) {
      return history.SealStep().status();
    } else if (choice <= 75) {
      history.ArchiveStep(now_ += std::chrono::milliseconds(dice_.Between(0, 3000)));
      return CheckClaim(history.gauges(now_).archived_seq);
    } else if (choice <= 79) {
      const Seq base = history.base()->seq;
      const Seq archived = history.gauges(now_).archived_seq;
      if (archived <= base) return absl::OkStatus();
      const Seq seq = made_->PointUpTo(dice_.Between(base, archived)).seq;
      if (seq == base) return absl::OkStatus();
      ASSIGN_OR_RETURN(const HistoryBase next, made_->PutSnapshot(history.local(), seq));
      return history.AdvanceBase(next.snapshot);
    } else if (choice <= 82) {
      history.SetLeading(dice_.Percent(70));
    } else if (choice <= 84) {
      node.disk->Arm(dice_.Between(1, 6));
    } else if (choice <= 87) {
      faults_ = dice_.Among<FakeObjects::Faults>(
          {{},
           {},
           {.fail_before = 100},
           {.fail_before = 5, .fail_after = 20, .late = 20, .twice = 30}});
      archive_.SetFaults(faults_);
    } else if (choice <= 90) {
      archive_.ApplyLate();
    } else if (node.head > 0) {
      const Seq first = dice_.Between(1, node.head);
      return CompareReads(history, *made_, first, dice_.Between(first, node.head));
    }
    return absl::OkStatus();
  }

  absl::Status CheckClaim(Seq archived) {
    archive_.SetFaults({});
    ArchiveExtent extent;
    RETURN_IF_ERROR(extent.Survey(archive_));
    archive_.SetFaults(faults_);
    RETURN_IF_ERROR(extent.CheckWhole(archive_));
    return extent.start_seq == 0 && archived <= extent.end_seq
               ? absl::OkStatus()
               : absl::InternalError("the archive holds less than a node claims");
  }

  absl::Status Restart(Node& node) {
    node.disk->Crash();
    node.store.reset();
    node.disk->Restart(dice_);
    ASSIGN_OR_RETURN(node.store, node.disk->Open());
    return absl::OkStatus();
  }

  absl::Status Settle() {
    archive_.SetFaults({});
    while (archive_.ApplyLate()) {
    }
    for (Node& node : nodes_) {
      RETURN_IF_ERROR(Restart(node));
      TieredJournal& history = node.store->history();
      RETURN_IF_ERROR(made_->CopyTo(history));
      for (int round = 0; round < 2; ++round) {
        for (now_ += std::chrono::minutes(1); history.ArchiveStep(now_);) {
        }
      }
      const HistoryGauges gauges = history.gauges(now_);
      if (gauges.archived_seq != made_->end() || !gauges.archive_problem.empty()) {
        return absl::InternalError("the archive did not catch up: " + gauges.archive_problem);
      }
      RETURN_IF_ERROR(CompareReads(history, *made_, 1, made_->end()));
    }
    return ArchiveReader(archive_, nodes_.front().store->identity().ledger)
        .Read({}, made_->end(), [](auto, const auto&) { return absl::OkStatus(); })
        .status();
  }

  Dice dice_;
  FakeObjects archive_;
  FakeObjects::Faults faults_;
  std::vector<Node> nodes_;
  std::optional<MadeUpHistory> made_;
  TieredJournal::Clock::time_point now_;
};

TEST(TierFaultsTest, TwoLeadersCrashesAndAFaultyArchiveLoseNothing) {
  for (uint64_t seed = 1; seed <= 15; ++seed) {
    SCOPED_TRACE(seed);
    std::vector<std::unique_ptr<Disk>> disks;
    disks.push_back(std::make_unique<FakeDisk>());
    disks.push_back(std::make_unique<FakeDisk>());
    ASSERT_OK(TierTrial(seed, std::move(disks)).Run(1000));
  }
}

TEST(TierFaultsTest, PowerCutsAndErrorsOnRealFilesLoseNothing) {
  using Fault = FaultyDisk::Fault;
  uint64_t seed = 0;
  for (const Fault fault : {Fault::kPowerCut, Fault::kPowerCut, Fault::kIoError, Fault::kNoSpace}) {
    SCOPED_TRACE(++seed);
    std::vector<std::unique_ptr<Disk>> disks;
    disks.push_back(std::make_unique<FaultyDisk>(fault));
    ASSERT_OK(TierTrial(seed, std::move(disks)).Run(800));
  }
}

}  // namespace
}  // namespace hotledger
