// For tests that step an Engine by hand, at times of their own choosing.

#ifndef TESTS_SUPPORT_STEPPING_H_
#define TESTS_SUPPORT_STEPPING_H_

#include <memory>

#include "engine/engine.h"

namespace hotledger {

inline absl::Status ApplyAndCommit(Engine& engine, const std::shared_ptr<Job>& job, Time now,
                                   Group& group) {
  RETURN_IF_ERROR(engine.Apply({&job, 1}, {.ledger = now, .wall = now}, group));
  return group.entries != nullptr ? engine.Commit({&group.entries, 1}) : absl::OkStatus();
}

}  // namespace hotledger

#endif  // TESTS_SUPPORT_STEPPING_H_
