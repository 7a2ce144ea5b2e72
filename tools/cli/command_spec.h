// A plain description of the command line, which describe.h reads from the CLI11 definitions. The
// argument checks, the shell completion and the man page all work from it, so none can drift.

#ifndef TOOLS_CLI_COMMAND_SPEC_H_
#define TOOLS_CLI_COMMAND_SPEC_H_

#include <string>
#include <string_view>
#include <vector>

namespace hotledger {

// The value name of a flag that takes one or more numbers, as in `--amounts 5 6`.
inline constexpr std::string_view kNumberList = "N...";

// The value name of an argument that takes every word which belongs to no flag.
inline constexpr std::string_view kWordList = "JSON|FILE...";

struct OptionSpec {
  std::string flag;        // Such as "--key". Empty if the value can only be given by position.
  std::string positional;  // Its name, if the value can be given by position.
  std::string value_name;  // Such as "FILE", or "[URL]" if the value may be left out.
  std::string help;
  int values = 0;  // How many words must follow the flag.
  bool required = false;
};

// The program, one of its verbs, or a verb's own verb such as `token add`.
struct CommandSpec {
  std::string name;
  std::string path;  // The words that run it, such as "hotledger token add".
  std::string summary;
  std::string footer;
  std::vector<OptionSpec> options{};
  std::vector<CommandSpec> verbs{};
};

// Calls `visit` with `command`, and then with every verb under it.
template <class Visit>
void ForEachCommand(const CommandSpec& command, const Visit& visit) {
  visit(command);
  for (const CommandSpec& verb : command.verbs) ForEachCommand(verb, visit);
}

}  // namespace hotledger

#endif  // TOOLS_CLI_COMMAND_SPEC_H_
