// The verbs that move records into and out of a ledger: import, adopt-keys, export, day-close,
// reconcile, feed, webhook and mirror.

#ifndef TOOLS_CLI_RECORD_FLAGS_H_
#define TOOLS_CLI_RECORD_FLAGS_H_

#include <charconv>
#include <cstdlib>
#include <functional>

#include "tools/cli/flags.h"
#include "tools/cli/verb.h"
#include "tools/common/feed_follower.h"
#include "tools/common/retry.h"
#include "tools/csv/adopt_keys.h"
#include "tools/csv/decimal.h"
#include "tools/csv/export.h"
#include "tools/csv/import.h"
#include "tools/csv/reconcile.h"
#include "tools/mirror/mirror.h"
#include "tools/webhook/webhook.h"

namespace hotledger {

class RecordCommands {
 public:
  // The chosen command sets `exit`.
  RecordCommands(CLI::App& app, Location& location, Exit& exit)
      : app_(app), location_(location), exit_(exit) {
    AddImport();
    AddAdoptKeys();
    AddExport();
    AddDayClose();
    AddPeriodClose();
    AddReconcile();
    AddFeed();
    AddWebhook();
    AddMirror();
    for (const char* reader :
         {"export", "day-close", "period-close", "reconcile", "feed", "webhook", "mirror"})
      AddStandbyFlag(*app.get_subcommand(reader), location);
  }

 private:
  CLI::App& Add(const std::string& name, const std::string& summary, std::function<Exit()> action) {
    CLI::App& command = *app_.add_subcommand(name, summary)->group("Import and export");
    command.callback([this, action = std::move(action)] { exit_ = action(); });
    AddLocationFlags(command, location_);
    return command;
  }

  static CLI::Option* AddText(CLI::App& app, const std::string& name, const std::string& type,
                              std::string& text, const std::string& help) {
    // An empty value, as in `--prefix "$UNSET"`, would otherwise act as if the flag were absent.
    return app.add_option(name, text, help)->type_name(type)->check([](const std::string& word) {
      return word.empty() ? "is empty" : "";
    });
  }

  static CLI::Option* AddTime(CLI::App& app, std::string_view field, std::string& time) {
    return AcceptTimes(
        app.add_option("--" + Dashed(field), time, std::string(SchemaOf(field).help)));
  }

  // Reads the number in decimal. CLI11's own parser would read 010 as octal.
  template <class Target>
  static CLI::Option* AddNumber(CLI::App& app, const std::string& name, Target& target, int64_t max,
                                const std::string& help) {
    const auto keep = [&target, name, max](const CLI::results_t& words) {
      const std::string_view word = words.front();
      int64_t number = -1;
      if (std::from_chars(word.begin(), word.end(), number).ptr != word.end() || number < 0 ||
          number > max) {
        throw CLI::ValidationError(name, "must be a whole number from 0 to " + std::to_string(max));
      }
      target = static_cast<Target>(number);
      return true;
    };
    return app.add_option(name, keep, help)->type_name("N");
  }

  static void AddScale(CLI::App& app, ScaleFlags& scale) {
    CLI::Option* decimals = AddNumber(
        app, "--scale", scale.decimals, kMaxScale,
        "Decimals in an amount: with 2, 12.30 is 1230. By default, the asset's scale, or 0");
    app.add_flag("--minor-units", scale.minor_units,
                 "Amounts are whole minor units, even if the asset has a scale")
        ->excludes(decimals);
  }

  static void AddPrefix(CLI::App& app, std::string& prefix) {
    AddText(app, "--prefix", "TEXT", prefix, "Only accounts whose names start with this");
  }

  static void AddMoment(CLI::App& app, Moment& at) {
    AddTime(app, "at_time", at.time)
        ->excludes(
            AddNumber(app, "--at-seq", at.seq, kMaxAmount, std::string(SchemaOf("at_seq").help)));
  }

  static void AddEncoding(CLI::App& app, std::string& encoding) {
    AddText(app, "--encoding", "NAME", encoding, "Such as GBK or UTF-16; by default, UTF-8");
  }

