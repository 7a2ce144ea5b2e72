#include "tools/cli/maintenance.h"

#include <fmt/core.h>

#include <boost/json/parse.hpp>
#include <cstdlib>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "engine/history/archive_check.h"
#include "engine/history/archive_label.h"
#include "engine/json/json_writer.h"
#include "net/server/policy/policy.h"
#include "storage/backup/backup.h"
#include "storage/backup/restore.h"
#include "storage/backup/verify.h"
#include "storage/files.h"
#include "storage/small_files.h"
#include "tools/cli/for_people.h"
#include "tools/common/archive.h"
#include "tools/common/copy_report.h"
#include "tools/common/ledger_archive.h"
#include "tools/common/progress_bar.h"

namespace hotledger {
namespace {

bool IsUrl(const std::string& place) {
  return absl::StrContains(place, "://") || absl::StartsWithIgnoreCase(place, "s3:");
}

// A backup or an archive that the user named.
struct NamedSource {
  static absl::StatusOr<NamedSource> Open(const std::string& place) {
    if (!IsUrl(place) && !Exists(place)) {
      return absl::NotFoundError("there is no backup or archive in " + place);
    }
    if (!IsUrl(place) && Exists(std::filesystem::path(place) / "LEDGER")) {
      return absl::InvalidArgumentError(fmt::format(
          "{0} is a ledger's own folder, not a backup or an archive; name it with --data {0}",
          place));
    }
    NamedSource named;
    ASSIGN_OR_RETURN(named.objects, OpenObjects(place, /*create=*/false));
    ASSIGN_OR_RETURN(named.history, OpenStoredSource(*named.objects));
    return named;
  }

  std::shared_ptr<ObjectStore> objects;
  std::unique_ptr<HistorySource> history;
};

absl::Status CheckOnePlace(const Location& location, const std::string& source) {
  if (source.empty() || (location.data + location.server).empty()) return absl::OkStatus();
  return absl::InvalidArgumentError("name either a backup or an archive, or --data, or --server");
}

// Unlike OpenOrConnect, it also opens the folder of a cluster's node.
absl::StatusOr<std::unique_ptr<Store>> OpenToRead(const Location& location) {
  StoreOptions options{.test_clock = location.test_clock, .access = StoreAccess::kRead};
  ASSIGN_OR_RETURN(options.archive,
                   OpenArchiveOf(location.data, location.archive, ArchiveUse::kExistingLedger));
  return OpenStore(location.data, options);
}

std::string Counts(Seq entries, int64_t accounts, int64_t open_holds, Seq start_seq) {
  return fmt::format("{} entries{}, {} accounts, {} open holds", entries,
                     start_seq > 0 ? fmt::format(" (from a snapshot at seq {})", start_seq) : "",
                     accounts, open_holds);
}

std::string Summary(const AuditReport& audit, Seq start_seq) {
  return fmt::format(
      "{}, chain checksum {:016x}",
      Counts(audit.entries, audit.accounts, static_cast<int64_t>(audit.open_holds), start_seq),
      audit.checksum);
}

// Prints the outcome of a verb that shows `bar`.
Exit Conclude(const absl::StatusOr<std::string>& verdict, ProgressBar& bar) {
  const double seconds = bar.End();
  if (!verdict.ok()) return ReportDamage(verdict.status());
  return Report(Print(fmt::format("{} ({:.1f} s)\n", *verdict, seconds)));
}

absl::StatusOr<VerifyReport> VerifyDaemon(const Location& location, const VerifyOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Ledger> ledger, OpenOrConnect(location, /*create=*/false));
  ASSIGN_OR_RETURN(const std::unique_ptr<HistorySource> node, OpenNodeSource(*ledger));
  if (node->extent().identity.format == 1) return VerifySource(*node, options);
  const Reply stated = ledger->Run(Digest{node->extent().last_seq});
  if (!stated.ok()) return absl::UnavailableError(stated.message);
  ASSIGN_OR_RETURN(const VerifyReport report, VerifySource(*node, options));
  if (stated.digest == DigestText(report.digest)) return report;
  return JournalDamage(report.audit.entries, "the daemon's digest is not that of its blocks");
}

absl::StatusOr<VerifyReport> VerifyCopy(const std::string& place, const VerifyOptions& options) {
  ASSIGN_OR_RETURN(const NamedSource source, NamedSource::Open(place));
  ASSIGN_OR_RETURN(const VerifyReport report, VerifySource(*source.history, options));
  // The audit reads only one of any segments that overlap.
  RETURN_IF_ERROR(CheckStoredCopy(*source.history, report.start_seq, CheckDepth::kEveryByte,
                                  [](int64_t /*done*/, int64_t /*total*/) {}));
  return report;
}

absl::StatusOr<VerifyReport> VerifyFolder(const Location& location, const VerifyOptions& options) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenToRead(location));
  return VerifyStore(*store, options);
}

