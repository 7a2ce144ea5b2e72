// The verbs that verify, rebuild, back up and restore a whole ledger, and show its digest.

#ifndef TOOLS_CLI_MAINTENANCE_H_
#define TOOLS_CLI_MAINTENANCE_H_

#include <optional>
#include <string>
#include <vector>

#include "tools/common/location.h"

namespace hotledger {

// In the three structs, `source` and `destination` are a folder or an s3:// URL. Where `source` is
// optional, it takes the place of the Location.

struct BackupFlags {
  std::string destination;
  bool quick = false;
};

struct RestoreFlags {
  std::string source;
  std::optional<Seq> until_seq;
  std::optional<Time> until_time;
  bool all_history = false;
  bool with_tokens = false;
};

struct VerifyFlags {
  std::string source;
  std::vector<std::string> expected;  // Each is SEQ:DIGEST.
  std::optional<Seq> from_seq;
  std::string scratch;
};

Exit VerifyLedger(const Location& location, const VerifyFlags& flags);
Exit ShowDigest(const Location& location, const std::string& source, std::optional<Seq> at_seq,
                bool json);
Exit RebuildLedger(const Location& location, bool trust_journal_end);
Exit BackUpLedger(const Location& location, const BackupFlags& flags);
// Lets the ledger at `location`, and no other copy of it, add to the backup or archive at `place`.
Exit ClaimCopy(const Location& location, const std::string& place);

Exit RestoreLedger(const Location& location, const RestoreFlags& flags);

}  // namespace hotledger

#endif  // TOOLS_CLI_MAINTENANCE_H_
