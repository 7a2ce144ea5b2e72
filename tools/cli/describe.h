// Walks the finished CLI11 definitions. Like flags.h, this is a header so that CLI11 is compiled
// once for each program.

#ifndef TOOLS_CLI_DESCRIBE_H_
#define TOOLS_CLI_DESCRIBE_H_

#include <string>

#include "tools/cli/command_spec.h"
#include "tools/cli/examples.h"
#include "tools/cli/flags.h"

namespace hotledger {

// Adds to each verb's help its examples, and the default of --server.
inline void FinishHelp(CLI::App& app, const std::string& path) {
  for (CLI::App* verb : app.get_subcommands({})) {
    if (verb->get_name().empty()) continue;  // CLI11 keeps a group of flags as a nameless verb.
    if (CLI::Option* server = verb->get_option_no_throw("--server")) {
      server->description(server->get_description() + ". By default, HOTLEDGER_SERVER");
    }
    const std::string verb_path = path + ' ' + verb->get_name();
    const std::string examples = ExamplesOf(verb_path);
    std::string notes = verb->get_footer();
    if (!notes.empty() && !examples.empty()) notes += "\n\n";
    verb->footer(notes + examples);
    FinishHelp(*verb, verb_path);
  }
}

inline CommandSpec Describe(const CLI::App& app, const std::string& path) {
  CommandSpec command{app.get_name(), path, app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options()) {
    const std::vector<std::string>& names = option->get_lnames();
    command.options.push_back(
        {.flag = names.empty() ? "" : "--" + names.front(),
         .positional = option->get_positional() ? option->get_name(/*positional=*/true) : "",
         .value_name = option->get_items_expected_max() == 0 ? "" : option->get_type_name(),
         .help = option->get_description(),
         .values = option->get_items_expected_min(),
         .required = option->get_required()});
  }
  for (const CLI::App* child : app.get_subcommands({})) {
    CommandSpec described = Describe(*child, path + ' ' + child->get_name());
    if (!described.name.empty()) {
      command.verbs.push_back(std::move(described));
      continue;
    }
    for (const OptionSpec& option : described.options) {
      if (option.flag != "--help") command.options.push_back(option);
    }
  }
  return command;
}

}  // namespace hotledger

#endif  // TOOLS_CLI_DESCRIBE_H_
