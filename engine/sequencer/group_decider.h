// Decides an atomic group, and posts its steps if none is refused.

#ifndef ENGINE_SEQUENCER_GROUP_DECIDER_H_
#define ENGINE_SEQUENCER_GROUP_DECIDER_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/access/scope.h"
#include "engine/books/undo_log.h"
#include "engine/sequencer/entry_finder.h"

namespace hotledger {

// Only the sequencer may call this class.
class GroupDecider {
 public:
  GroupDecider(Books& books, EntryFinder& finder)
      : books_(books), finder_(finder), undo_(books), steps_(kMaxSteps) {}

  // `stamp` is that of the group's own entry, and `scope` that of its job. Returns a refusal that
  // must not be recorded, if there is one.
  absl::StatusOr<std::optional<Reply>> Run(const Atomic& atomic, std::string_view bytes,
                                           std::span<const FetchedRequest> requests,
                                           const Stamp& stamp, const Scope* scope);

  // What the last Run decided: the group's own entry, those of its steps, and their records.
  const Entry& entry() const { return entry_; }
  std::span<const Entry> steps() const { return std::span(steps_).first(count_); }
  std::string_view records() const { return records_; }

 private:
  // Each decides a step into `entry`, and returns false if it is a replay instead.
  absl::StatusOr<bool> DecideStep(const Open& open, const FetchedRequest& one, Context context,
                                  Entry& entry);
  absl::StatusOr<bool> DecideStep(const DefineAsset& define, const FetchedRequest& one,
                                  Context context, Entry& entry);
  template <KeyedWrite T>
  absl::StatusOr<bool> DecideStep(const T& command, const FetchedRequest& one, Context context,
                                  Entry& entry);
  bool NoteReplay(Seq seq, Time time);

  Books& books_;
  EntryFinder& finder_;
  UndoLog undo_;
  Entry entry_;
  std::vector<Entry> steps_;  // The first `count_` are in use.
  size_t count_ = 0;
  std::string records_;
  const Scope* scope_ = nullptr;
  std::string_view message_;  // Explains an `unauthorized` step.
};

}  // namespace hotledger

#endif  // ENGINE_SEQUENCER_GROUP_DECIDER_H_
