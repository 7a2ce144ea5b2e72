#include "tools/cli/apply.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "engine/base/check.h"
#include "engine/json/json_reader.h"
#include "engine/json/json_writer.h"
#include "tools/common/line_reader.h"
#include "tools/common/table.h"

namespace hotledger {
namespace {

constexpr size_t kPieceBytes = size_t{256} << 10;
constexpr size_t kBatchesInFlight = 4;
constexpr int64_t kBatchRows = 20'000;  // Of replies, as one short read may ask for thousands.

// Prints replies on its own thread, so that a slow reader of them never holds up the ledger's.
class Printer {
 public:
  Printer() : thread_([this] { Run(); }) {}
  ~Printer() {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    changed_.notify_all();
  }

  bool failed() const { return failed_; }

  // Waits for room in the pipeline. Once a command has failed, those after it are not sent: they
  // may depend on it.
  void Submit(Ledger& ledger, Batch batch) {
    if (batch.empty()) return;
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return in_flight_ < kBatchesInFlight; });
      if (failed_) return;
      ++in_flight_;
    }
    ledger.Submit(std::move(batch), [this](Replies replies) {
      // Here and not as they are printed, which may be much later.
      for (const Reply& reply : replies) {
        if (ExitFor(reply.status) == Exit::kFailed) failed_ = true;
      }
      const std::scoped_lock lock(mutex_);
      ready_.push_back(std::move(replies));
      changed_.notify_all();
    });
  }

  // Waits until all is printed.
  Exit Finish() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return in_flight_ == 0; });
    if (failed_) return Report(failure_);
    if (first_invalid_.empty()) return Exit::kDone;
    return Report(absl::InvalidArgumentError(
        "some commands were invalid, and the rest were run. The first: " + Inert(first_invalid_)));
  }

 private:
  void Run() {
    std::unique_lock lock(mutex_);
    while (true) {
      changed_.wait(lock, [&] { return !ready_.empty() || stopping_; });
      if (ready_.empty()) return;
      const Replies replies = std::move(ready_.front());
      ready_.pop_front();
      lock.unlock();
      PrintAll(replies);
      lock.lock();
      --in_flight_;
      changed_.notify_all();
    }
  }

  void PrintAll(const Replies& replies) {
    for (const Reply& reply : replies) {
      ++printed_;
      if (reply.status == Status::kInvalid && first_invalid_.empty())
        first_invalid_ = reply.message;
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

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Replies> ready_;
  size_t in_flight_ = 0;
  bool stopping_ = false;
  std::atomic<bool> failed_ = false;

  // The thread's own, while anything is in flight.
  std::string text_;
  size_t printed_ = 0;
  std::string first_invalid_;
  absl::Status failure_;

  std::jthread thread_;
};

int64_t RowsOf(const Command& command) {
  return std::visit(
      []<class T>(const T& fields) -> int64_t {
        if constexpr (requires { fields.limit; }) return fields.limit;
        // The reply to one of these is as long as what it refers to.
        return OneOf<T, Lookup, Capture, Release, Refund, Cancel, Totals> ? 32 : 1;
      },
      command);
}

absl::Status InputError(const std::string& file, int error) {
  return absl::InvalidArgumentError(fmt::format("can't read {}: {}",
                                                file == "-" ? "standard input" : file,
                                                std::generic_category().message(error)));
}

absl::Status SubmitLines(int input, const std::string& file, Ledger& ledger, Printer& printer) {
  LineReader lines(kMaxJsonBytes);
  JsonReader json;
  Command command;
  Batch batch;
  int64_t rows = 0;
  const auto flush = [&] {
    printer.Submit(ledger, std::exchange(batch, {}));
    rows = 0;
  };
  const auto add = [&](std::string_view line) {
    const Problem problem = json.Read(line, command);
    problem ? batch.AddInvalid(fmt::format("line {}: {}", lines.number(), *problem))
            : batch.Add(command);
    rows += problem ? 1 : RowsOf(command);
    if (rows >= kBatchRows) flush();
  };

  std::vector<char> piece(kPieceBytes);
  while (!printer.failed()) {
    // Wakes now and then, so that a failure ends a coprocess whose input is silent.
    pollfd waiting{.fd = input, .events = POLLIN, .revents = 0};
    if (poll(&waiting, 1, 200) <= 0) continue;
    const ssize_t size = read(input, piece.data(), piece.size());
    if (size < 0 && (errno == EINTR || errno == EAGAIN)) continue;
    if (size < 0) return InputError(file, errno);
    lines.Feed({piece.data(), static_cast<size_t>(size)}, add);
    flush();
    if (size == 0) break;
  }
  return absl::OkStatus();
}

}  // namespace

Exit Apply(const Location& location, const std::string& file) {
  const int input = file == "-" ? STDIN_FILENO : open(file.c_str(), O_RDONLY | O_CLOEXEC);
  struct stat kind {};
  if (input < 0 || fstat(input, &kind) != 0) return Report(InputError(file, errno));
  if (S_ISDIR(kind.st_mode)) return Report(InputError(file, EISDIR));

  Printer printer;
  const auto ledger = OpenOrConnect(location, /*create=*/true);
  if (!ledger.ok()) return Report(ledger.status());
  const absl::Status status = SubmitLines(input, file, **ledger, printer);
  const Exit exit = printer.Finish();
  return std::max(exit, Report(status));
}

}  // namespace hotledger
