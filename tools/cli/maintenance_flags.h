// Declares the verbs of maintenance.h, and their flags.

#ifndef TOOLS_CLI_MAINTENANCE_FLAGS_H_
#define TOOLS_CLI_MAINTENANCE_FLAGS_H_

#include <fmt/core.h>

#include <charconv>
#include <functional>
#include <string>

#include "tools/cli/flags.h"
#include "tools/cli/maintenance.h"

namespace hotledger {

// It must outlive the parsing, which runs the chosen verb and stores its status in `exit`.
class MaintenanceCommands {
 public:
  MaintenanceCommands(CLI::App& app, Location& location, Exit& exit)
      : app_(app), location_(location), exit_(exit) {
    AddVerify();
    AddDigest();
    AddRebuild();
    AddBackup();
    AddRestore();
    AddClaim();
  }

 private:
  CLI::App& Add(const char* name, const char* summary, const std::function<Exit()>& action) {
    return *app_.add_subcommand(name, summary)->group("Maintenance")->callback([this, action] {
      exit_ = action();
    });
  }

  static CLI::Option* AddPlace(CLI::App& verb, const char* name, std::string& place,
                               const char* help) {
    return verb.add_option(name, place, help)
        ->type_name("DIR|URL")
        ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
  }

  static CLI::Option* AddSeqFlag(CLI::App& verb, const char* name, std::optional<Seq>& seq,
                                 Seq lowest, const char* help) {
    const auto keep = [&seq, name, lowest](const std::string& word) {
      const char* const end = word.data() + word.size();
      const auto [after, error] = std::from_chars(word.data(), end, seq.emplace());
      if (error == std::errc() && after == end && *seq >= lowest) return;
      throw CLI::ValidationError(name, fmt::format("must be a whole number from {}", lowest));
    };
    return verb.add_option_function<std::string>(name, keep, help)->type_name("N");
  }

  void AddVerify() {
    CLI::App& verb = Add("verify", "Audit a ledger, a backup or an archive against the rules",
                         [this] { return VerifyLedger(location_, verify_); });
    AddPlace(verb, "source", verify_.source, "A backup or an archive, in place of a ledger");
    verb.add_option("--expect", verify_.expected,
                    "Fail unless the entries give this digest; it may be repeated")
        ->type_name("SEQ:DIGEST")
        ->allow_extra_args(false);
    AddSeqFlag(verb, "--from-seq", verify_.from_seq, 1,
               "Start at the newest snapshot before this seq; not with --data");
    verb.add_option("--scratch", verify_.scratch,
                    "Where to put the working copy; by default TMPDIR, or /var/tmp")
        ->type_name("DIR")
        ->check(CLI::ExistingDirectory.description(""));
    AddLocationFlags(verb, location_);
  }

  void AddDigest() {
    CLI::App& verb = Add("digest", "Print SEQ:DIGEST, a cryptographic hash of all history",
                         [this] { return ShowDigest(location_, digest_source_, at_seq_, json_); });
    AddPlace(verb, "source", digest_source_, "A backup or an archive, in place of a ledger");
    AddSeqFlag(verb, "--at-seq", at_seq_, 0, "Up to this entry, rather than the last");
    verb.add_flag("--json", json_, "Print the reply as JSON");
    AddLocationFlags(verb, location_);
  }

  void AddRebuild() {
    CLI::App& verb = Add("rebuild", "Rebuild the balances and indexes from an intact journal",
                         [this] { return RebuildLedger(location_, trust_journal_end_); });
    AddFolderFlags(verb, location_.data, location_.test_clock)->required();
    verb.add_flag("--trust-journal-end", trust_journal_end_,
                  "Take the journal as it ends now, though acknowledged entries may be gone");
  }

  void AddBackup() {
    CLI::App& verb = Add("backup", "Copy the ledger, or add what is new to an earlier copy",
                         [this] { return BackUpLedger(location_, backup_); });
    AddPlace(verb, "dest", backup_.destination, "A folder on this machine, or s3://BUCKET/PREFIX")
        ->required();
    verb.add_flag("--quick", backup_.quick,
                  "Check only the indexes of what the backup already holds, not every byte");
    AddLocationFlags(verb, location_);
  }

  void AddClaim() {
    CLI::App& verb =
        Add("claim", "Let a restored ledger add to the backup or archive that it came from",
            [this] { return ClaimCopy(location_, claimed_); });
    AddPlace(verb, "place", claimed_, "Its folder, or s3://BUCKET/PREFIX")->required();
    AddLocationFlags(verb, location_);
  }

  void AddRestore() {
    CLI::App& verb = Add("restore", "Make a new ledger from a backup or an archive",
                         [this] { return RestoreLedger(location_, restore_); });
    AddPlace(verb, "source", restore_.source, "Its folder, or s3://BUCKET/PREFIX")->required();
    AddFolderFlags(verb, location_.data, location_.test_clock)
        ->required()
        ->description("A new or empty folder");
    CLI::Option* until_seq =
        AddSeqFlag(verb, "--until-seq", restore_.until_seq, 1, "End with this entry");
    const auto keep = [this](const std::string& word) {
      // The ledger's present is the source's end.
      if (word != kNow) ReadTime(SchemaOf("at_time"), word, restore_.until_time.emplace());
    };
    AcceptTimes(verb.add_option_function<std::string>(
                    "--until-time", keep, "End with the last entry at or before this time"))
        ->excludes(until_seq);
    verb.add_flag("--all-history", restore_.all_history,
                  "Also copy the entries that are older than the ledger's retention");
    verb.add_flag("--with-tokens", restore_.with_tokens,
                  "Bring back the tokens and rate limits, as of the backup's last run");
  }

  CLI::App& app_;
  Location& location_;
  Exit& exit_;
  VerifyFlags verify_;
  BackupFlags backup_;
  RestoreFlags restore_;
  std::string claimed_;
  std::string digest_source_;
  std::optional<Seq> at_seq_;
  bool json_ = false;
  bool trust_journal_end_ = false;
};

}  // namespace hotledger

#endif  // TOOLS_CLI_MAINTENANCE_FLAGS_H_
