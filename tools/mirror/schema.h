// Makes the mirror's tables, and brings those of an earlier version up to date.

#ifndef TOOLS_MIRROR_SCHEMA_H_
#define TOOLS_MIRROR_SCHEMA_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/mirror/database.h"

namespace hotledger {

struct MirrorSchema {
  explicit MirrorSchema(const std::string& prefix);

  // Does nothing if the table exists. It need not be one of those below.
  absl::Status Create(Database& database, const SqlTable& table) const;

  // The statements that tables of an earlier version need, in order. Others need none.
  absl::StatusOr<std::vector<std::string>> PlanUpgrade(Database& database) const;
  absl::Status Upgrade(Database& database) const;

  SqlTable accounts;
  SqlTable grants;
  SqlTable entries;
  SqlTable legs;
  SqlTable cursor;

 private:
  std::string CreateStatement(const SqlDialect& dialect, const SqlTable& table) const;
};

// Fails with kNotFound if there is no such table, and with kInternal if it lacks the column.
absl::Status ProbeColumn(Database& database, const SqlTable& table, const SqlColumn& column);

}  // namespace hotledger

#endif  // TOOLS_MIRROR_SCHEMA_H_
