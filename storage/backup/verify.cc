#include "storage/backup/verify.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "absl/cleanup/cleanup.h"
#include "engine/base/random_word.h"
#include "engine/history/archive_check.h"
#include "storage/backup/history_copy.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks_store.h"

namespace hotledger {
namespace {

absl::Status Compare(const SeqDigest& expected, const HistoryDigest& actual) {
  if (actual == expected.digest) return absl::OkStatus();
  return absl::DataLossError(fmt::format(
      "the digest is {}, but {} was expected; the history up to there was rewritten, or "
      "is another ledger's",
      SeqDigest{expected.seq, actual}.Text(), expected.Text()));
}

absl::Status CheckInRange(const std::vector<SeqDigest>& expected, Seq start_seq, Seq last_seq) {
  for (const SeqDigest& one : expected) {
    if (one.seq > last_seq) {
      return absl::DataLossError(fmt::format(
          "the history ends at seq {}, but it was expected to reach seq {}", last_seq, one.seq));
    }
    if (one.seq == 0) {
      RETURN_IF_ERROR(Compare(one, {}));
    } else if (one.seq < start_seq) {
      return absl::InvalidArgumentError(fmt::format(
          "the digest at seq {} can't be checked, because this copy starts after seq {}; "
          "verify the archive, or an older backup",
          one.seq, start_seq));
    }
  }
  return absl::OkStatus();
}

// Compares those of `expected` that are in `block`.
absl::Status CompareWithin(std::string_view block, const JournalPoint& before,
                           const std::vector<SeqDigest>& expected) {
  for (const SeqDigest& one : expected) {
    if (one.seq < before.seq || one.seq - before.seq > kMostBlockEntries ||
        one.seq > LastSeqOf(block))
      continue;
    RETURN_IF_ERROR(Compare(
        one, one.seq == before.seq ? before.digest : ExtendDigest(before.digest, block, one.seq)));
  }
  return absl::OkStatus();
}

bool AnyBefore(const std::vector<SeqDigest>& expected, Seq seq) {
  return std::ranges::any_of(expected,
                             [&](const SeqDigest& one) { return one.seq > 0 && one.seq < seq; });
}

// Computes the digests from the blocks after `start`, trusting none that a segment states.
absl::StatusOr<HistoryDigest> CheckDigests(TieredJournal& history, const JournalPoint& start,
                                           Seq last_seq, const std::vector<SeqDigest>& expected) {
  DigestChain chain(history.identity().ledger, start);
  RETURN_IF_ERROR(history.ScanBlocks(start.seq + 1, last_seq, [&](std::string_view block) {
    const JournalPoint before = chain.end();
    RETURN_IF_ERROR(chain.Add(block));
    return CompareWithin(block, before, expected);
  }));
  for (const SeqDigest& one : expected) {
    if (one.seq == last_seq) RETURN_IF_ERROR(Compare(one, chain.end().digest));
  }
  ASSIGN_OR_RETURN(const HistoryDigest stated, history.DigestAt(last_seq));
  if (stated == chain.end().digest) return stated;
  return JournalDamage(last_seq, "the digest in the last segment is not that of the blocks");
}

// Audits the entries after the base, and computes the digests of those after `digests_from`.
absl::StatusOr<VerifyReport> AuditStore(Store& store, const JournalPoint& digests_from,
                                        const std::vector<SeqDigest>& expected,
                                        const Audit::Progress& progress) {
  VerifyReport report{.start_seq = store.history().base()->seq};
  ASSIGN_OR_RETURN(const Seq last_seq, HeadSeq(store.history()));
  ASSIGN_OR_RETURN(report.digest, CheckDigests(store.history(), digests_from, last_seq, expected));
  ASSIGN_OR_RETURN(report.audit, Audit::Run(store, {}, /*settle=*/false, progress));
  return report;
}

// Checks the digests that are expected before the audit's start, and that they lead up to it.
absl::Status CheckEarlierDigests(HistorySource& source, Seq audit_start,
                                 const std::vector<SeqDigest>& expected) {
  if (!AnyBefore(expected, audit_start)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const HistoryBase first, source.BaseAt(source.extent().start_seq));
  ASSIGN_OR_RETURN(const HistoryBase base, source.BaseAt(audit_start));
  const auto visit = [&](std::string_view block, const JournalPoint& before) {
    return CompareWithin(block, before, expected);
  };
  ASSIGN_OR_RETURN(const JournalPoint end, source.Read(PointOf(first), audit_start, visit));
  if (end == PointOf(base)) return absl::OkStatus();
  return source.objects().Damage(base.snapshot.name, "does not follow the history before it");
}

// The seqs at which the passes start, and then the last seq.
absl::StatusOr<std::vector<Seq>> PlanPasses(HistorySource& source, const VerifyOptions& options) {
  const HistorySource::Extent& extent = source.extent();
  // What a node holds is already bounded, and its snapshots may not last until a second pass.
  std::vector<Seq> bounds = {extent.node_base.value_or(extent.start_seq)};
  ASSIGN_OR_RETURN(const auto snapshots, source.Snapshots(bounds.front() + 1, extent.last_seq));
  for (const ObjectInfo& snapshot : snapshots) {
    if (const Seq seq = SeqsOf(snapshot).last_seq; seq < options.from_seq) {
      bounds = {seq};
    } else if (!extent.node_base && seq < extent.last_seq &&
               seq - bounds.back() >= options.pass_entries) {
      bounds.push_back(seq);
    }
  }
  bounds.push_back(extent.last_seq);
  return bounds;
}

}  // namespace

absl::StatusOr<SeqDigest> SeqDigest::Parse(std::string_view text) {
  SeqDigest parsed;
  const auto [after, error] = std::from_chars(text.data(), text.data() + text.size(), parsed.seq);
  const std::string rest(after, text.data() + text.size());
  if (error != std::errc() || parsed.seq < 0 || rest.size() != 1 + 2 * parsed.digest.size() ||
      rest[0] != ':' || rest.find_first_not_of("0123456789abcdefABCDEF", 1) != std::string::npos) {
    return absl::InvalidArgumentError(
        "must be a seq, a colon and 64 hex digits, as `hotledger digest` prints them");
  }
  const char* digits = rest.data() + 1;
  for (uint8_t& byte : parsed.digest) digits = std::from_chars(digits, digits + 2, byte, 16).ptr;
  return parsed;
}

std::string SeqDigest::Text() const { return fmt::format("{}:{}", seq, DigestText(digest)); }

absl::StatusOr<VerifyReport> VerifyStore(Store& store, const VerifyOptions& options) {
  TieredJournal& history = store.history();
  JournalPoint start = PointOf(*history.base());
  if (history.archive() != nullptr && AnyBefore(options.expected, start.seq)) start = {};
  ASSIGN_OR_RETURN(const Seq last_seq, HeadSeq(history));
  RETURN_IF_ERROR(CheckInRange(options.expected, start.seq, last_seq));
  return AuditStore(store, start, options.expected, options.progress);
}

absl::StatusOr<VerifyReport> VerifySource(HistorySource& source, const VerifyOptions& options) {
  ASSIGN_OR_RETURN(const std::vector<Seq> bounds, PlanPasses(source, options));
  RETURN_IF_ERROR(CheckInRange(options.expected, source.extent().start_seq, bounds.back()));
  RETURN_IF_ERROR(CheckEarlierDigests(source, bounds.front(), options.expected));
  const std::filesystem::path scratch =
      options.scratch / fmt::format("hotledger-verify-{:016x}", RandomWord());
  const absl::Cleanup remove = [&] { RemoveAll(scratch).IgnoreError(); };
  VerifyReport report;
  for (size_t pass = 0; pass + 1 < bounds.size(); ++pass) {
    const Seq start = bounds[pass];
    const Seq last = bounds[pass + 1];
    // Copying is counted as the first half of a pass, and the audit as the second.
    const auto show = [&](Seq done_in_pass) {
      options.progress(2 * (start - bounds.front()) + done_in_pass,
                       2 * (bounds.back() - bounds.front()));
    };
    const auto copy = [&](Store& store) {
      return CopyHistory(source, start, last, store, [&](Seq done, Seq) { show(done); });
    };
    const auto audit = [&](Store& store) {
      const auto progress = [&](Seq seq, Seq) {
        show(last - start + std::max<Seq>(seq - start, 0));
      };
      ASSIGN_OR_RETURN(
          report, AuditStore(store, PointOf(*store.history().base()), options.expected, progress));
      return absl::OkStatus();
    };
    RETURN_IF_ERROR(RemoveAll(scratch));
    RETURN_IF_ERROR(RestoreStore(scratch, source.extent().identity, copy, audit));
  }
  report.start_seq = bounds.front();
  return report;
}

}  // namespace hotledger
