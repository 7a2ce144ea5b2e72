// A real file system that a test can fill or make read-only: a tmpfs in a private mount namespace,
// which needs no privileges and is seen only by the programs that are run through this class.

#ifndef TESTS_SUPPORT_SMALL_DISK_H_
#define TESTS_SUPPORT_SMALL_DISK_H_

#include <fmt/core.h>

#include <filesystem>
#include <string>

#include "tests/support/program.h"

namespace hotledger {

class SmallDisk {
 public:
  SmallDisk()
      : holder_({"unshare", "--map-root-user", "--mount", "sh", "-c",
                 R"(mkdir "$0" && mount -t tmpfs -o size=1g disk "$0" && echo mounted && cat)",
                 mount_point_}),
        mounted_(holder_.ReadLine() == "mounted") {
    WriteFile(program_, fmt::format("#!/bin/sh\nexec {} '{}' \"$@\"\n", Enter(), kProgram));
    std::filesystem::permissions(program_, std::filesystem::perms::owner_all);
  }

  // False where the kernel allows no user namespaces.
  bool mounted() const { return mounted_; }

  std::string operator/(const std::string& name) const { return mount_point_ + '/' + name; }

  // A hotledger that sees this disk.
  const std::string& program() const { return program_; }
  Outcome Hotledger(const Words& words) const { return RunProgram(Words{program_} + words); }

  // Shrinks the disk until only this much is free.
  void LeaveFree(int64_t kibibytes) const {
    Remount(fmt::format("size=$(($(df -k --output=used {} | tail -1) + {}))k", mount_point_,
                        kibibytes));
  }
  void MakeReadOnly() const { Remount("ro"); }
  void Repair() const { Remount("rw,size=1g"); }

 private:
  std::string Enter() const {
    return fmt::format("nsenter --target {} --user --mount --preserve-credentials", holder_.pid());
  }

  void Remount(const std::string& options) const {
    const Outcome outcome =
        RunProgram({"sh", "-c",
                    fmt::format("{} sh -c 'mount --options-mode ignore -o remount,{} {}'", Enter(),
                                options, mount_point_)});
    EXPECT_EQ(outcome.status, 0) << outcome.errors;
  }

  ScratchFolder scratch_;
  std::string mount_point_ = scratch_ / "disk";
  std::string program_ = scratch_ / "hotledger";
  ChildProcess holder_;
  bool mounted_;
};

}  // namespace hotledger

#endif  // TESTS_SUPPORT_SMALL_DISK_H_
