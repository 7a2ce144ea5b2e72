#include "tools/cli/arguments.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "absl/strings/ascii.h"
#include "engine/base/check.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

// Counts the insertions, deletions, substitutions and swaps of neighbors that turn `a` into `b`.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                             cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

std::string_view WithoutDashes(std::string_view word) {
  return word.substr(std::min(word.find_first_not_of('-'), word.size()));
}

// Returns " Did you mean X?" for the nearest of `names`, or "" if none is near.
std::string Suggestion(std::string_view word, const std::set<std::string>& names) {
  const std::string typed = absl::AsciiStrToLower(std::string(WithoutDashes(word).substr(0, 64)));
  size_t best = std::max<size_t>(1, typed.size() / 3);
  std::vector<std::string_view> nearest;
  for (const std::string& name : names) {
    const std::string_view bare = WithoutDashes(name);
    size_t distance = EditDistance(typed, bare);
    if (typed.size() >= 3 && bare.starts_with(typed)) distance = std::min<size_t>(distance, 1);
    if (distance < best) nearest.clear();
    best = std::min(best, distance);
    if (distance == best) nearest.push_back(name);
  }
  return nearest.empty() ? "" : fmt::format(" Did you mean {}?", fmt::join(nearest, " or "));
}

absl::Status UsageError(const CommandSpec& command, const std::string& problem) {
  return absl::InvalidArgumentError(
      fmt::format("{}\nRun `{} --help` for more information.", WithoutUrl(problem), command.path));
}

// "-5" and "-" are values. "-key" counts as a flag, so that it gets a suggestion.
bool LooksLikeFlag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' &&
         (word[1] == '-' || absl::ascii_isalpha(static_cast<unsigned char>(word[1])));
}

bool LooksLikeNumber(std::string_view word) {
  return word.find_first_not_of("0123456789.,") == std::string_view::npos;
}

// Finds a flag of `command`, or of any verb under it.
const OptionSpec* FindFlag(const CommandSpec& command, std::string_view flag) {
  const OptionSpec* found = nullptr;
  ForEachCommand(command, [&](const CommandSpec& each) {
    for (const OptionSpec& option : each.options) {
      if (found == nullptr && option.flag == flag) found = &option;
    }
  });
  return found;
}

class Normalizer {
 public:
  Normalizer(const CommandSpec& program, const std::vector<std::string>& words)
      : command_(&program), rest_(words.begin(), words.end()) {}

  absl::StatusOr<std::vector<std::string>> Run(std::string_view default_server) && {
    RETURN_IF_ERROR(TakeVerbs());
    std::vector<std::string> words = std::exchange(taken_, {});
    RETURN_IF_ERROR(TakeArguments());
    if (help_ || flags_.contains("--help")) {
      words.emplace_back("--help");
      return words;
    }
    if (command_->verbs.empty()) {
      RETURN_IF_ERROR(CheckPositionals());
      if (flags_.contains("--data") && flags_.contains("--server")) {
        return UsageError(
            *command_,
            "pass --data to open a folder, or --server to reach a daemon, but not both.");
      }
      if (FindFlag(*command_, "--server") != nullptr && !flags_.contains("--server") &&
          !flags_.contains("--data") && !NamesSource()) {
        if (default_server.empty()) return NoLocation();
        words.insert(words.end(), {"--server", std::string(default_server)});
      }
    } else if (!words.empty() || (!taken_.empty() && !flags_.contains("--version"))) {
      return UsageError(*command_,
                        fmt::format("a verb is missing: one of {}.", fmt::join(VerbNames(), ", ")));
    }
    words.insert(words.end(), taken_.begin(), taken_.end());
    return words;
  }

 private:
  std::string Pop() {
    std::string word = std::move(rest_.front());
    rest_.pop_front();
    return word;
  }

  std::set<std::string> VerbNames() const {
    std::set<std::string> names;
    for (const CommandSpec& verb : command_->verbs) names.insert(verb.name);
    return names;
  }

  // Takes the words that name the verb, and puts the flags among them back for TakeArguments.
  absl::Status TakeVerbs() {
    std::vector<std::string> verbs;
    while (!rest_.empty() && !command_->verbs.empty()) {
      if (LooksLikeFlag(rest_.front())) {
        RETURN_IF_ERROR(TakeFlag());
        continue;
      }
      const std::string word = Pop();
      if (word == "help") {
        help_ = true;
        continue;
      }
      const auto verb = std::find_if(command_->verbs.begin(), command_->verbs.end(),
                                     [&](const CommandSpec& one) { return one.name == word; });
      if (verb == command_->verbs.end()) {
        std::set<std::string> names = VerbNames();
        names.insert("help");
        return UsageError(*command_, fmt::format("there is no verb \"{}\".{}", Inert(word),
                                                 Suggestion(word, names)));
      }
      command_ = &*verb;
      verbs.push_back(word);
    }
    rest_.insert(rest_.begin(), taken_.begin(), taken_.end());
    taken_ = std::move(verbs);
    return absl::OkStatus();
  }

