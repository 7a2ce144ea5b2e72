#include "storage/backup/format1_backup.h"

#include <fmt/core.h>

#include "engine/base/check.h"
#include "engine/format/label_text.h"

namespace hotledger {
namespace {

constexpr std::string_view kFormat1Label = "BACKUP";
constexpr std::string_view kFormat1Draft = "BACKUP.new";

// Any bytes past the end that this gives were left by an interrupted run.
struct Format1End {
  uint64_t entries = 0;
  uint64_t chain = 0;  // The checksum of the last block.
  uint64_t files = 0;
  uint64_t last_file_bytes = 0;
};

class Format1Backup final : public HistorySource {
 public:
  Format1Backup(ObjectStore& objects, const Identity& identity, const Format1End& end)
      : HistorySource({.identity = identity, .last_seq = static_cast<Seq>(end.entries)}),
        objects_(objects),
        end_(end) {}

  ObjectStore& objects() override { return objects_; }

  // The files have no index, so this checks the chain from the first block, whatever `start` is.
  absl::StatusOr<JournalPoint> Read(const JournalPoint& start, Seq last_seq,
                                    const VisitBlock& visit) override {
    DigestChain chain(extent().identity.ledger, {});
    for (uint64_t number = 1; number <= end_.files && chain.end().seq < last_seq; ++number) {
      const std::string name = fmt::format("{:06}.blocks", number);
      const absl::StatusOr<std::string> bytes = objects_.Get(
          name, 0,
          number == end_.files ? static_cast<int64_t>(end_.last_file_bytes) : ObjectStore::kWhole);
      if (absl::IsNotFound(bytes.status())) return objects_.Damage(name, "is missing");
      RETURN_IF_ERROR(bytes.status());
      for (Reader records(*bytes); !records.empty() && chain.end().seq < last_seq;) {
        const std::string_view block = records.Record();
        const JournalPoint before = chain.end();
        if (const absl::Status added = chain.Add(block); !added.ok()) {
          return objects_.Damage(name, "is damaged: " + std::string(added.message()));
        }
        if (before.seq >= start.seq) RETURN_IF_ERROR(visit(block, before));
      }
    }
    const JournalPoint& end = chain.end();
    if (end.seq < last_seq || (end.seq >= extent().last_seq && end.checksum != end_.chain)) {
      return objects_.Damage(kFormat1Label, "does not say where the backup's blocks end");
    }
    return end;
  }

 private:
  ObjectStore& objects_;
  const Format1End end_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HistorySource>> OpenFormat1Backup(ObjectStore& objects) {
  const absl::StatusOr<std::string> text = objects.Get(kFormat1Label, 0, ObjectStore::kWhole);
  if (absl::IsNotFound(text.status())) return nullptr;
  RETURN_IF_ERROR(text.status());
  Identity identity;
  Format1End end;
  const LabelText label{"backup",
                        {{"ledger", &identity.ledger},
                         {"entries", &end.entries},
                         {"chain", &end.chain},
                         {"files", &end.files},
                         {"last-file-bytes", &end.last_file_bytes}},
                        &identity.format,
                        &identity.test_clock};
  RETURN_IF_ERROR(label.Parse(*text, fmt::format("{}/{}", objects.location(), kFormat1Label)));
  return std::make_unique<Format1Backup>(objects, identity, end);
}

bool IsFormat1File(std::string_view name) {
  return name == kFormat1Label || name == kFormat1Draft ||
         (name.ends_with(".blocks") && name.find_first_not_of("0123456789") == name.rfind('.'));
}

absl::Status DeleteFormat1Backup(ObjectStore& objects) {
  ASSIGN_OR_RETURN(std::vector<ObjectInfo> files, objects.List("", "", SIZE_MAX));
  std::erase_if(files, [](const ObjectInfo& file) { return !IsFormat1File(file.name); });
  if (files.empty()) return absl::OkStatus();
  RETURN_IF_ERROR(objects.Delete(kFormat1Label));
  // A Put syncs the folder, so the label can't be back after a power cut that its files don't
  // survive.
  RETURN_IF_ERROR(objects.Put(kFormat1Draft, ""));
  for (const ObjectInfo& file : files) RETURN_IF_ERROR(objects.Delete(file.name));
  return objects.Delete(kFormat1Draft);
}

}  // namespace hotledger
