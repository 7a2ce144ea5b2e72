#include "bench/child_process.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "engine/base/check.h"

namespace hotledger {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  return pointers;
}

std::atomic<bool> interrupted = false;

}  // namespace

void CatchInterrupt() {
  std::signal(SIGINT, [](int /*signal*/) {
    interrupted = true;
    std::signal(SIGINT, SIG_DFL);
  });
}

bool Interrupted() { return interrupted; }

int FreePort() {
  const int probe = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  INVARIANT(bind(probe, generic, size) == 0 && getsockname(probe, generic, &size) == 0);
  close(probe);
  return ntohs(address.sin_port);
}

ScratchFolder::ScratchFolder(const std::filesystem::path& parent) {
  std::string name = parent / "hotledger-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw std::system_error(errno, std::generic_category(),
                            "can't make a folder in " + parent.string());
  }
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string SiblingProgram() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("hotledger");
}

std::vector<std::string> SqlServerCommand(const ScratchFolder& folder, const std::string& script) {
  std::vector<std::string> words = {
      "bash", "-c", R"(cd "$0" && PATH=$(pg_config --bindir):$PATH:/usr/sbin && )" + script,
      folder / ""};
  if (geteuid() != 0) return words;
  ChildProcess({"chown", "nobody", folder / ""}).Wait();
  words.insert(words.begin(), {"setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                               "--pdeathsig=KILL"});
  return words;
}

ChildProcess::ChildProcess(const std::vector<std::string>& words,
                           const std::vector<std::string>& settings,
                           const std::string& error_file) {
  std::vector<char*> arguments = Pointers(words);
  arguments.push_back(nullptr);
  std::vector<char*> environment = Pointers(settings);  // If a name repeats, the first wins.
  for (char** inherited = environ; *inherited != nullptr; ++inherited)
    environment.push_back(*inherited);
  environment.push_back(nullptr);

  std::array<int, 2> input{};
  std::array<int, 2> output{};
  INVARIANT(pipe2(input.data(), O_CLOEXEC) == 0 && pipe2(output.data(), O_CLOEXEC) == 0);
  pid_ = fork();
  INVARIANT(pid_ >= 0);
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(input[0], STDIN_FILENO);
    dup2(output[1], STDOUT_FILENO);
    if (!error_file.empty()) {
      dup2(open(error_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600), STDERR_FILENO);
    }
    execvpe(arguments.front(), arguments.data(), environment.data());
    _exit(127);
  }
  close(input[0]);
  close(output[1]);
  input_ = input[1];
  output_ = output[0];
}

bool ChildProcess::Write(std::string_view text) const {
  while (!text.empty()) {
    const ssize_t size = write(input_, text.data(), text.size());
    if (size < 0) return false;
    text.remove_prefix(static_cast<size_t>(size));
  }
  return true;
}

void ChildProcess::CloseInput() {
  if (input_ >= 0) close(std::exchange(input_, -1));
}

bool ChildProcess::ReadMore() {
  unread_.erase(0, std::exchange(start_, 0));
  std::array<char, 16384> piece{};
  const ssize_t size = read(output_, piece.data(), piece.size());
  if (size > 0) unread_.append(piece.data(), static_cast<size_t>(size));
  return size > 0;
}

std::optional<std::string> ChildProcess::ReadLine() {
  size_t end = 0;
  while ((end = unread_.find('\n', start_)) == std::string::npos) {
    if (!ReadMore()) return std::nullopt;
  }
  const size_t start = std::exchange(start_, end + 1);
  return unread_.substr(start, end - start);
}

std::string ChildProcess::ReadAll() {
  while (ReadMore()) {
  }
  return std::exchange(unread_, {});
}

void ChildProcess::Pause() const {
  kill(pid_, SIGSTOP);
  siginfo_t change{};
  waitid(P_PID, static_cast<id_t>(pid_), &change, WSTOPPED | WEXITED | WNOWAIT);
}

int ChildProcess::Stop(int signal) {
  if (status_ >= 0) return status_;
  if (signal != 0) kill(pid_, signal);
  int status = 0;
  waitpid(pid_, &status, 0);
  CloseInput();
  close(std::exchange(output_, -1));
  return status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

absl::StatusOr<Daemon> Daemon::Start(const std::string& program, std::vector<std::string> flags,
                                     const std::string& token, const std::string& error_file,
                                     std::vector<std::string> environment) {
  environment.push_back("HOTLEDGER_TOKEN=" + token);
  flags.insert(flags.begin(), {program, "serve"});
  Daemon daemon;
  daemon.process = std::make_unique<ChildProcess>(flags, environment, error_file);
  while (const std::optional<std::string> line = daemon.process->ReadLine()) {
    if (*line == "ready") return daemon;
    std::string& address = line->starts_with("listening resp ")   ? daemon.resp
                           : line->starts_with("listening http ") ? daemon.http
                                                                  : daemon.address;
    address = line->substr(line->rfind(' ') + 1);
  }
  return absl::UnavailableError(program + " ended before it was ready, with status " +
                                std::to_string(daemon.process->Wait()));
}

}  // namespace hotledger
