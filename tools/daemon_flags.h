// The command lines that run and manage a daemon. Like flags.h, this is a header so that CLI11 is
// compiled once for each program.

#ifndef TOOLS_DAEMON_FLAGS_H_
#define TOOLS_DAEMON_FLAGS_H_

#include <fmt/core.h>

#include <string>

#include "engine/check.h"
#include "tools/config_file.h"
#include "tools/control.h"
#include "tools/flags.h"
#include "tools/serve.h"

namespace hotledger {

class DaemonCommands {
 public:
  // The command that is chosen sets `exit`.
  DaemonCommands(CLI::App& app, Exit& exit) : exit_(exit) {
    AddServe(*app.add_subcommand("serve", "Run the daemon")->group("Running"));
    AddControl(app, "status", "Show how a daemon is doing, and its hottest accounts",
               [this] { return ShowStatus(where_, json_); });
    AddFlow(AddControl(app, "flow", "Show or change the limits on traffic",
                       [this] { return RunFlow(where_, flow_, json_); }));
    AddTokens(*app.add_subcommand("token", "Add, list or revoke tokens")->group(kGroup));
  }

 private:
  static constexpr const char* kGroup = "Managing a daemon";

  void AddServe(CLI::App& serve) {
    const auto add = [&](const char* name, std::string& value, const char* type, const char* help) {
      serve.add_option(name, value, help)->type_name(type)->capture_default_str();
    };
    add("--config", config_file_, "FILE", "TOML with any of these flags; the command line wins");
    AddDataFlag(serve, serving_.data);
    add("--listen", serving_.listen, "HOST:PORT",
        "The binary protocol's address; port 0 picks one");
    add("--resp", serving_.resp, "HOST:PORT", "Also serve Redis clients");
    add("--http", serving_.http, "HOST:PORT", "Also serve HTTP, the metrics and the console");
    add("--tls-cert", serving_.tls_cert, "FILE", "Use TLS on every door; SIGHUP reads it again");
    add("--tls-key", serving_.tls_key, "FILE", "The certificate's key");
    serve.add_flag("--allow-plaintext", serving_.allow_plaintext,
                   "Listen beyond loopback without TLS");
    AddShardsFlag(serve, serving_.shards);
    AddTokenFlag(serve, serving_.token_file);
    serve.callback([this, &serve] {
      const absl::Status status = ApplyConfigFile(serve);
      exit_ = Report(status.ok() ? Serve(serving_) : status);
    });
  }

  absl::Status ApplyConfigFile(CLI::App& serve) const {
    if (config_file_.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const std::vector<ConfigSetting> settings, ReadConfigFile(config_file_));
    for (const auto& [flag, value, place] : settings) {
      CLI::Option* option = serve.get_option_no_throw(flag);
      if (option == nullptr || flag == "--config" || flag == "--help") {
        return absl::InvalidArgumentError(fmt::format(
            "{}: {} is not a setting; see hotledger serve --help", place, flag.substr(2)));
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
    AddServerFlag(command, where_)->required();
    AddClientFlags(command, where_);
    command.add_flag("--json", json_, "Print the answer as JSON");
    return *command.callback([this, action] { exit_ = action(); });
  }

  void AddFlow(CLI::App& flow) {
    const auto add = [&](const char* name, std::optional<std::string>& limit, const char* help) {
      flow.add_option_function<std::string>(
              name, [&limit](const std::string& word) { limit = word; }, help)
          ->type_name("N|none");
    };
    add("--rate", flow_.rate, "Commands a second, over all connections");
    add("--account-rate", flow_.account_rate, "Commands a second on any one account");
    add("--in-flight", flow_.in_flight, "Commands that are admitted and not yet answered");
    flow.add_option("--account", flow_.accounts, "One account's own rate; repeat for more")
        ->type_name("NAME N|none|default");
  }

  void AddTokens(CLI::App& token) {
    token.require_subcommand(1);
    CLI::App& add = AddControl(token, "add", "Make a token, and print it once",
                               [this] { return RunAddToken(where_, name_, role_); });
    add.remove_option(add.get_option("--json"));
    add.add_option("name", name_, "Who or what it is for")->required();
    add.add_option("--role", role_, "read, spend (no money from outside, no settings) or admin")
        ->required();
    AddControl(token, "list", "List names and roles", [this] { return ListTokens(where_, json_); });
    AddControl(token, "revoke", "End a token, and the connections that use it",
               [this] { return RunRevokeToken(where_, name_, json_); })
        .add_option("name", name_, "As it is listed")
        ->required();
  }

  Exit& exit_;
  ServeFlags serving_;
  std::string config_file_;
  Where where_;
  FlowFlags flow_;
  std::string name_;
  std::string role_;
  bool json_ = false;
};

}  // namespace hotledger

#endif  // TOOLS_DAEMON_FLAGS_H_
