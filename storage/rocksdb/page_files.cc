#include "storage/rocksdb/page_files.h"

#include <algorithm>
#include <charconv>

#include "engine/format/hash.h"
#include "engine/records.h"
#include "storage/files.h"
#include "storage/rocksdb/rocks.h"

namespace hotledger {
namespace {

constexpr size_t kWordBytes = sizeof(uint32_t);

uint32_t PageChecksum(Store::PageSet set, int64_t page, std::string_view bytes) {
  return static_cast<uint32_t>(
      Hash(bytes, static_cast<uint64_t>(set) << 40 ^ static_cast<uint64_t>(page)));
}

// Returns `bytes` without the checksum at their end, or nullopt if the checksum is wrong.
std::optional<std::string_view> Unsealed(Store::PageSet set, int64_t page, std::string_view bytes) {
  if (bytes.size() < kWordBytes) return std::nullopt;
  const std::string_view body = bytes.substr(0, bytes.size() - kWordBytes);
  if (LoadFixed<uint32_t>(body.data() + body.size()) != PageChecksum(set, page, body))
    return std::nullopt;
  return body;
}

// Leaves `bytes` shorter if the file ends first.
absl::Status ReadAt(const rocksdb::RandomAccessFile& file, uint64_t offset, size_t size,
                    std::string& bytes) {
  bytes.resize(size);
  rocksdb::Slice read;
  RETURN_IF_ERROR(FromRocks(file.Read(offset, size, &read, bytes.data()), "reading the key index"));
  bytes.resize(read.size());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<PageFiles>> PageFiles::Open(rocksdb::Env& env,
                                                           const std::string& folder) {
  std::unique_ptr<PageFiles> pages(new PageFiles(env, folder));
  if (env.FileExists(folder).IsNotFound()) return pages;
  std::vector<rocksdb::Env::FileAttributes> files;
  RETURN_IF_ERROR(FromRocks(env.GetChildrenFileAttributes(folder, &files), "listing " + folder));
  for (const rocksdb::Env::FileAttributes& file : files) {
    Store::PageSet set = 0;
    std::from_chars(file.name.data(), file.name.data() + file.name.size(), set);
    if (pages->PathOf(set) == folder + '/' + file.name)
      RETURN_IF_ERROR(pages->Load(set, file.size_bytes));
  }
  return pages;
}

std::string PageFiles::PathOf(Store::PageSet set) const {
  return fmt::format("{}/{:06}.pages", folder_, set);
}

PageFiles::File& PageFiles::FileOf(Store::PageSet set) {
  const ReaderLock lock(mutex_);
  return files_.at(set);
}

// Loads chunks until one is damaged, which is normal if a crash tore the last. If pages that are
// still needed come after the damage, reading them reports it.
absl::Status PageFiles::Load(Store::PageSet set, uint64_t file_size) {
  const WriterLock lock(mutex_);
  File& file = files_[set];
  RETURN_IF_ERROR(
      FromRocks(env_.NewRandomAccessFile(PathOf(set), &file.reader, {}), "opening " + PathOf(set)));
  std::string header;
  while (file.size + kWordBytes <= file_size) {
    RETURN_IF_ERROR(ReadAt(*file.reader, file.size, kWordBytes, header));
    header.resize(kWordBytes);
    const uint64_t size = (uint64_t{LoadFixed<uint32_t>(header.data())} + 2) * kWordBytes;
    if (size > file_size - file.size) break;
    RETURN_IF_ERROR(ReadAt(*file.reader, file.size, size, header));
    if (!Unsealed(set, std::ssize(file.places), header)) break;
    AddPlaces(header, file);
  }
  return absl::OkStatus();
}

void PageFiles::AddPlaces(std::string_view header, File& file) {
  file.size += header.size();
  for (size_t at = kWordBytes; at + kWordBytes < header.size(); at += kWordBytes) {
    const auto length = LoadFixed<uint32_t>(&header[at]);
    file.places.push_back({file.size << 24 | length});
    file.size += length;
  }
}

absl::Status PageFiles::Add(Store::PageSet set, int64_t first_page,
                            std::span<const std::string_view> pages) {
  const std::string writing = "writing " + PathOf(set);
  if (first_page == 0) {
    File added;
    RETURN_IF_ERROR(FromRocks(env_.NewWritableFile(PathOf(set), &added.writer, {}), writing));
    RETURN_IF_ERROR(FromRocks(env_.NewRandomAccessFile(PathOf(set), &added.reader, {}), writing));
    RETURN_IF_ERROR(SyncFolder(env_, folder_));
    const WriterLock lock(mutex_);
    INVARIANT(files_.emplace(set, std::move(added)).second);
  }
  File& file = FileOf(set);
  INVARIANT(file.writer != nullptr && first_page == std::ssize(file.places));

  std::string header(BytesOf(static_cast<uint32_t>(pages.size())));
  for (const std::string_view page : pages) {
    INVARIANT(page.size() + kWordBytes < size_t{1} << 24);
    header += BytesOf(static_cast<uint32_t>(page.size() + kWordBytes));
  }
  header += BytesOf(PageChecksum(set, first_page, header));
  std::string bytes = header;
  for (size_t i = 0; i < pages.size(); ++i) {
    bytes.append(pages[i]).append(
        BytesOf(PageChecksum(set, first_page + static_cast<int64_t>(i), pages[i])));
    if (bytes.size() < size_t{1} << 20 && i + 1 < pages.size()) continue;
    RETURN_IF_ERROR(FromRocks(file.writer->Append(bytes), writing));
    bytes.clear();
  }
  RETURN_IF_ERROR(FromRocks(file.writer->Sync(), writing));
  const WriterLock lock(mutex_);
  AddPlaces(header, file);
  return absl::OkStatus();
}

absl::Status PageFiles::Read(Store::PageSet set, int64_t first_page, int64_t count,
                             std::string& bytes, List<Place>& places) const {
  const ReaderLock lock(mutex_);
  const auto found = files_.find(set);
  if (found != files_.end() && first_page + count <= std::ssize(found->second.places)) {
    const auto first = found->second.places.begin() + first_page;
    places.assign(first, first + count);
    const size_t size = places.back().offset() + places.back().length() - places.front().offset();
    RETURN_IF_ERROR(ReadAt(*found->second.reader, places.front().offset(), size, bytes));
    if (bytes.size() == size) return absl::OkStatus();
  }
  return DerivedDamage(fmt::format("{} is missing or cut short", WithReadablePaths(PathOf(set))));
}

absl::StatusOr<std::string_view> PageFiles::Checked(Store::PageSet set, int64_t page,
                                                    std::string_view bytes) const {
  if (const auto body = Unsealed(set, page, bytes)) return *body;
  return DerivedDamage(
      fmt::format("page {} of {} fails its checksum", page, WithReadablePaths(PathOf(set))));
}

absl::Status PageFiles::Get(Store::PageSet set, int64_t page, std::string& bytes) const {
  List<Place> places;
  RETURN_IF_ERROR(Read(set, page, 1, bytes, places));
  ASSIGN_OR_RETURN(const std::string_view body, Checked(set, page, bytes));
  bytes.resize(body.size());
  return absl::OkStatus();
}

absl::Status PageFiles::Scan(Store::PageSet set, int64_t first_page, int64_t count,
                             const Store::Visit& visit) const {
  constexpr int64_t kPagesAtOnce = 128;
  std::string bytes;
  List<Place> places;
  for (int64_t page = first_page; page < first_page + count;) {
    RETURN_IF_ERROR(
        Read(set, page, std::min(kPagesAtOnce, first_page + count - page), bytes, places));
    for (const Place place : places) {
      const auto sealed =
          std::string_view(bytes).substr(place.offset() - places.front().offset(), place.length());
      ASSIGN_OR_RETURN(const std::string_view body, Checked(set, page++, sealed));
      RETURN_IF_ERROR(visit(body));
    }
  }
  return absl::OkStatus();
}

absl::Status PageFiles::KeepOnly(std::span<const Store::PageSet> sets) {
  // Files are closed and deleted outside the lock, since both can be slow.
  std::vector<std::unique_ptr<rocksdb::WritableFile>> writers;
  std::map<Store::PageSet, File> dropped;
  {
    const WriterLock lock(mutex_);
    for (auto at = files_.begin(); at != files_.end();) {
      writers.push_back(std::move(at->second.writer));
      const auto file = at++;
      if (!std::binary_search(sets.begin(), sets.end(), file->first))
        dropped.insert(files_.extract(file));
    }
  }
  writers.clear();
  for (auto& [set, file] : dropped) {
    file.reader.reset();
    RETURN_IF_ERROR(FromRocks(env_.DeleteFile(PathOf(set)), "deleting " + PathOf(set)));
  }
  return absl::OkStatus();
}

}  // namespace hotledger
