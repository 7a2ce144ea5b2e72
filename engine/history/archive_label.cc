#include "engine/history/archive_label.h"

#include <fmt/core.h>
#include "engine/base/check.h"
#include "engine/format/label_text.h"

namespace hotledger {
namespace {

LabelText ArchiveLabelOf(Identity& identity) {
  return {"archive",
          {{"ledger", &identity.ledger}, {"history", &identity.history}},
          &identity.format,
          &identity.test_clock};
}

}  // namespace

absl::StatusOr<std::optional<Identity>> ReadArchiveLabel(ObjectStore& store) {
  constexpr int64_t kMostBytes = 4096;
  const absl::StatusOr<std::string> text = store.Get(kArchiveLabel, 0, kMostBytes);
  if (absl::IsNotFound(text.status())) return std::nullopt;
  RETURN_IF_ERROR(text.status());
  Identity identity;
  const absl::Status status =
      ArchiveLabelOf(identity).Parse(*text, store.location().append("/").append(kArchiveLabel));
  if (absl::IsDataLoss(status)) return store.Damage(kArchiveLabel, "is damaged");
  RETURN_IF_ERROR(status);
  return identity;
}

std::string ClaimAdvice(std::string_view place) {
  return fmt::format(
      "it was last written by another copy of this ledger, as it is after a restore. If this copy "
      "has replaced that one, run `hotledger claim {}` on it first",
      place);
}

absl::Status WriteArchiveLabel(ObjectStore& store, const Identity& identity) {
  Identity written{
      .ledger = identity.ledger, .history = identity.history, .test_clock = identity.test_clock};
  return store.Put(kArchiveLabel, ArchiveLabelOf(written).Text());
}

}  // namespace hotledger
