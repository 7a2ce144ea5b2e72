// The verbs that run and manage a daemon. Like flags.h, this is a header so that CLI11 is
// compiled once for each program.

#ifndef TOOLS_CLI_DAEMON_FLAGS_H_
#define TOOLS_CLI_DAEMON_FLAGS_H_

#include <fmt/core.h>

#include <string>

#include "engine/base/check.h"
#include "engine/base/cpus.h"
#include "tools/cli/control.h"
#include "tools/cli/flags.h"
#include "tools/cli/tokens.h"
#include "tools/daemon/config_file.h"
#include "tools/daemon/serve.h"

namespace hotledger {

class DaemonCommands {
 public:
  // The command that is chosen sets `exit`.
  DaemonCommands(CLI::App& app, Exit& exit) : exit_(exit) {
    AddServe(*app.add_subcommand("serve", "Run the daemon")->group("Running"));
    AddControl(app, "status", "Show how a daemon is doing, and its hottest accounts",
               [this] { return ShowStatus(location_, json_); });
    AddFlow(AddControl(app, "flow", "Show or change the rate limits",
                       [this] { return RunFlow(location_, flow_, json_); }));
    AddTokens(*app.add_subcommand("token", "Add, list, revoke or rotate tokens")->group(kGroup));
    AddControl(app, "changes", "List who changed tokens, rate limits, the retention and the clock",
               [this] { return ListChanges(location_, json_); });
    AddControl(app, "handover", "Have a cluster's leader step down for a standby",
               [this] { return RunHandover(location_, json_); });
    AddControl(app, "forget-mirror", "Stop reporting the lag of a mirror that is no longer run",
               [this] { return RunForgetMirror(location_, mirror_name_, json_); })
        .add_option("name", mirror_name_, "The mirror's name, as `status` shows it")
        ->required();
    AddDissolve(
        *app.add_subcommand("dissolve", "End a stopped cluster, and keep its ledger in one folder")
             ->group("Maintenance"));
  }

 private:
  static constexpr const char* kGroup = "Managing a daemon";

