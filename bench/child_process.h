// Programs and folders that clean up after themselves, for benchmarks and tests.

#ifndef BENCH_CHILD_PROCESS_H_
#define BENCH_CHILD_PROCESS_H_

#include <sys/types.h>

#include <csignal>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace hotledger {

// Returns a free port on loopback, for a server that can't pick its own.
int FreePort();

// After this call, the first Ctrl-C only makes Interrupted true. It reaches the child processes
// too, and their end lets the program return and remove its files. A second Ctrl-C ends it at once.
void CatchInterrupt();
bool Interrupted();

class ScratchFolder {
 public:
  explicit ScratchFolder(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  std::string operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// The hotledger program that is beside this one.
std::string SiblingProgram();

// Runs the shell's `script` in `folder`, with the SQL servers on its path. They refuse to run as
// root, so root gives the folder and the script to the user nobody.
std::vector<std::string> SqlServerCommand(const ScratchFolder& folder, const std::string& script);

// A child process, with pipes to its standard input and output. It is killed when this object, or
// the thread that made it, ends.
class ChildProcess {
 public:
  // `settings` are NAME=value, added to the environment. Standard error goes to `error_file`, or
  // by default to this program's.
  explicit ChildProcess(const std::vector<std::string>& words,
                        const std::vector<std::string>& settings = {},
                        const std::string& error_file = "");
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;
  ~ChildProcess() { Stop(SIGKILL); }

  pid_t pid() const { return pid_; }

  bool Write(std::string_view text) const;
  void CloseInput();

  // Returns the next line without its newline, or nothing at the end of the output.
  std::optional<std::string> ReadLine();
  std::string ReadAll();

  // Suspends the process, and returns once it has stopped. SIGCONT lets it go on.
  void Pause() const;

  // Sends `signal`, unless it is 0, and returns the exit status, or 128 plus the fatal signal.
  int Stop(int signal);
  int Wait() { return Stop(0); }

 private:
  bool ReadMore();

  pid_t pid_ = -1;
  int input_ = -1;
  int output_ = -1;
  int status_ = -1;
  std::string unread_;
  size_t start_ = 0;
};

// `hotledger serve`, once it is ready.
struct Daemon {
  // `flags` follow "serve".
  static absl::StatusOr<Daemon> Start(const std::string& program, std::vector<std::string> flags,
                                      const std::string& token, const std::string& error_file,
                                      std::vector<std::string> environment = {});

  std::unique_ptr<ChildProcess> process;
  std::string address;  // The address of the binary protocol.
  std::string resp;
  std::string http;
};

}  // namespace hotledger

#endif  // BENCH_CHILD_PROCESS_H_
