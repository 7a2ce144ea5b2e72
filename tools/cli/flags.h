// What the command lines of hotledger and hotledger-bench share.

#ifndef TOOLS_CLI_FLAGS_H_
#define TOOLS_CLI_FLAGS_H_

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <csignal>
#include <optional>

#include "engine/json/json_reader.h"
#include "tools/common/location.h"

namespace hotledger {

inline CLI::Option* AddTestClockFlag(CLI::App& app, std::optional<Time>& test_clock) {
  const auto keep = [&test_clock](const std::string& word) {
    if (!ReadTime(SchemaOf("at_time"), word, test_clock.emplace())) {
      throw CLI::ValidationError("--test-clock", "must be a time such as 2027-01-02T00:00:00Z");
    }
  };
  return app
      .add_option_function<std::string>(
          "--test-clock", keep, "For tests: a new ledger's time starts here and stands still")
      ->type_name("TIME");
}

inline CLI::Option* AddDataFlag(CLI::App& app, std::string& data) {
  return app.add_option("--data", data, "The ledger's folder")->type_name("DIR");
}

// For a command that takes a folder and never a server. Returns --data.
inline CLI::Option* AddFolderFlags(CLI::App& app, std::string& data,
                                   std::optional<Time>& test_clock) {
  CLI::Option* option = AddDataFlag(app, data);
  AddTestClockFlag(app, test_clock);
  return option;
}

inline CLI::Option* AddShardsFlag(CLI::App& app, int& shards) {
  return app.add_option("--shards", shards, "Account shards; by default, to suit the machine")
      ->check(CLI::Range(1, 256).description(""))
      ->type_name("N");
}

inline CLI::Option* AddTokenFlag(CLI::App& app, std::string& file) {
  return app.add_option("--token-file", file, "Holds the token, in place of HOTLEDGER_TOKEN")
      ->type_name("FILE");
}

inline CLI::Option* AddServerFlag(CLI::App& app, Location& location) {
  return app
      .add_option("--server", location.server, "Connect to a daemon; commas separate several")
      ->type_name("HOST:PORT")
      ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
}

inline void AddClientFlags(CLI::App& app, Location& location) {
  AddTokenFlag(app, location.token_file);
  app.add_flag("--tls", location.tls, "Use TLS, and trust the system's authorities");
  app.add_option("--tls-ca", location.tls_ca,
                 "Use TLS, and trust only the authorities in this file")
      ->type_name("FILE")
      ->check(CLI::ExistingFile.description(""));
  app.add_option("--timeout", location.timeout_s, "How long to wait for a daemon's reply")
      ->check(CLI::Range(0.001, 86400.0).description(""))
      ->type_name("SECONDS")
      ->capture_default_str();
}

// Returns the group of flags of which one says where the ledger is.
inline CLI::App* AddLocationFlags(CLI::App& app, Location& location) {
  CLI::App* place = app.add_option_group("Where");
  CLI::Option* data = AddDataFlag(*place, location.data);
  data->description("Open the ledger in this folder, in this process");
  AddServerFlag(*place, location);
  AddShardsFlag(app, location.shards)->needs(data);
  AddTestClockFlag(app, location.test_clock)->needs(data);
  AddClientFlags(app, location);
  return place->require_option(1);
}

// What a program may set for its whole process, and a library may not.
inline void SetUpProcess() {
  // A ledger's file must never take the number of a standard stream that was closed.
  int file = 0;
  while ((file = open("/dev/null", O_RDONLY)) >= 0 && file <= STDERR_FILENO) {
  }
  close(file);
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe is reported, like any failed write.
  // Batches and memtables come and go by the megabyte. By default each would be fresh pages.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);   // NOLINT(concurrency-mt-unsafe): no thread has started.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TOP_PAD, 16 << 20);         // NOLINT(concurrency-mt-unsafe)
}

// Returns the exit status if the program has nothing more to do.
inline std::optional<Exit> ParseFlags(CLI::App& app, int argc, char** argv) {
  app.set_version_flag("--version", app.get_name() + " " HOTLEDGER_VERSION);
  // CLI11 takes them last first, and would give `--memo=` the next word as its value.
  std::vector<std::string> words;
  for (int i = argc - 1; i > 0; --i) {
    std::string word = argv[i];
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.emplace_back();
      word.pop_back();
    }
    words.push_back(std::move(word));
  }
  try {
    app.parse(std::move(words));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::kDone : Exit::kBadInput;
  }
  return std::nullopt;
}

}  // namespace hotledger

#endif  // TOOLS_CLI_FLAGS_H_