  absl::Status TakeArguments() {
    const auto list = std::ranges::find(command_->options, kWordList, &OptionSpec::value_name);
    const bool has_list = list != command_->options.end();
    bool flags_ended = false;
    while (!rest_.empty()) {
      if (!flags_ended && rest_.front() == "--") {
        flags_ended = true;
        const std::string dashes = Pop();
        if (!has_list) taken_.push_back(dashes);
      } else if (!flags_ended && LooksLikeFlag(rest_.front())) {
        RETURN_IF_ERROR(TakeFlag());
      } else if (has_list) {
        taken_.insert(taken_.end(), {list->flag, Pop()});
      } else {
        positionals_.push_back(taken_.emplace_back(Pop()));
      }
    }
    return absl::OkStatus();
  }

  // Takes a flag with its values. An error never shows a value, which may be a secret.
  absl::Status TakeFlag() {
    const std::string word = taken_.emplace_back(Pop());
    const std::string flag = word == "-h" ? "--help" : word.substr(0, word.find('='));
    const OptionSpec* option = FindFlag(*command_, flag);
    if (option == nullptr) return UnknownFlag(flag);
    flags_.insert(flag);
    const bool has_value = word.find('=') != std::string::npos;
    for (int i = has_value ? 1 : 0; i < option->values; ++i) {
      if (rest_.empty()) {
        return UsageError(*command_,
                          fmt::format("{} must be followed by {}.", flag, option->value_name));
      }
      // Otherwise `--key $UNSET --memo x` would move money under the key "--memo".
      const std::string next = rest_.front().substr(0, rest_.front().find('='));
      if (next.starts_with("--") && FindFlag(*command_, next) != nullptr) {
        return UsageError(*command_,
                          fmt::format("{} needs {}, but is followed by {}.", flag,
                                      option->values == 1 ? "a value" : option->value_name, next));
      }
      taken_.push_back(Pop());
    }
    if (option->value_name.starts_with('[') && !has_value && !rest_.empty() &&
        !LooksLikeFlag(rest_.front())) {
      taken_.push_back(Pop());
    }
    while (option->value_name == kNumberList && !rest_.empty() && LooksLikeNumber(rest_.front())) {
      taken_.insert(taken_.end(), {flag, Pop()});
      long_list_ = flag;
    }
    return absl::OkStatus();
  }

  absl::Status UnknownFlag(const std::string& flag) const {
    std::set<std::string> names;
    ForEachCommand(*command_, [&](const CommandSpec& each) {
      for (const OptionSpec& option : each.options) {
        if (!option.flag.empty()) names.insert(option.flag);
      }
    });
    return UsageError(*command_, fmt::format("`{}` has no flag {}.{}", command_->path, Inert(flag),
                                             Suggestion(flag, names)));
  }

  absl::Status CheckPositionals() const {
    size_t used = 0;
    for (const OptionSpec& option : command_->options) {
      if (option.positional.empty() || flags_.contains(option.flag)) continue;
      if (used < positionals_.size()) {
        ++used;
      } else if (option.required && !long_list_.empty()) {
        return UsageError(*command_,
                          fmt::format("{0} took every number after it, so \"{1}\" is missing. If "
                                      "that is a number too, put it before {0}.",
                                      long_list_, option.positional));
      } else if (option.required) {
        return UsageError(*command_, fmt::format("the argument \"{}\" is missing. {}.",
                                                 option.positional, option.help));
      }
    }
    if (used == positionals_.size()) return absl::OkStatus();
    std::string extra;
    for (; used < positionals_.size(); ++used) extra += ' ' + Inert(positionals_[used]);
    std::string needed;
    for (const OptionSpec& option : command_->options) {
      if (option.required && option.positional.empty() && !flags_.contains(option.flag)) {
        needed += fmt::format("\nIt needs {} {}.", option.flag, option.value_name);
      }
    }
    return UsageError(*command_,
                      fmt::format("`{}` did not expect:{}{}", command_->path, extra, needed));
  }

  // Whether a backup or an archive was given, which then takes the place of a ledger.
  bool NamesSource() const {
    return !positionals_.empty() &&
           std::ranges::count(command_->options, "source", &OptionSpec::positional) != 0;
  }

  absl::Status NoLocation() const {
    return UsageError(
        *command_,
        fmt::format("say where the ledger is: pass {}--server HOST:PORT, or set HOTLEDGER_SERVER.",
                    FindFlag(*command_, "--data") != nullptr ? "--data DIR or " : ""));
  }

  const CommandSpec* command_;
  std::deque<std::string> rest_;
  std::vector<std::string> taken_;
  std::set<std::string> flags_;  // The flags that were given.
  std::vector<std::string> positionals_;
  std::string long_list_;  // A flag that was followed by several numbers, if there is one.
  bool help_ = false;
};

}  // namespace

absl::StatusOr<std::vector<std::string>> NormalizeArguments(const CommandSpec& program,
                                                            const std::vector<std::string>& words,
                                                            std::string_view default_server) {
  return Normalizer(program, words).Run(default_server);
}

std::string WithoutUrl(std::string message) {
  const size_t url = message.find("://");
  if (url != std::string::npos) message.replace(url, message.find('\n', url) - url, "://...");
  return message;
}

}  // namespace hotledger
