#include "storage/rocksdb/torn_manifest.h"

#include <bit>
#include <boost/crc.hpp>

#include "engine/base/check.h"
#include "engine/format/codec.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {
namespace {

// RocksDB's log format has blocks of 32 KiB, filled with fragments. A fragment's header holds a
// masked CRC-32C of its type and payload (4 bytes), its length (2) and its type (1).
constexpr size_t kLogBlockBytes = 32'768;
constexpr size_t kFragmentHeaderBytes = 7;
constexpr char kWholeFragment = 1;
constexpr char kLastFragment = 4;

// Returns the length of the longest prefix of `log` that consists of whole, undamaged records.
size_t SoundLength(std::string_view log) {
  size_t sound = 0;
  for (size_t at = 0;;) {
    const size_t block_left = kLogBlockBytes - at % kLogBlockBytes;
    if (block_left < kFragmentHeaderBytes) at += block_left;
    if (at + kFragmentHeaderBytes > log.size()) return sound;
    const size_t end = at + kFragmentHeaderBytes + LoadFixed<uint16_t>(&log[at + 4]);
    if (end > log.size()) return sound;
    boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
    crc.process_block(&log[at + 6], log.data() + end);
    if (std::rotr(static_cast<uint32_t>(crc.checksum()), 15) + 0xA282EAD8 !=
        LoadFixed<uint32_t>(&log[at]))
      return sound;
    if (log[at + 6] == kWholeFragment || log[at + 6] == kLastFragment) sound = end;
    at = end;
  }
}

absl::Status Replace(rocksdb::Env& env, const std::string& path, std::string_view bytes) {
  const std::string unfinished = std::filesystem::path(path).replace_filename("mended-manifest");
  RETURN_IF_ERROR(
      FromRocks(rocksdb::WriteStringToFile(&env, bytes, unfinished, /*should_sync=*/true),
                "writing " + unfinished));
  return Publish(env, unfinished, path);
}

}  // namespace

absl::Status OpenDespiteTornManifest(rocksdb::Env& env, const std::string& path,
                                     const std::function<absl::Status()>& open) {
  absl::Status status = open();
  std::string current;
  if (!absl::IsDataLoss(status) ||
      !rocksdb::ReadFileToString(&env, path + "/CURRENT", &current).ok())
    return status;
  const std::string manifest = path + '/' + current.substr(0, current.find('\n'));
  std::string log;
  if (!current.starts_with("MANIFEST-") || !rocksdb::ReadFileToString(&env, manifest, &log).ok())
    return status;
  const size_t sound = SoundLength(log);
  if (sound == 0 || sound == log.size() || log.size() - sound > kLogBlockBytes) return status;

  RETURN_IF_ERROR(Replace(env, manifest, log.substr(0, sound)));
  if (open().ok()) return absl::OkStatus();
  RETURN_IF_ERROR(Replace(env, manifest, log));
  return status;
}

}  // namespace hotledger