  void AddServe(CLI::App& serve) {
    const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
      serve.add_option(name, value, help)->type_name(type)->capture_default_str();
    };
    add("--config", config_file_, "FILE", "TOML with any of these flags; the command line wins");
    AddFolderFlags(serve, serving_.data, serving_.test_clock);
    AddHistoryFlags(serve);
    add("--listen", serving_.listen, "HOST:PORT",
        "The binary protocol's address; port 0 picks one");
    add("--resp", serving_.resp, "HOST:PORT", "Also serve Redis clients");
    add("--advertise-resp", serving_.advertise_resp, "HOST:PORT",
        "The address that Sentinel discovery gives for this node, if it is not that of --resp");
    add("--http", serving_.http, "HOST:PORT", "Also serve HTTP, the metrics and the console");
    add("--tls-cert", serving_.tls_cert, "FILE",
        "Use TLS with this certificate on every port; SIGHUP reloads it");
    add("--tls-key", serving_.tls_key, "FILE", "The certificate's key");
    serve.add_flag("--allow-plaintext", serving_.allow_plaintext,
                   "Listen beyond loopback without TLS");
    AddShardsFlag(serve, serving_.shards);
    serve
        .add_option("--network-threads", serving_.network_threads,
                    "Threads that serve connections; by default, to suit the usable CPUs")
        ->transform(Between(1, 64))
        ->type_name("N");
    const CLI::Option* busy_poll =
        serve
            .add_option("--busy-poll-us", serving_.busy_poll_us,
                        "Poll this long for more work before sleeping; 0 under a CPU quota")
            ->transform(Between(0, 10'000))
            ->type_name("N")
            ->capture_default_str();
    AddTokenFlag(serve, serving_.token_file);
    AddEtcdFlags(serve);
    add("--advertise", serving_.cluster.advertise, "HOST:PORT",
        "This node's address for others, if not that of --listen");
    add("--tls-ca", serving_.cluster.tls_ca, "FILE",
        "The authorities that signed the other nodes' certificates, if not the system's");
    serve
        .add_option("--etcd-log-mb", serving_.cluster.log_mb,
                    "Refuse writes while etcd holds this much of the journal")
        ->transform(Between(1, 1 << 16))
        ->type_name("N")
        ->capture_default_str();
    serve.callback([this, &serve, busy_poll] {
      const absl::Status status = ApplyConfigFile(serve);
      if (busy_poll->empty() && CpuQuotaBinds()) serving_.busy_poll_us = 0;
      exit_ = Report(status.ok() ? Serve(serving_) : status);
    });
  }

  void AddHistoryFlags(CLI::App& serve) {
    AddArchiveFlag(serve, serving_.archive,
                   "Copy history to this folder or s3://BUCKET/PREFIX, and read old history there");
    TierTuning& tiers = serving_.tiers;
    serve
        .add_option_function<int>(
            "--archive-every-ms",
            [&tiers](int ms) { tiers.upload_every = std::chrono::milliseconds(ms); },
            "Upload new entries once they have waited this long")
        ->transform(Between(10, 600'000))
        ->type_name("N")
        ->default_str(std::to_string(tiers.upload_every.count()));
    serve
        .add_option_function<size_t>(
            "--segment-mb", [&tiers](size_t mb) { tiers.segment_bytes = mb << 20; },
            "Seal history into segments of this size, before compression")
        ->transform(Between(1, 256))
        ->type_name("N")
        ->default_str(std::to_string(tiers.segment_bytes >> 20));
  }

  void AddEtcdFlags(CLI::App& app) {
    ClusterFlags& flags = serving_.cluster;
    app.add_option("--etcd", flags.etcd, "Replicate through these etcd members, with commas")
        ->type_name("URLS");
    app.add_option("--cluster", flags.name, "The cluster's name in etcd")->type_name("NAME");
    app.add_option("--etcd-ca", flags.etcd_ca, "The authorities that signed etcd's certificates")
        ->type_name("FILE");
    app.add_option("--etcd-cert", flags.etcd_cert, "A certificate to show to etcd")
        ->type_name("FILE");
    app.add_option("--etcd-key", flags.etcd_key, "The key of that certificate")->type_name("FILE");
    app.add_option("--etcd-user", flags.etcd_user, "A user of etcd")->type_name("NAME");
    app.add_option("--etcd-password-file", flags.etcd_password_file,
                   "A file with that user's password")
        ->type_name("FILE");
  }

  void AddDissolve(CLI::App& dissolve) {
    AddFolderFlags(dissolve, serving_.data, serving_.test_clock)->required();
    AddEtcdFlags(dissolve);
    dissolve
        .add_flag("--etcd-is-lost", etcd_is_lost_, "Take the folder as it is, without asking etcd")
        ->excludes(dissolve.get_option("--etcd"));
    dissolve.footer(
        "Stop every node first. The folder takes what etcd holds, and can then be served alone, "
        "or\n"
        "start a new cluster. The other folders are refused from then on.\n\n"
        "If etcd has lost its data, pick the folder for which `hotledger verify` counts the most\n"
        "entries, and pass --etcd-is-lost. It gets a new history id.");
    dissolve.callback([this] { exit_ = Report(Dissolve(serving_, etcd_is_lost_)); });
  }

  absl::Status ApplyConfigFile(CLI::App& serve) const {
    if (config_file_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<ConfigSetting> settings, ReadConfigFile(config_file_));
    for (const auto& [flag, value, form, place] : settings) {
      CLI::Option* option = serve.get_option_no_throw(flag);
      if (option == nullptr || flag == "--config" || flag == "--help") {
        return absl::InvalidArgumentError(fmt::format(
            "{}: {} is not a setting; see hotledger serve --help", place, flag.substr(2)));
      }
      using Form = ConfigSetting::Form;
      if ((form == Form::kSwitch) != (option->get_expected_max() == 0) ||
          (form == Form::kList && flag != "--etcd")) {
        return absl::InvalidArgumentError(
            fmt::format("{}: {} can't take a value of that type", place, flag.substr(2)));
      }
      try {
        if (option->empty()) option->add_result(value)->run_callback();
      } catch (const CLI::Error& error) {
        return absl::InvalidArgumentError(fmt::format("{}: {}", place, error.what()));
      }
    }
    return absl::OkStatus();
  }

  CLI::App& AddControl(CLI::App& parent, const char* name, const char* summary,
                       const std::function<Exit()>& action) {
    CLI::App& command = *parent.add_subcommand(name, summary)->group(kGroup);
    AddServerFlag(command, location_);
    AddClientFlags(command, location_);
    command.add_flag("--json", json_, "Print the answer as JSON");
    return *command.callback([this, action] { exit_ = action(); });
  }

  static void AddOptionalWord(CLI::App& app, const char* name, std::optional<std::string>& value,
                              const char* type, const char* help) {
    app.add_option_function<std::string>(
           name, [&value](const std::string& word) { value = word; }, help)
        ->type_name(type);
  }

  void AddFlow(CLI::App& flow) {
    const auto add = [&](const char* name, std::optional<std::string>& limit, const char* help) {
      AddOptionalWord(flow, name, limit, "N|none", help);
    };
    add("--rate", flow_.rate, "Commands a second, over all connections");
    add("--account-rate", flow_.account_rate, "Commands a second on any one account");
    add("--in-flight", flow_.in_flight, "Commands that are admitted and not yet answered");
    // This is not bound to a vector, because CLI11 would strip brackets from an account's name.
    const auto keep = [this](const CLI::results_t& words) {
      for (size_t i = 0; i + 1 < words.size(); i += 2)
        flow_.accounts.emplace_back(words[i], words[i + 1]);
      return words.size() % 2 == 0;
    };
    flow.add_option("--account", keep, "One account's own rate; repeat for more")
        ->type_name("NAME N|none|default")
        ->type_size(2)
        ->take_all();
  }

  void AddTokens(CLI::App& token) {
    token.require_subcommand(1);
    constexpr const char* kListedName = "The token's name, as `token list` shows it";
    CLI::App& add = AddControl(token, "add", "Make a token, and print it once",
                               [this] { return RunAddToken(location_, token_); });
    add.remove_option(add.get_option("--json"));
    add.add_option("name", token_.name, "Who or what it is for")->required();
    add.add_option("--role", token_.role, "read, spend (no credits, no settings) or admin")
        ->required();
    AddScopeFlags(add);
    AddOptionalWord(add, "--rate", token_.rate, "N", "Commands a second, over all its connections");
    AddOptionalWord(add, "--expires", token_.expires, "WHEN",
                    "When it stops working: a length such as 90d or 12h, a date or a time");
    AddControl(token, "list", "List tokens, with their scopes, last uses and refusals",
               [this] { return ListTokens(location_, json_); });
    AddControl(token, "revoke", "Revoke a token, and close the connections that use it",
               [this] { return RunRevokeToken(location_, token_.name, json_); })
        .add_option("name", token_.name, kListedName)
        ->required();
    CLI::App& rotate = AddControl(token, "rotate", "Give a token a new secret, and print it once",
                                  [this] { return RunRotateToken(location_, token_); });
    rotate.remove_option(rotate.get_option("--json"));
    rotate.add_option("name", token_.name, kListedName)->required();
    AddOptionalWord(rotate, "--overlap", token_.overlap, "LENGTH",
                    "For how long the old secret still works, such as 30m or 0; by default 1d");
    AddOptionalWord(rotate, "--expires", token_.expires, "WHEN",
                    "A new expiry, as for `token add`, or never; by default the old one");
    AddControl(token, "show", "Show the token that you are using",
               [this] { return ShowOwnToken(location_, json_); });
  }

  void AddScopeFlags(CLI::App& add) {
    const auto list = [&](const std::string& field, const char* type, const char* help) {
      // This is not bound to a vector, because CLI11 would strip brackets from a prefix.
      const auto keep = [this, field](const CLI::results_t& words) {
        token_.lists[field] = words;
        return true;
      };
      add.add_option("--" + field, keep, help)->type_name(type)->take_all();
    };
    list("ops", "A,B",
         "Only these commands, and any of reads, feed, freeze, force, backup, control");
    list("from", "PREFIX", "Only take money from such accounts, or @outside; repeat for more");
    list("to", "PREFIX", "Only pay such accounts, or @outside; repeat for more");
    list("accounts", "PREFIX", "Only name or see such accounts; repeat for more");
    list("keys", "PREFIX", "Only use, refer to or see such keys; repeat for more");
    list("tenant", "PREFIX", "Both --accounts and --keys; repeat for more");
  }

  Exit& exit_;
  ServeFlags serving_;
  std::string config_file_;
  Location location_;
  FlowFlags flow_;
  TokenFlags token_;
  std::string mirror_name_;
  bool json_ = false;
  bool etcd_is_lost_ = false;
};

}  // namespace hotledger

#endif  // TOOLS_CLI_DAEMON_FLAGS_H_