absl::StatusOr<std::string> RunVerify(const Location& location, const VerifyFlags& flags,
                                      ProgressBar& bar) {
  RETURN_IF_ERROR(CheckOnePlace(location, flags.source));
  if (flags.from_seq && !location.data.empty()) {
    return absl::InvalidArgumentError(
        "--from-seq is for a daemon, a backup or an archive; a folder is audited whole");
  }
  // Unlike /tmp, /var/tmp is seldom kept in memory.
  const char* const temporary = std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe)
  VerifyOptions options{
      .progress = bar.progress(),
      .from_seq = flags.from_seq.value_or(0),
      .scratch = temporary != nullptr && *temporary != 0 ? temporary : "/var/tmp"};
  if (!flags.scratch.empty()) options.scratch = flags.scratch;
  for (const std::string& text : flags.expected) {
    const absl::StatusOr<SeqDigest> parsed = SeqDigest::Parse(text);
    if (!parsed.ok()) {
      return absl::InvalidArgumentError("--expect " + std::string(parsed.status().message()));
    }
    options.expected.push_back(*parsed);
  }
  ASSIGN_OR_RETURN(const VerifyReport report,
                   !flags.source.empty()   ? VerifyCopy(flags.source, options)
                   : location.data.empty() ? VerifyDaemon(location, options)
                                           : VerifyFolder(location, options));
  return fmt::format("sound: {}, digest {}", Summary(report.audit, report.start_seq),
                     SeqDigest{report.audit.entries, report.digest}.Text());
}

// Makes the reply that a daemon would, from a history that ends at `last_seq`.
absl::StatusOr<Reply> DigestReply(std::optional<Seq> at_seq, Seq last_seq,
                                  const std::function<absl::StatusOr<HistoryDigest>(Seq)>& at) {
  const Seq seq = at_seq.value_or(last_seq);
  if (seq > last_seq) {
    return Reply{.status = Status::kInvalid,
                 .message = fmt::format("\"at_seq\" is after the last entry, {}", last_seq)};
  }
  const absl::StatusOr<HistoryDigest> digest = at(seq);
  if (IsHistoryGone(digest.status())) {
    return Reply{.status = Status::kHistoryGone, .message = std::string(digest.status().message())};
  }
  RETURN_IF_ERROR(digest.status());
  return Reply{.seq = seq, .digest = DigestText(*digest)};
}

absl::StatusOr<Reply> ReadDigest(const Location& location, const std::string& place,
                                 std::optional<Seq> at_seq) {
  RETURN_IF_ERROR(CheckOnePlace(location, place));
  if (!place.empty()) {
    ASSIGN_OR_RETURN(const NamedSource source, NamedSource::Open(place));
    return DigestReply(at_seq, source.history->extent().last_seq,
                       [&](Seq seq) { return source.history->DigestAt(seq); });
  }
  if (location.data.empty()) {
    ASSIGN_OR_RETURN(const auto ledger, OpenOrConnect(location, /*create=*/false));
    return ledger->Run(Digest{at_seq});
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenToRead(location));
  ASSIGN_OR_RETURN(const Seq last_seq, HeadSeq(store->history()));
  return DigestReply(at_seq, last_seq, [&](Seq seq) { return store->history().DigestAt(seq); });
}

