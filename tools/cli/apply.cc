#include "tools/cli/apply.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/base/check.h"
#include "engine/base/mutex.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "tools/common/line_reader.h"
#include "tools/common/table.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kBatchesInFlight = 4;
// A batch is bounded by the rows in its replies, because one short read may return thousands.
constexpr int64_t kBatchRows = 20'000;

// What the summary needs to know of a command, beyond its reply.
struct Origin {
  size_t line = 0;
  bool parsed = true;    // If not, its reply already names the line.
  bool cancels = false;  // For `cancel`, the status `cancelled` is no refusal.
};

// Prints replies on its own thread, so that a slow reader of standard output never blocks the
// ledger's threads.
class Printer {
 public:
  Printer() : thread_([this] { Run(); }) {}
  ~Printer() {
    const MutexLock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  bool failed() const { return failed_; }

  // Blocks while too many batches are in flight. Once a command has failed, later batches are
  // dropped, because they may depend on it.
  void Submit(Ledger& ledger, Batch batch, std::vector<Origin> origins) {
    if (batch.empty()) return;
    {
      MutexLock lock(mutex_);
      while (in_flight_ >= kBatchesInFlight) changed_.wait(lock);
      if (failed_) return;
      ++in_flight_;
    }
    ledger.Submit(std::move(batch), [this, origins = std::move(origins)](Replies replies) mutable {
      // Failures are noted on arrival, because printing may come much later.
      for (const Reply& reply : replies) {
        if (ExitFor(reply.status) == Exit::kFailed) failed_ = true;
      }
      const MutexLock lock(mutex_);
      ready_.emplace_back(std::move(replies), std::move(origins));
      changed_.notify_all();
    });
  }

  // Waits until every reply is printed, and returns the exit status.
  Exit Finish() {
    MutexLock lock(mutex_);
    while (in_flight_ > 0) changed_.wait(lock);
    if (refused_ > 0) {
      Tell(fmt::format("hotledger: refused {} of {} commands; their replies say why\n", refused_,
                       printed_));
    }
    if (failed_) return Report(failure_);
    if (first_invalid_.empty()) return Exit::kDone;
    return Report(absl::InvalidArgumentError(
        "some commands were invalid, and the rest were run. The first: " + Inert(first_invalid_)));
  }

 private:
  void Run() {
    MutexLock lock(mutex_);
    while (true) {
      while (ready_.empty() && !stopping_) changed_.wait(lock);
      if (ready_.empty()) return;
      const auto [replies, origins] = std::move(ready_.front());
      ready_.pop_front();
      lock.Unlock();
      PrintAll(replies, origins);
      lock.Lock();
      --in_flight_;
      changed_.notify_all();
    }
  }

  void PrintAll(const Replies& replies, const std::vector<Origin>& origins) {
    size_t next = 0;
    for (const Reply& reply : replies) {
      ++printed_;
      const Origin& origin = origins.at(next++);
      if (reply.status == Status::kInvalid && first_invalid_.empty()) {
        first_invalid_ =
            origin.parsed ? fmt::format("line {}: {}", origin.line, reply.message) : reply.message;
      }
      if (ExitFor(reply.status) == Exit::kRefused &&
          (!origin.cancels || reply.status != Status::kCancelled)) {
        ++refused_;
      }
      if (ExitFor(reply.status) == Exit::kFailed && failure_.ok()) {
        failure_ = absl::UnavailableError(
            fmt::format("stopped at command {}: {}. It is safe to apply the same input again.",
                        printed_, reply.message));
      }
      AppendJson(text_, reply);
      text_ += '\n';
      if (text_.size() >= kPieceBytes) Flush();
    }
    Flush();
  }

  void Flush() {
    failure_.Update(Print(text_));
    text_.clear();
    if (!failure_.ok()) failed_ = true;
  }

  Mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Replies, std::vector<Origin>>> ready_ ABSL_GUARDED_BY(mutex_);
  size_t in_flight_ ABSL_GUARDED_BY(mutex_) = 0;  // Batches submitted and not yet printed.
  bool stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::atomic<bool> failed_ = false;

  // Only the printing thread uses these while a batch is in flight.
  std::string text_;
  size_t printed_ = 0;
  size_t refused_ = 0;
  std::string first_invalid_;
  absl::Status failure_;

  std::jthread thread_;
};

// Estimates how many rows the reply to `command` will have.
int64_t RowsOf(const Command& command) {
  return std::visit(
      []<class T>(const T& fields) -> int64_t {
        if constexpr (requires { fields.limit; }) return fields.limit;
        // These replies vary in length with the entries that they describe.
        return OneOf<T, Lookup, Capture, Release, Adjust, Refund, Cancel, Atomic> ? 32 : 1;
      },
      command);
}

// A file or a stream, which is read a piece at a time.
class Input {
 public:
  // "-" is standard input.
  static absl::StatusOr<Input> Open(const std::string& file) {
    Input input;
    input.name_ = file == "-" ? "standard input" : file;
    if (file != "-") input.descriptor_ = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    if (input.descriptor_ < 0 || fstat(input.descriptor_, &input.opened_) != 0) {
      return input.Failure(errno);
    }
    if (S_ISDIR(input.opened_.st_mode)) return input.Failure(EISDIR);
    input.start_ = lseek(input.descriptor_, 0, SEEK_CUR);  // Standard input may start mid-file.
    return input;
  }

