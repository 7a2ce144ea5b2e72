#include "tools/cli/man_page.h"

#include <fmt/core.h>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace hotledger {
namespace {

// Escapes one line of text. The leading \& keeps a first dot or quote from starting a request.
std::string Roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(
             text, {{"\\", "\\e"}, {"-", "\\-"}, {"`", "\\(ga"}, {"'", "\\(aq"}, {"~", "\\(ti"}});
}

// In a footer, an indented line is an example or a table row, and is not filled.
std::string RoffOfFooter(const std::string& footer) {
  std::string page = footer.empty() ? "" : ".PP\n";
  for (const absl::string_view piece : absl::StrSplit(footer, '\n')) {
    const std::string line(piece);
    if (line.starts_with(' ')) {
      page += ".EX\n" + Roff(line) + "\n.EE\n";
    } else if (!footer.empty()) {
      page += line.empty() ? ".PP\n" : Roff(line) + '\n';
    }
  }
  return page;
}

std::string RoffOfVerb(const CommandSpec& verb) {
  std::string usage = verb.path;
  std::string options;
  for (const OptionSpec& option : verb.options) {
    if (option.flag == "--help") continue;
    std::string term = option.positional;
    if (!term.empty()) {
      usage += option.required ? ' ' + term : " [" + term + ']';
    } else {
      term = option.flag + (option.value_name.empty() ? "" : ' ' + option.value_name);
    }
    options += fmt::format(".TP\n\\fB{}\\fR{}\n{}\n", Roff(term),
                           option.required ? " (required)" : "", Roff(option.help));
  }
  return fmt::format(".SS \"{}\"\n{}.\n{}{}", Roff(usage), Roff(verb.summary), options,
                     RoffOfFooter(verb.footer));
}

}  // namespace

std::string ManPage(const CommandSpec& program) {
  std::string page = fmt::format(
      ".TH HOTLEDGER 1 \"\" \"hotledger {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\nhotledger \\- {}\n"
      ".SH SYNOPSIS\n.B hotledger\n.I verb\n.RI [ arguments ]\n.RI [ flags ]\n"
      ".SH DESCRIPTION\n{}.SH VERBS\n",
      HOTLEDGER_VERSION, Roff(program.summary), RoffOfFooter(program.footer));
  ForEachCommand(program, [&](const CommandSpec& verb) {
    if (&verb != &program && verb.verbs.empty()) page += RoffOfVerb(verb);
  });
  return page;
}

}  // namespace hotledger