absl::StatusOr<Identity> IdentityAt(const Location& location) {
  if (!location.data.empty()) {
    ASSIGN_OR_RETURN(const std::unique_ptr<Store> store, OpenToRead(location));
    return store->identity();
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Ledger> ledger, OpenOrConnect(location, /*create=*/false));
  ASSIGN_OR_RETURN(const std::unique_ptr<HistorySource> node, OpenNodeSource(*ledger));
  return node->extent().identity;
}

absl::Status RunClaim(const Location& location, const std::string& place) {
  ASSIGN_OR_RETURN(const Identity identity, IdentityAt(location));
  ASSIGN_OR_RETURN(const NamedSource source, NamedSource::Open(place));
  if (source.history->extent().identity.ledger != identity.ledger) {
    return absl::InvalidArgumentError(place + " belongs to another ledger");
  }
  const Seq last_seq = source.history->extent().last_seq;
  ASSIGN_OR_RETURN(const HistoryDigest digest, source.history->DigestAt(last_seq));
  ASSIGN_OR_RETURN(const Reply own, ReadDigest(location, "", last_seq));
  if (own.digest != DigestText(digest)) {
    return absl::InvalidArgumentError(
        fmt::format("{} holds entries that this ledger lacks, as it would after a restore to an "
                    "earlier point; keep it, and give this ledger a new one",
                    place));
  }
  // A backup of format 1 has no label, and any copy of its ledger may move it up.
  ASSIGN_OR_RETURN(const std::optional<Identity> label, ReadArchiveLabel(*source.objects));
  if (label) RETURN_IF_ERROR(WriteArchiveLabel(*source.objects, identity));
  return Print(fmt::format("claimed: only this copy of the ledger may now add to {}\n", place));
}

// The ledger's tokens and rate limits, or nothing if the caller may not see them.
absl::StatusOr<std::optional<std::string>> PolicyOf(const Location& location, Ledger& ledger) {
  if (location.server.empty()) {
    ASSIGN_OR_RETURN(const std::optional<std::string> stored,
                     ReadSmallFile(std::filesystem::path(location.data) / kPolicyFile));
    // Damage to this file must not keep the history from being backed up.
    const absl::StatusOr<Policy> policy = UnpackPolicy(stored.value_or(""));
    if (!policy.ok()) Report(policy.status());
    return policy.ok() ? std::optional(PackForBackup(*policy)) : std::nullopt;
  }
  Batch batch;
  batch.AddControl(R"({"op":"policy"})");
  const Reply reply = *ledger.Run(std::move(batch)).begin();
  // A daemon of format 1 doesn't know the request.
  if (reply.status == Status::kUnauthorized || reply.status == Status::kInvalid)
    return std::nullopt;
  if (!reply.ok()) return absl::UnavailableError(reply.message);
  boost::system::error_code malformed;
  const boost::json::value answer = boost::json::parse(reply.document, malformed);
  const boost::json::value* text = answer.find_pointer("/policy", malformed);
  std::string packed;
  if (text != nullptr && text->is_string() &&
      absl::Base64Unescape(text->get_string().c_str(), &packed)) {
    return packed;
  }
  return absl::InternalError("the daemon's tokens and rate limits are malformed");
}

absl::StatusOr<std::string> RunBackup(Location location, const BackupFlags& flags,
                                      ProgressBar& bar) {
  std::shared_ptr<ObjectStore> bucket;
  if (IsUrl(flags.destination)) {
    ASSIGN_OR_RETURN(bucket, OpenObjects(flags.destination, /*create=*/true));
  }
  location.read_only = true;
  ASSIGN_OR_RETURN(const std::unique_ptr<Ledger> ledger, OpenOrConnect(location, /*create=*/false));
  BackupOptions options{.progress = bar.progress(),
                        .check = flags.quick ? CheckDepth::kIndexes : CheckDepth::kEveryByte};
  ASSIGN_OR_RETURN(options.policy, PolicyOf(location, *ledger));
  const auto began = std::chrono::steady_clock::now();
  ASSIGN_OR_RETURN(const BackupReport report, bucket != nullptr
                                                  ? Backup(*ledger, *bucket, options)
                                                  : Backup(*ledger, flags.destination, options));
  if (!location.server.empty())
    Report(SendCopyReport(*ledger, {.seq = report.entries, .read_at = began}));
  return fmt::format(
      "backed up: {} entries, {} of them new{}{}", report.entries, report.added,
      report.start_seq > 0 ? fmt::format(", from a snapshot at seq {}", report.start_seq) : "",
      options.policy ? "" : ", without the tokens and rate limits");
}

