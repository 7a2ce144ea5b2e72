#include "tools/mirror/modules.h"

#include "engine/base/check.h"
#include "tools/common/modules.h"

namespace hotledger {

absl::StatusOr<std::unique_ptr<Database>> ConnectDatabase(const std::string& url) {
  const bool postgres = url.starts_with("postgresql://") || url.starts_with("postgres://");
  if (!postgres && !url.starts_with("mysql://") && !url.starts_with("mariadb://")) {
    return absl::InvalidArgumentError(
        "the database must be a URL such as postgresql://USER@HOST/DATABASE or "
        "mysql://USER@HOST/DATABASE, given as an argument or in HOTLEDGER_DATABASE");
  }
  // If a password contains one of these characters unescaped, part of it would be taken for the
  // host or the database, and could then appear in an error message.
  const size_t last_at = url.rfind('@');
  if (last_at != std::string::npos && url.find_first_of("@/?#", url.find("//") + 2) != last_at) {
    return absl::InvalidArgumentError(
        "the URL is ambiguous: in a password or a name, write @ as %40, / as %2F, ? as %3F and # "
        "as %23");
  }

  ASSIGN_OR_RETURN(void* const connect,
                   LoadFromModule(postgres ? "hotledger-postgres.so" : "hotledger-mysql.so",
                                  "HotledgerConnect", postgres ? "libpq-dev" : "libmariadb-dev"));
  absl::StatusOr<std::unique_ptr<Database>> database;
  reinterpret_cast<decltype(&HotledgerConnect)>(connect)(url, database);
  return database;
}

}  // namespace hotledger
