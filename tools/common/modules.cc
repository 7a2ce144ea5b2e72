#include "tools/common/modules.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

namespace hotledger {

absl::StatusOr<void*> LoadFromModule(const std::string& file, const char* function,
                                     std::string_view packages) {
  std::error_code error;
  const std::filesystem::path home =
      std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  const std::filesystem::path path = std::filesystem::exists(home / file, error)
                                         ? home / file
                                         : home / HOTLEDGER_MODULE_DIR / file;
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);  // It is never unloaded.
  void* const address = module != nullptr ? dlsym(module, function) : nullptr;
  if (address != nullptr) return address;
  return absl::InternalError(
      fmt::format("can't load {}, which is built only on a machine with {}: {}", file, packages,
                  dlerror()));  // NOLINT(concurrency-mt-unsafe): glibc's is per thread.
}

}  // namespace hotledger
