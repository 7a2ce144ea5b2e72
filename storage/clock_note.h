// A ledger that is opened believes the wall clock, because it may have rested for any length of
// time. While a daemon refuses a wall clock that has jumped ahead, it therefore keeps the file
// CLOCK, so that a restart refuses it too. The note is tied to the monotonic clock, and lapses at
// the next boot.

#ifndef STORAGE_CLOCK_NOTE_H_
#define STORAGE_CLOCK_NOTE_H_

#include <filesystem>
#include <optional>

#include "absl/status/status.h"
#include "hotledger/commands.h"

namespace hotledger {

// Notes that the ledger's time is now `time`.
absl::Status WriteClockNote(const std::filesystem::path& folder, Time time);
absl::Status RemoveClockNote(const std::filesystem::path& folder);

// The ledger's time now, if a note from this boot of the machine tells it.
std::optional<Time> ReadClockNote(const std::filesystem::path& folder);

}  // namespace hotledger

#endif  // STORAGE_CLOCK_NOTE_H_
