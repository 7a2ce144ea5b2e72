// A page of an account's statement.

#ifndef ENGINE_QUERIES_STATEMENT_H_
#define ENGINE_QUERIES_STATEMENT_H_

#include "engine/queries/history.h"

namespace hotledger {

absl::StatusOr<Reply> ReadStatement(const Statement& query, const PinnedRead& read,
                                    PastReader& past);

}  // namespace hotledger

#endif  // ENGINE_QUERIES_STATEMENT_H_
