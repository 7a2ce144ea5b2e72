// The flags and the setup that hotledger and hotledger-bench share.

#ifndef TOOLS_CLI_FLAGS_H_
#define TOOLS_CLI_FLAGS_H_

#include <fcntl.h>
#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <optional>
#include <type_traits>

#include "absl/strings/numbers.h"
#include "engine/json/json_reader.h"
#include "tools/common/location.h"
#include "tools/common/time_flag.h"

namespace hotledger {

// A transform that takes a decimal number within bounds. CLI::Range would let NaN through, and read
// 010 as octal.
template <typename Number>
CLI::Validator Between(Number least, Number most) {
  const auto read = [=](std::string& word) {
    constexpr bool kWhole = std::is_integral_v<Number>;
    Number number = 0;
    bool parsed = false;
    if constexpr (kWhole) {
      parsed = absl::SimpleAtoi(word, &number);
    } else {
      parsed = absl::SimpleAtod(word, &number);
    }
    if (parsed && number >= least && number <= most) {
      word = fmt::to_string(number);
      return std::string();
    }
    return fmt::format("must be a {} from {} to {}", kWhole ? "whole number" : "number", least,
                       most);
  };
  return {read, ""};
}

// Makes `option` take every form that ExpandTime does. Its callback gets an RFC 3339 time, or kNow.
inline CLI::Option* AcceptTimes(CLI::Option* option) {
  return option->type_name("TIME")->transform([](const std::string& word) {
    const absl::StatusOr<std::string> time = ExpandTime(word);
    if (!time.ok()) throw CLI::ValidationError(std::string(time.status().message()));
    return *time;
  });
}

inline CLI::Option* AddTestClockFlag(CLI::App& app, std::optional<Time>& test_clock) {
  const auto keep = [&test_clock](const std::string& word) {
    test_clock = std::chrono::floor<Time::duration>(std::chrono::system_clock::now());
    if (word != kNow) ReadTime(SchemaOf("at_time"), word, *test_clock);
  };
  return AcceptTimes(app.add_option_function<std::string>(
      "--test-clock", keep,
      "For tests: a new ledger's time starts here, and only advance-clock moves it"));
}

inline CLI::Option* AddDataFlag(CLI::App& app, std::string& data) {
  return app.add_option("--data", data, "The ledger's folder")->type_name("DIR");
}

inline CLI::Option* AddArchiveFlag(CLI::App& app, std::string& archive, const char* help) {
  return app.add_option("--archive", archive, help)
      ->type_name("DIR|URL")
      ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
}

// For a command that takes a folder and never a server. Returns --data.
inline CLI::Option* AddFolderFlags(CLI::App& app, std::string& data,
                                   std::optional<Time>& test_clock) {
  CLI::Option* option = AddDataFlag(app, data);
  AddTestClockFlag(app, test_clock);
  return option;
}

inline CLI::Option* AddShardsFlag(CLI::App& app, int& shards) {
  return app
      .add_option("--shards", shards,
                  "How many shards the accounts are split into; the default suits the machine")
      ->transform(Between(1, 256))
      ->type_name("N");
}

inline CLI::Option* AddTokenFlag(CLI::App& app, std::string& file) {
  return app
      .add_option("--token-file", file, "Read the token from this file, not from HOTLEDGER_TOKEN")
      ->type_name("FILE");
}

inline CLI::Option* AddServerFlag(CLI::App& app, Location& location) {
  return app
      .add_option("--server", location.server,
                  "Connect to a daemon's --listen address; commas separate several")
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
      ->transform(Between(0.001, 86400.0))
      ->type_name("SECONDS")
      ->capture_default_str();
}

// Adds the flags that reach a ledger. Returns the group that holds --data and --server.
inline CLI::App* AddLocationFlags(CLI::App& app, Location& location) {
  CLI::App* place = app.add_option_group("Location");
  CLI::Option* data = AddDataFlag(*place, location.data);
  data->description("Open the ledger in this folder, in this process");
  AddServerFlag(*place, location);
  AddShardsFlag(app, location.shards)->needs(data);
  AddTestClockFlag(app, location.test_clock)->needs(data);
  AddArchiveFlag(app, location.archive, "The ledger's archive, for history that has left --data")
      ->needs(data);
  AddClientFlags(app, location);
  return place->require_option(0, 1);
}

// For a verb that reads, after AddLocationFlags.
inline void AddStandbyFlag(CLI::App& app, Location& location) {
  app.add_flag("--standby", location.standby,
               "Read from a standby among the servers, which may be two seconds behind");
}

// Applies the process-wide settings, which a program may change but a library may not.
inline void SetUpProcess() {
  // A ledger's file must never take the number of a standard stream that was closed.
  int file = 0;
  while ((file = open("/dev/null", O_RDONLY)) >= 0 && file <= STDERR_FILENO) {
  }
  close(file);
  std::signal(SIGPIPE, SIG_IGN);  // A closed pipe is reported, like any failed write.
  // Batches, memtables and segments are allocated and freed by the megabyte. With malloc's
  // defaults, each would fault in fresh pages.
  mallopt(M_MMAP_THRESHOLD, 28 << 20);  // NOLINT(concurrency-mt-unsafe): no thread has started.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TOP_PAD, 16 << 20);         // NOLINT(concurrency-mt-unsafe)
}

inline void AddVersionFlag(CLI::App& app) {
  app.set_version_flag("--version", app.get_name() + " " HOTLEDGER_VERSION);
}

// Parses the words after the program's name, and runs the callbacks. Returns an exit status after
// a usage error, --help or --version.
inline std::optional<Exit> ParseFlags(CLI::App& app, const std::vector<std::string>& arguments) {
  // CLI11 takes the words in reverse order, and would give `--memo=` the next word as its value.
  std::vector<std::string> words;
  for (const std::string& word : arguments) {
    words.push_back(word);
    if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      words.back().pop_back();
      words.emplace_back();
    }
  }
  std::reverse(words.begin(), words.end());
  try {
    app.parse(std::move(words));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? Exit::kDone : Exit::kBadInput;
  }
  return std::nullopt;
}

// The same for a program without verbs, straight from main's arguments.
inline std::optional<Exit> ParseFlags(CLI::App& app, int argc, char** argv) {
  AddVersionFlag(app);
  return ParseFlags(app, {argv + 1, argv + argc});
}

}  // namespace hotledger

#endif  // TOOLS_CLI_FLAGS_H_
