// The hotledger program's command line.

#include <algorithm>
#include <string>
#include <vector>

#include "tools/cli/apply.h"
#include "tools/cli/daemon_flags.h"
#include "tools/cli/flags.h"
#include "tools/cli/maintenance.h"
#include "tools/cli/record_flags.h"
#include "tools/cli/verb.h"

namespace hotledger {
namespace {

constexpr const char* kFooter = R"(Examples:
  hotledger open --data wallets alice
  hotledger credit --data wallets alice 100 --key top-up-1
  hotledger serve --data wallets &
  hotledger deduct --server 127.0.0.1:7411 --token-file wallets/admin.token alice 80 --key order-17

Exit status: 0 done; 1 refused, or damage or differences found; 2 bad usage or input;
             3 unreachable, unauthorized, storage failure or outcome unknown.)";

void AddField(CLI::App& app, VerbField& field) {
  const Kind kind = field.schema.kind;
  std::string name(kind == Kind::kLegs ? "leg" : field.schema.name);
  std::replace(name.begin(), name.end(), '_', '-');
  const std::string names = (field.positional ? name + ",--" : "--") + name;
  const std::string help(field.schema.help);
  if (kind == Kind::kFlag) {
    app.add_flag_callback(
        names, [&field] { field.words = {"true"}; }, help);
    return;
  }
  const auto keep = [&field](const CLI::results_t& words) {
    field.words = words;
    return true;
  };
  CLI::Option* option = app.add_option(names, keep, help)->required(field.required);
  // As after `--key $UNSET`, which would otherwise move money under the key "--memo".
  option->check([&app](const std::string& word) {
    const bool is_flag = word.starts_with("--") &&
                         app.get_option_no_throw(word.substr(0, word.find('='))) != nullptr;
    return is_flag ? "needs a value, but is followed by " + word : "";
  });
  if (kind == Kind::kLegs) {
    option->type_name("FROM TO AMOUNT")->type_size(3)->take_all();
  } else if (kind == Kind::kAmounts) {
    // Not with commas, which would read 1,000 as two amounts.
    option->type_name("N")->expected(1, -1)->allow_extra_args()->take_all();
  } else {
    option->type_name(kind == Kind::kNumber || kind == Kind::kLimit ? "N"
                      : kind == Kind::kTime                         ? "TIME"
                                                                    : "TEXT");
  }
}

Exit Main(int argc, char** argv) {
  SetUpProcess();
  CLI::App app("A durable, exactly-once ledger for balances that everyone hits at once.",
               "hotledger");
  app.require_subcommand(0, 1);
  Exit exit = Exit::kBadInput;
  Location location;
  // Runs `action` if the subcommand is chosen.
  const auto add = [&](std::string_view name, std::string_view summary, const char* group,
                       const std::function<Exit()>& action) -> CLI::App& {
    return *app.add_subcommand(std::string(name), std::string(summary))
                ->group(group)
                ->callback([&exit, action] { exit = action(); });
  };

  DaemonCommands daemon_commands(app, exit);

  std::string file = "-";
  CLI::App& apply = add("apply", "Run commands given as JSON Lines, and print a reply for each",
                        "Running", [&] { return Apply(location, file); });
  apply.add_option("file", file, "By default, standard input")->type_name("FILE");
  AddLocationFlags(apply, location);

  CLI::App& verify = add("verify", "Audit everything stored, against the journal and the rules",
                         "Upkeep", [&] { return VerifyLedger(location); });
  AddFolderFlags(verify, location.data, location.test_clock)->required();

  bool trust_journal_end = false;
  CLI::App& rebuild = add("rebuild", "Make balances and indexes again from a sound journal",
                          "Upkeep", [&] { return RebuildLedger(location, trust_journal_end); });
  AddFolderFlags(rebuild, location.data, location.test_clock)->required();
  rebuild.add_flag("--trust-journal-end", trust_journal_end,
                   "Take the journal as it ends now, though acknowledged entries may be gone");

  std::string backup_folder;
  CLI::App& backup =
      add("backup", "Copy the ledger to a folder, or add what is new to an earlier copy", "Upkeep",
          [&] { return BackUpLedger(location, backup_folder); });
  backup.add_option("dest", backup_folder, "A folder on this machine")
      ->required()
      ->type_name("DIR");
  AddLocationFlags(backup, location);

  CLI::App& restore = add("restore", "Make a new ledger from a backup, and audit it", "Upkeep",
                          [&] { return RestoreLedger(backup_folder, location); });
  restore.add_option("source", backup_folder, "The backup's folder")->required()->type_name("DIR");
  AddFolderFlags(restore, location.data, location.test_clock)
      ->required()
      ->description("A new or empty folder");

  RecordCommands money(app, location, exit);

  bool json = false;
  std::vector<Verb> verbs = AllVerbs();
  for (Verb& verb : verbs) {
    const OpTraits& op = kOps.at(static_cast<size_t>(verb.op));
    const bool reads = WithCommandType(verb.op, []<class T>(const T&) { return Read<T>; });
    CLI::App& command = add(op.name, op.summary, reads ? "Reads" : "Writes",
                            [&] { return RunVerb(verb, location, json); });
    for (VerbField& field : verb.fields) AddField(command, field);
    command.add_flag("--json", json, "Print the reply as JSON");
    AddLocationFlags(command, location);
  }

  app.footer(kFooter);
  if (const std::optional<Exit> early = ParseFlags(app, argc, argv)) return *early;
  if (app.get_subcommands().empty()) std::cerr << app.help();
  return exit;
}

}  // namespace
}  // namespace hotledger

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only memory can run out.
  return static_cast<int>(hotledger::Main(argc, argv));
}
