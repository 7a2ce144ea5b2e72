#include "tools/mirror/modules.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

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

  const std::string name = postgres ? "hotledger-postgres.so" : "hotledger-mysql.so";
  std::error_code error;
  const std::filesystem::path home =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  const std::filesystem::path file = std::filesystem::exists(home / name, error)
                                         ? home / name
                                         : home / HOTLEDGER_MODULE_DIR / name;
  void* const module = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);  // It is never unloaded.
  void* const connect = module != nullptr ? dlsym(module, "HotledgerConnect") : nullptr;
  if (connect == nullptr) {
    return absl::InternalError(
        fmt::format("can't load {}, which is built only where {} is installed: {}", name,
                    postgres ? "libpq-dev" : "libmariadb-dev",
                    dlerror()));  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
  }
  absl::StatusOr<std::unique_ptr<Database>> database;
  reinterpret_cast<decltype(&HotledgerConnect)>(connect)(url, database);
  return database;
}

}  // namespace hotledger
