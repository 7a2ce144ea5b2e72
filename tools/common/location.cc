#include "tools/common/location.h"

#include <fmt/core.h>

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/strip.h"
#include "engine/format/status_traits.h"
#include "engine/runtime/embedded_ledger.h"
#include "hotledger/client.h"
#include "net/protocol/frames.h"
#include "storage/open_ledger.h"
#include "tools/common/ledger_archive.h"

namespace hotledger {
namespace {

// A secret may be passed by mistake in place of its file's name, and must not be shown then.
bool LooksLikePath(const std::filesystem::path& file) {
  std::error_code error;
  return file.extension() == ".token" || std::filesystem::exists(file, error) ||
         std::filesystem::is_directory(file.parent_path(), error);
}

}  // namespace

Exit ExitFor(Status status) {
  if (status == Status::kOk || status == Status::kAdopted) return Exit::kDone;
  if (status == Status::kInvalid) return Exit::kBadInput;
  return IsFinal(status) ? Exit::kRefused : Exit::kFailed;
}

void Tell(const std::string& text) { std::fputs(text.c_str(), stderr); }

Exit Report(const absl::Status& failure) {
  if (failure.ok()) return Exit::kDone;
  Tell(fmt::format("hotledger: {}\n", std::string(failure.message())));
  return absl::IsInvalidArgument(failure) || absl::IsNotFound(failure) ? Exit::kBadInput
                                                                       : Exit::kFailed;
}

Exit ReportDamage(const absl::Status& failure) {
  const Exit exit = Report(failure);
  return absl::IsDataLoss(failure) ? Exit::kRefused : exit;
}

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::UnavailableError("can't write to standard output: " +
                                std::generic_category().message(errno));
}

absl::StatusOr<std::string> FindToken(const std::string& file, std::string_view what) {
  const char* variable = std::getenv("HOTLEDGER_TOKEN");  // NOLINT(concurrency-mt-unsafe)
  std::string text = variable != nullptr ? variable : "";
  if (!file.empty()) {
    std::ifstream stream(file, std::ios::binary);
    text.assign(2 * kMaxTokenBytes, '\0');
    stream.read(text.data(), std::ssize(text));
    if (stream.bad() || !stream.is_open()) {
      const std::string why = std::generic_category().message(errno);
      return absl::InvalidArgumentError(fmt::format("can't read the {} file{}: {}", what,
                                                    LooksLikePath(file) ? ' ' + file : "", why));
    }
    text.resize(static_cast<size_t>(stream.gcount()));
  }
  std::string token(
      absl::StripAsciiWhitespace(absl::StripPrefix(text, std::string(kByteOrderMark))));
  if (token.size() > kMaxTokenBytes || !IsPrintable(token) || (token.empty() && !file.empty())) {
    return absl::InvalidArgumentError(
        fmt::format("{} must hold a {}: one line of 1 to {} bytes of UTF-8",
                    file.empty() ? "HOTLEDGER_TOKEN" : file, what, kMaxTokenBytes));
  }
  return token;
}

StoreOptions StoreOptionsFor(const std::string& folder, bool create,
                             std::optional<Time> test_clock) {
  return {.create = create,
          .on_create =
              [folder] { Tell(fmt::format("hotledger: created a new ledger in {}\n", folder)); },
          .test_clock = test_clock,
          .access = StoreAccess::kWriteIfPossible};
}

absl::StatusOr<std::unique_ptr<Ledger>> OpenOrConnect(const Location& location, bool create) {
  if (location.server.empty()) {
    StoreOptions options = StoreOptionsFor(location.data, create, location.test_clock);
    if (location.read_only) options.access = StoreAccess::kRead;
    ASSIGN_OR_RETURN(options.archive, OpenArchiveOf(location.data, location.archive,
                                                    create ? ArchiveUse::kMayCreateLedger
                                                           : ArchiveUse::kExistingLedger));
    ASSIGN_OR_RETURN(std::unique_ptr<Pipeline> pipeline,
                     OpenPipeline(location.data, location.shards, options));
    if (create) NoteArchive(location.data, location.archive);
    return Embed(std::move(pipeline));
  }
  ASSIGN_OR_RETURN(const std::string token, FindToken(location.token_file));
  auto ledger =
      Connect(location.server,
              {.token = token,
               .tls = location.tls,
               .tls_ca_file = location.tls_ca,
               .timeout = std::chrono::milliseconds(std::llround(location.timeout_s * 1000)),
               .in_order = location.in_order,
               .retry_share = 0,
               .standby = location.standby});
  if (absl::IsUnauthenticated(ledger.status()) && token.empty()) {
    return absl::UnauthenticatedError(
        "the server needs a token: set HOTLEDGER_TOKEN, or pass --token-file DIR/admin.token");
  }
  return ledger;
}

}  // namespace hotledger
