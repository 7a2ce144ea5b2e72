// The hotledger program's command line.

#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "tools/cli/apply.h"
#include "tools/cli/arguments.h"
#include "tools/cli/completion.h"
#include "tools/cli/daemon_flags.h"
#include "tools/cli/describe.h"
#include "tools/cli/flags.h"
#include "tools/cli/maintenance_flags.h"
#include "tools/cli/man_page.h"
#include "tools/cli/record_flags.h"
#include "tools/cli/scales.h"
#include "tools/cli/verb.h"

namespace hotledger {
namespace {

constexpr const char* kFooter =
    R"(Run `hotledger help VERB` for a verb's flags and examples. Flags may come before or after the verb.
A TIME is a date such as 2027-01-02 (midnight UTC), a time such as 2027-01-02T08:00:00Z, or now.
In a read, now is the ledger's present time.

Examples:
  hotledger open alice --data wallets
  hotledger credit alice 100 --key top-up-1 --data wallets
  hotledger serve --data wallets &
  export HOTLEDGER_SERVER=127.0.0.1:7411 HOTLEDGER_TOKEN=$(cat wallets/admin.token)
  hotledger deduct alice 80 --key order-17

Environment:
  HOTLEDGER_SERVER          The daemon to use when neither --server nor --data is given
  HOTLEDGER_TOKEN           The token to use when --token-file is not given
  HOTLEDGER_DATABASE        The SQL mirror's URL, when none is given
  HOTLEDGER_WEBHOOK_SECRET  The secret that signs webhooks, when --secret-file is not given
  AWS_*                     The server, region and credentials for an s3:// URL: see archive.md

Exit status:
  0  Done
  1  Refused, or damage or differences found
  2  Bad usage or input
  3  Unreachable, unauthorized, storage failure or outcome unknown)";

constexpr const char* kAmountNote =
    R"(An amount is whole minor units, such as 150. Once its asset has a scale, write it with a decimal
point, such as 1.50, or pass --minor-units. JSON is always in minor units.)";

constexpr const char* kStepsHelp =
    "A command as JSON, or a file of them as JSON Lines or an array; by default, standard input";

std::string ValueNameOf(const FieldSchema& field) {
  switch (field.kind) {
    case Kind::kLegs:
      return "FROM TO AMOUNT";
    case Kind::kAmounts:
      return std::string(kNumberList);
    case Kind::kSteps:
      return std::string(kWordList);
    case Kind::kTags:
      return "NAME=VALUE";
    case Kind::kFrozen:
      return "none|debits|all";
    case Kind::kWindow:
      return "day|week|month|none";
    case Kind::kZone:
      return "ZONE";
    case Kind::kTime:
      return "TIME";
    case Kind::kNumber:
    case Kind::kLimit:
      return IsMoney(field.name) ? "AMOUNT" : "N";
    default:
      return "TEXT";
  }
}

CLI::Option* AddWords(CLI::App& app, const std::string& names, std::vector<std::string>& words,
                      const std::string& help) {
  const auto keep = [&words](const CLI::results_t& given) {
    words = given;
    return true;
  };
  return app.add_option(names, keep, help);
}

void AddField(CLI::App& app, Verb& verb, VerbField& field) {
  const Kind kind = field.schema.kind;
  const std::string name = FlagNameOf(field.schema);
  const std::string names = (field.positional ? name + ",--" : "--") + name;
  std::string help(field.schema.help);
  if (kind == Kind::kFlag) {
    app.add_flag_callback(
        names, [&field] { field.words = {"true"}; }, help);
    return;
  }
  if (kind == Kind::kSteps) help = kStepsHelp;
  if (kind == Kind::kTags) help = "A label for statements and the feed; it may be repeated";
  if (name == "amount") help = "How much";
  if (name == "amounts" && verb.op == kOp<Adjust>) help = "What each leg reserves from now on";
  if (IsMoney(field.schema.name)) app.footer(kAmountNote);
  CLI::Option* option = AddWords(app, names, field.words, help)
                            ->required(field.required && kind != Kind::kSteps)
                            ->type_name(ValueNameOf(field.schema));
  // NormalizeArguments repeats the flag for each item of a list. A comma is no separator, because
  // 1,000 would then be two amounts.
  if (kind == Kind::kAmounts || kind == Kind::kSteps || kind == Kind::kTags) option->take_all();
  if (kind != Kind::kLegs) return;
  option->type_size(3)->take_all();
  AddWords(app, "--expected-version", verb.payer_versions,
           "Refuse unless this payer has this version; it may be repeated")
      ->type_name("ACCOUNT N")
      ->type_size(2)
      ->take_all();
}

// Whether the command or its reply can have an amount.
bool ShowsAmounts(Op op) {
  return WithCommandType(op, []<class T>(const T& /*blank*/) {
    return !OneOf<T, Open, DefineAsset, Retain, AdvanceClock, SetClock>;
  });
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
  AddStandbyFlag(apply, location);

  MaintenanceCommands maintenance_commands(app, location, exit);
  RecordCommands record_commands(app, location, exit);

  bool json = false;
  std::vector<Verb> verbs = AllVerbs();
  for (Verb& verb : verbs) {
    if (verb.op == kOp<Digest>) continue;    // It is a maintenance verb, which also reads archives.
    if (verb.op == kOp<ReadFeed>) continue;  // Its verb goes on from page to page.
    const OpTraits& op = kOps.at(static_cast<size_t>(verb.op));
    const bool reads = WithCommandType(verb.op, []<class T>(const T&) { return Read<T>; });
    CLI::App& command = add(Dashed(op.name), op.summary, reads ? "Reads" : "Writes",
                            [&] { return RunVerb(verb, location, json); });
    for (VerbField& field : verb.fields) AddField(command, verb, field);
    if (ShowsAmounts(verb.op)) {
      command.add_flag("--minor-units", verb.minor_units,
                       "Take and show amounts as whole minor units, even if the asset has a scale");
    }
    command.add_flag("--json", json, "Print the reply as JSON");
    AddLocationFlags(command, location);
    if (reads) AddStandbyFlag(command, location);
  }

  CommandSpec spec;
  const std::map<std::string, std::string (*)(const CommandSpec&)> completions = {
      {"bash", BashCompletion}, {"zsh", ZshCompletion}, {"fish", FishCompletion}};
  std::string shell;
  add("completion", "Print the script that completes verbs and flags in a shell", "Help",
      [&] { return Report(Print(completions.at(shell)(spec))); })
      .add_option("shell", shell, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""));
  add("man", "Print the man page, in roff", "Help", [&] { return Report(Print(ManPage(spec))); });

  // These come last, because a verb inherits the footer that its parent has when it is added.
  FinishHelp(app, app.get_name());
  app.footer(kFooter);
  AddVersionFlag(app);
  app.failure_message([](const CLI::App* failed, const CLI::Error& error) {
    return WithoutUrl(CLI::FailureMessage::simple(failed, error));
  });
  spec = Describe(app, app.get_name());

  const char* server = std::getenv("HOTLEDGER_SERVER");  // NOLINT(concurrency-mt-unsafe)
  const auto words =
      NormalizeArguments(spec, {argv + 1, argv + argc}, server != nullptr ? server : "");
  if (!words.ok()) return Report(words.status());
  if (const std::optional<Exit> early = ParseFlags(app, *words)) return *early;
  if (app.get_subcommands().empty()) std::cerr << app.help();
  return exit;
}

}  // namespace
}  // namespace hotledger

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only memory can run out.
  return static_cast<int>(hotledger::Main(argc, argv));
}