absl::StatusOr<std::string> PolicyIn(ObjectStore& backup) {
  absl::StatusOr<std::string> packed = backup.Get(kPolicyFile, 0, ObjectStore::kWhole);
  if (absl::IsNotFound(packed.status())) {
    return absl::InvalidArgumentError(
        backup.location() +
        " holds no tokens or rate limits; only `hotledger backup` stores them, and from a daemon "
        "only with an admin token");
  }
  if (!packed.ok() || (!packed->empty() && UnpackPolicy(*packed).ok())) return packed;
  return backup.Damage(kPolicyFile, "is damaged; restore without --with-tokens");
}

absl::StatusOr<std::string> RunRestore(const Location& location, const RestoreFlags& flags,
                                       ProgressBar& bar) {
  ASSIGN_OR_RETURN(const NamedSource source, NamedSource::Open(flags.source));
  RestoreOptions options{.progress = bar.progress(),
                         .until_seq = flags.until_seq,
                         .until_time = flags.until_time,
                         .all_history = flags.all_history,
                         .test_clock = location.test_clock};
  if (flags.with_tokens) {
    ASSIGN_OR_RETURN(options.policy, PolicyIn(*source.objects));
  }
  ASSIGN_OR_RETURN(const RestoreReport report, Restore(*source.history, location.data, options));
  const LedgerSize& size = report.size;
  return fmt::format("restored: {}, digest {}",
                     Counts(size.entries, size.accounts, size.open_holds, report.start_seq),
                     SeqDigest{size.entries, report.digest}.Text());
}

}  // namespace

Exit VerifyLedger(const Location& location, const VerifyFlags& flags) {
  ProgressBar bar("verifying");
  return Conclude(RunVerify(location, flags, bar), bar);
}

Exit ShowDigest(const Location& location, const std::string& source, std::optional<Seq> at_seq,
                bool json) {
  const absl::StatusOr<Reply> reply = ReadDigest(location, source, at_seq);
  if (!reply.ok()) return ReportDamage(reply.status());
  std::string text;
  if (json) {
    AppendJson(text, *reply);
  } else if (reply->ok()) {
    text = fmt::format("{}:{}", reply->seq, reply->digest);
  } else {
    Tell(ForPeople(*reply));
    return ExitFor(reply->status);
  }
  const Exit printed = Report(Print(text + '\n'));
  return printed != Exit::kDone ? printed : ExitFor(reply->status);
}

Exit RebuildLedger(const Location& location, bool trust_journal_end) {
  ProgressBar bar("rebuilding");
  std::string verdict;
  const auto fill = [&](Store& store) {
    ASSIGN_OR_RETURN(const AuditReport report,
                     Audit::Run(store, {}, /*settle=*/true, bar.progress()));
    verdict = "rebuilt: " + Summary(report, report.base_seq);
    return absl::OkStatus();
  };
  const absl::Status status =
      RebuildStore(location.data, trust_journal_end, fill, {.test_clock = location.test_clock});
  return status.ok() ? Conclude(verdict, bar) : Conclude(status, bar);
}

Exit BackUpLedger(const Location& location, const BackupFlags& flags) {
  ProgressBar bar("backing up");
  return Conclude(RunBackup(location, flags, bar), bar);
}

Exit ClaimCopy(const Location& location, const std::string& place) {
  return ReportDamage(RunClaim(location, place));
}

Exit RestoreLedger(const Location& location, const RestoreFlags& flags) {
  ProgressBar bar("restoring");
  return Conclude(RunRestore(location, flags, bar), bar);
}

}  // namespace hotledger