  const std::string& name() const { return name_; }
  bool is_file() const { return S_ISREG(opened_.st_mode); }

  absl::Status Rewind() const {
    return lseek(descriptor_, start_, SEEK_SET) < 0 ? Failure(errno) : absl::OkStatus();
  }

  // Calls `visit` with each piece, and with an empty one at the end of the input. Stops early once
  // `wanted` returns false.
  absl::Status Read(absl::FunctionRef<bool()> wanted,
                    absl::FunctionRef<void(std::string_view)> visit) const {
    std::vector<char> piece(kPieceBytes);
    while (wanted()) {
      // The timeout lets a failure end the program even while no input arrives.
      pollfd waiting{.fd = descriptor_, .events = POLLIN, .revents = 0};
      if (poll(&waiting, 1, 200) <= 0) continue;
      const ssize_t size = read(descriptor_, piece.data(), piece.size());
      if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (size < 0) return Failure(errno);
      if (is_file()) RETURN_IF_ERROR(CheckUnchanged());
      visit({piece.data(), static_cast<size_t>(size)});
      if (size == 0) break;
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Failure(int error) const {
    return absl::InvalidArgumentError(
        fmt::format("can't read {}: {}", name_, std::generic_category().message(error)));
  }

  // Lines that were written after the check would otherwise run unchecked.
  absl::Status CheckUnchanged() const {
    struct stat now {};
    if (fstat(descriptor_, &now) != 0) return Failure(errno);
    if (now.st_size == opened_.st_size && now.st_mtim.tv_sec == opened_.st_mtim.tv_sec &&
        now.st_mtim.tv_nsec == opened_.st_mtim.tv_nsec) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(
        fmt::format("{} changed while it was being read, so only the commands whose replies were "
                    "printed have run; apply it again once it is complete",
                    name_));
  }

  std::string name_;
  int descriptor_ = STDIN_FILENO;
  struct stat opened_ {};
  off_t start_ = 0;
};

// Validates every line of a regular file, and rewinds it. Suppose that a credit has a typo and the
// deduct after it ran anyway. That deduct's refusal would be recorded under its idempotency key and
// replayed when the corrected file is applied, which would leave a wrong balance.
absl::Status CheckLines(const Input& input) {
  LineReader lines(kMaxJsonBytes);
  JsonReader json;
  Command command;
  LineProblems problems(input.name());
  const auto check = [&](std::string_view line) {
    if (const Problem problem = json.Read(line, command)) {
      problems.Add(lines.number(), Inert(Abridged(*problem, kMaxMessageBytes)));
    }
  };
  RETURN_IF_ERROR(
      input.Read([] { return true; }, [&](std::string_view piece) { lines.Feed(piece, check); }));
  const absl::Status status = problems.ToStatus(absl::StatusCode::kInvalidArgument);
  if (status.ok()) return input.Rewind();
  return absl::InvalidArgumentError(std::string(status.message()) + "\nhotledger: nothing was run");
}

absl::Status SubmitLines(const Input& input, Ledger& ledger, Printer& printer) {
  LineReader lines(kMaxJsonBytes);
  JsonReader json;
  Command command;
  Batch batch;
  std::vector<Origin> origins;
  int64_t rows = 0;
  const auto flush = [&] {
    printer.Submit(ledger, std::exchange(batch, {}), std::exchange(origins, {}));
    rows = 0;
  };
  const auto add = [&](std::string_view line) {
    const Problem problem = json.Read(line, command);
    problem ? batch.AddInvalid(fmt::format("line {}: {}", lines.number(), *problem))
            : batch.Add(command);
    origins.push_back(
        {lines.number(), !problem, !problem && std::holds_alternative<Cancel>(command)});
    rows += problem ? 1 : RowsOf(command);
    if (rows >= kBatchRows) flush();
  };
  return input.Read([&] { return !printer.failed(); },
                    [&](std::string_view piece) {
                      lines.Feed(piece, add);
                      flush();
                    });
}

}  // namespace

Exit Apply(const Location& location, const std::string& file) {
  const absl::StatusOr<Input> input = Input::Open(file);
  if (!input.ok()) return Report(input.status());
  if (input->is_file()) {
    if (const absl::Status status = CheckLines(*input); !status.ok()) return Report(status);
  }

  Printer printer;
  const auto ledger = OpenOrConnect(location, /*create=*/true);
  if (!ledger.ok()) return Report(ledger.status());
  const absl::Status status = SubmitLines(*input, **ledger, printer);
  const Exit exit = printer.Finish();
  return std::max(exit, Report(status));
}

}  // namespace hotledger