  static CLI::Option* AddFile(CLI::App& app, BalanceFile& file) {
    AddScale(app, file.scale);
    AddText(app, "--decimal", "point|comma", file.decimal,
            "The decimal mark, if no amount shows it")
        ->check(CLI::IsMember({"point", "comma"}).description(""));
    AddEncoding(app, file.encoding);
    AddText(app, "--asset", "TEXT", file.asset, "The asset of rows that name none");
    for (size_t i = 0; i < kBalanceColumns.size(); ++i) {
      const std::string column(kBalanceColumns[i]);
      AddText(app, "--" + Dashed(column) + "-column", "TEXT", file.columns[i],
              "What the file calls \"" + column + "\"");
    }
    return AddText(
        app, "file", "FILE", file.path,
        "CSV with account and balance, and optionally asset, overdraft, freeze and limits");
  }

  static void AddTablePrefix(CLI::App& app, MirrorPlace& place) {
    AddText(app, "--table-prefix", "TEXT", place.table_prefix,
            "The prefix of the mirror's table names")
        ->capture_default_str();
  }

  static void FillInUrl(MirrorPlace& place) {
    const char* url = std::getenv("HOTLEDGER_DATABASE");  // NOLINT(concurrency-mt-unsafe)
    if (place.url.empty() && url != nullptr) place.url = url;
  }

  void AddImport() {
    CLI::App& app = Add("import", "Open accounts with their balances, from CSV",
                        [this] { return Import(location_, import_, dry_run_); });
    AddFile(app, import_)->required();
    app.add_flag("--dry-run", dry_run_, "Check the file against the ledger, and change nothing");
  }

  void AddAdoptKeys() {
    CLI::App& app = Add("adopt-keys", "Adopt the order ids of an earlier system, from a file",
                        [this] { return AdoptKeys(location_, keys_, dry_run_); });
    AddText(app, "file", "FILE", keys_.path, "A list of ids, or CSV with a column of them")
        ->required();
    AddEncoding(app, keys_.encoding);
    CLI::Option* column =
        AddText(app, "--key-column", "TEXT", keys_.column,
                "The title of the column with the ids; by default, key or order_id");
    app.add_flag("--no-header", keys_.no_header, "Every line is an id, even the first")
        ->excludes(column);
    AddText(app, "--key-prefix", "TEXT", keys_.prefix,
            "What clients put before an id to make its key");
    app.add_flag("--dry-run", dry_run_, "Check the file against the ledger, and change nothing");
  }

  void AddExport() {
    CLI::App& app = Add("export", "Print all balances, or an account's statement, as CSV",
                        [this] { return ReportRefusal(Export(location_, export_)); });
    AddScale(app, export_.scale);
    AddPrefix(app, export_.prefix);
    AddMoment(app, export_.at);
    CLI::Option* statement = AddText(app, "--statement", "ACCOUNT", export_.statement,
                                     "Print this account's entries instead, newest first")
                                 ->excludes("--prefix");
    AddTime(app, "since", export_.since)->needs(statement);
    AddTime(app, "until", export_.until)->needs(statement);
  }

  void AddDayClose() {
    CLI::App& app = Add("day-close", "Print each account's opening, in, out and closing, as CSV",
                        [this] { return ReportRefusal(CloseDay(location_, export_)); });
    AddText(app, "date", "YYYY-MM-DD", export_.date, "The day")->required();
    AddCloseFlags(app);
  }

  void AddPeriodClose() {
    CLI::App& app = Add("period-close", "Close any period, gross and net of refunds, as CSV",
                        [this] { return ReportRefusal(ClosePeriod(location_, export_)); });
    CLI::Option* period =
        AddText(app, "period", "YYYY[-MM[-DD]]", export_.date, "A year, month or day");
    AddText(app, "--through", "YYYY[-MM[-DD]]", export_.through, "Go on to the end of this one")
        ->needs(period);
    AddCloseFlags(app);
    CLI::Option* since = AddTime(app, "since", export_.since)->excludes(period, "--zone");
    since->needs(AddTime(app, "until", export_.until)->needs(since));
  }

  void AddCloseFlags(CLI::App& app) {
    AddText(app, "--zone", "ZONE", export_.zone, "Such as Asia/Shanghai or +08:00")
        ->capture_default_str();
    AddScale(app, export_.scale);
    AddPrefix(app, export_.prefix);
  }

  void AddReconcile() {
    CLI::App& app =
        Add("reconcile", "Compare the ledger with a CSV file or the SQL mirror", [this] {
          FillInUrl(reconcile_.mirror);
          return Reconcile(location_, reconcile_);
        });
    CLI::Option* file = AddFile(app, reconcile_.file);
    AddPrefix(app, reconcile_.prefix);
    AddMoment(app, reconcile_.at);
    AddText(app, "--corrections", "FILE", reconcile_.corrections,
            "Write to this file the commands for `apply` that make the ledger match");
    CLI::Option* mirror =
        app.add_option("--mirror", reconcile_.mirror.url,
                       "Compare this mirror, at its own seq; by default, HOTLEDGER_DATABASE")
            ->type_name("[URL]")
            ->expected(0, 1)
            ->excludes(file, "--corrections", "--at-seq", "--at-time");
    AddTablePrefix(app, reconcile_.mirror);
    app.parse_complete_callback([file, mirror] {
      if (file->empty() && mirror->empty()) throw CLI::RequiredError("A file or --mirror");
    });
  }

  void AddFeed() {
    CLI::App& app = Add("feed", "Print every entry as a line of JSON",
                        [this] { return ReportRefusal(PrintFeed(location_, feed_)); });
    AddNumber(app, "--after", feed_.after, kMaxAmount, "Start after this seq");
    app.add_flag("--follow", feed_.follow,
                 "With --server, go on with new entries as they become durable");
    AddText(app, "--history", "ID", feed_.history,
            "Refuse unless the ledger still has this history id, as shown on each line");
    AddFilter(app, feed_.filter);
  }

  static void AddFilter(CLI::App& app, FilterFlags& filter) {
    AddText(app, "--prefix", "TEXT", filter.prefix,
            "Only entries that name an account which starts with this");
    const auto keep = [&filter](const CLI::results_t& words) {
      filter.tags = words;
      return true;
    };
    app.add_option("--tag", keep, "Only entries that have this tag; it may be repeated")
        ->type_name("NAME=VALUE")
        ->take_all();
    app.add_flag("--low", filter.low, std::string(SchemaOf("low").help));
  }

  void AddWebhook() {
    CLI::App& app = Add("webhook", "Post each entry to a URL, signed, in order and at least once",
                        [this] { return ReportRefusal(DeliverWebhooks(location_, webhook_)); });
    AddText(app, "url", "URL", webhook_.url, "The receiver's https:// URL")->required();
    AddText(app, "--position", "FILE", webhook_.position_file,
            "Keep the last entry that was delivered in this file")
        ->required();
    AddText(app, "--secret-file", "FILE", webhook_.secret_file,
            "Read the whsec_ secret from this file, not from HOTLEDGER_WEBHOOK_SECRET");
    AddFilter(app, webhook_.filter);
    AddNumber(app, "--after", webhook_.after, kMaxAmount,
              "With a new position file, start after this seq; by default, after the last entry");
    AddNumber(app, "--skip", webhook_.skip, kMaxAmount,
              "Leave out the entry with this seq, which the receiver keeps refusing");
    app.add_flag("--once", webhook_.once, "Deliver the entries that exist now, and then exit");
    AddText(app, "--receiver-ca", "FILE", webhook_.ca_file,
            "Trust only the authorities in this file for the URL")
        ->check(CLI::ExistingFile.description(""));
    app.add_flag("--allow-plaintext", webhook_.allow_plaintext,
                 "Allow an http:// URL that is not on this machine");
  }

  void AddMirror() {
    CLI::App& app = Add("mirror", "Keep SQL tables of accounts, entries and legs", [this] {
      FillInUrl(mirror_);
      return ReportRefusal(Mirror(location_, mirror_, mirror_flags_));
    });
    AddText(
        app, "database", "URL", mirror_.url,
        "postgresql://USER@HOST/NAME or mysql://USER@HOST/NAME; by default, HOTLEDGER_DATABASE");
    AddTablePrefix(app, mirror_);
    app.add_flag("--once", mirror_flags_.once, "Copy the entries that exist now, and then exit");
    app.add_flag("--from-snapshot", mirror_flags_.from_snapshot,
                 "Start new tables with the present accounts, and leave out earlier entries");
  }

  CLI::App& app_;
  Location& location_;
  Exit& exit_;
  BalanceFile import_;
  KeyFile keys_;
  bool dry_run_ = false;
  ExportFlags export_;
  ReconcileFlags reconcile_;
  FeedFlags feed_;
  WebhookFlags webhook_;
  MirrorPlace mirror_;
  MirrorFlags mirror_flags_;
};

}  // namespace hotledger

#endif  // TOOLS_CLI_RECORD_FLAGS_H_
