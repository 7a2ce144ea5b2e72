#include "engine/history/table.h"

#include <algorithm>
#include <array>

#include "engine/base/check.h"
#include "engine/base/compression.h"
#include "engine/base/mutex.h"
#include "engine/format/hash.h"
#include "engine/history/table_format.h"

namespace hotledger {
namespace {

constexpr std::string_view kChanged = "fails its checksum: it has been changed, cut or swapped";
constexpr size_t kMostFrameBytes = size_t{1} << 30;
constexpr int64_t kIndexLengthBytes = sizeof(TableIndexLength);

// How many bytes the index and its length take, going by `end`, the last bytes of a table.
int64_t IndexBytes(std::string_view end) {
  if (std::ssize(end) < kIndexLengthBytes) return kIndexLengthBytes;
  return kIndexLengthBytes +
         LoadFixed<TableIndexLength>(end.data() + end.size() - kIndexLengthBytes);
}

// Decodes the index in `end`, the last bytes of `table`. False unless it matches the name and size.
bool DecodeIndex(const ObjectInfo& table, std::string_view end, TableIndex& index) {
  const int64_t size = IndexBytes(end);
  if (size > std::ssize(end)) return false;
  const std::string_view encoded = end.substr(end.size() - static_cast<size_t>(size),
                                              static_cast<size_t>(size - kIndexLengthBytes));
  if (!Decode(encoded, index) || !TableName::Parse(table.name) ||
      !table.name.ends_with(TableFileName({index.first_seq, index.last_seq}, encoded))) {
    return false;
  }
  TableFrame before{.first_key = -1};
  for (const TableFrame& frame : index.frames) {
    if (frame.first_key <= before.first_key || frame.end <= before.end) return false;
    before = frame;
  }
  return before.end == table.size - size;
}

int64_t StartOfFrame(const TableIndex& index, size_t frame) {
  return frame == 0 ? 0 : index.frames[frame - 1].end;
}

// Finds a frame in `bytes`, which start at `offset` in the table. Empty if it is damaged.
std::string_view CheckedFrame(const TableIndex& index, size_t frame, std::string_view bytes,
                              int64_t offset) {
  const int64_t start = StartOfFrame(index, frame);
  const int64_t end = index.frames[frame].end;
  if (end - offset > std::ssize(bytes)) return {};
  bytes = bytes.substr(static_cast<size_t>(start - offset), static_cast<size_t>(end - start));
  return static_cast<int64_t>(Hash(bytes)) == index.frames[frame].hash ? bytes : std::string_view();
}

}  // namespace

struct Table::State {
  struct CachedFrame {
    size_t number = SIZE_MAX;
    std::shared_ptr<const std::string> values{};
  };

  State(ObjectStore& holder, ObjectInfo info) : store(holder), object(std::move(info)) {}

  // How many frames start at or before `key`.
  size_t FramesUpTo(int64_t key) const {
    const auto after =
        std::partition_point(index.frames.begin(), index.frames.end(),
                             [&](const TableFrame& frame) { return frame.first_key <= key; });
    return static_cast<size_t>(after - index.frames.begin());
  }

  absl::Status Unpack(size_t frame, std::string_view bytes, int64_t offset,
                      std::string& values) const {
    const std::string_view checked = CheckedFrame(index, frame, bytes, offset);
    const bool compressed = index.frames[frame].compressed;
    if (checked.empty() || (compressed && !Decompress(checked, kMostFrameBytes, values))) {
      return store.Damage(object.name, kChanged);
    }
    if (!compressed) values = checked;
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<const std::string>> ReadFrame(size_t frame) {
    if (const MutexLock lock(mutex); cache[frame % cache.size()].number == frame) {
      return cache[frame % cache.size()].values;
    }
    const int64_t start = StartOfFrame(index, frame);
    ASSIGN_OR_RETURN(const std::string bytes,
                     store.Get(object.name, start, index.frames[frame].end - start));
    auto values = std::make_shared<std::string>();
    RETURN_IF_ERROR(Unpack(frame, bytes, start, *values));
    const MutexLock lock(mutex);
    cache[frame % cache.size()] = {frame, values};
    return values;
  }

  template <class Visitor>
  absl::Status VisitFrame(size_t frame, std::string_view values, int64_t first, int64_t last,
                          const Visitor& visit) const {
    auto key = static_cast<uint64_t>(index.frames[frame].first_key);
    for (Reader reader(values); !reader.empty();) {
      key += reader.Length();
      const std::string_view value = reader.Record();
      if (!reader.ok()) return store.Damage(object.name, "holds a malformed frame");
      if (static_cast<int64_t>(key) > last) break;
      if (static_cast<int64_t>(key) >= first) {
        RETURN_IF_ERROR(visit(static_cast<int64_t>(key), value));
      }
    }
    return absl::OkStatus();
  }

  ObjectStore& store;
  const ObjectInfo object;
  TableIndex index;

  Mutex mutex;
  std::array<CachedFrame, 2> cache ABSL_GUARDED_BY(mutex);
};

absl::StatusOr<std::shared_ptr<const Table>> Table::Open(ObjectStore& store,
                                                         const ObjectInfo& object) {
  constexpr int64_t kUsualIndexBytes = 64 << 10;
  const auto read_end = [&](int64_t bytes) {
    return store.Get(object.name, std::max<int64_t>(object.size - bytes, 0), bytes);
  };
  ASSIGN_OR_RETURN(std::string end, read_end(kUsualIndexBytes));
  if (const int64_t bytes = IndexBytes(end); bytes > std::ssize(end) && bytes <= object.size) {
    ASSIGN_OR_RETURN(end, read_end(bytes));
  }
  auto state = std::make_unique<State>(store, object);
  if (!DecodeIndex(object, end, state->index)) return store.Damage(object.name, kChanged);
  return std::shared_ptr<const Table>(new Table(std::move(state)));
}

Table::Table(std::unique_ptr<State> state) : state_(std::move(state)) {}
Table::~Table() = default;

const ObjectInfo& Table::object() const { return state_->object; }
std::string_view Table::header() const { return state_->index.header; }

absl::Status Table::Damage(std::string_view what) const {
  return state_->store.Damage(state_->object.name, what);
}

absl::StatusOr<std::optional<int64_t>> Table::Find(int64_t key, std::string& value) const {
  std::optional<int64_t> found;
  const size_t frames = state_->FramesUpTo(key);
  if (frames == 0) return found;
  ASSIGN_OR_RETURN(const auto values, state_->ReadFrame(frames - 1));
  std::string_view latest;
  RETURN_IF_ERROR(
      state_->VisitFrame(frames - 1, *values, 0, key, [&](int64_t at, std::string_view bytes) {
        found = at;
        latest = bytes;
        return absl::OkStatus();
      }));
  value = latest;
  return found;
}

absl::Status Table::Scan(int64_t first, int64_t last, const Visit& visit) const {
  // Reads start small, as a visitor may stop early, and grow, as each may be a request to a server.
  constexpr size_t kMostFramesAtOnce = 256;
  State& state = *state_;
  const size_t end = state.FramesUpTo(last);
  size_t frame = std::max<size_t>(state.FramesUpTo(first), 1) - 1;
  if (frame >= end) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto first_values, state.ReadFrame(frame));
  RETURN_IF_ERROR(state.VisitFrame(frame++, *first_values, first, last, visit));

  std::string values;
  for (size_t count = 16; frame < end; count = std::min(2 * count, kMostFramesAtOnce)) {
    const size_t stop = std::min(end, frame + count);
    const int64_t offset = StartOfFrame(state.index, frame);
    ASSIGN_OR_RETURN(
        const std::string bytes,
        state.store.Get(state.object.name, offset, StartOfFrame(state.index, stop) - offset));
    for (; frame < stop; ++frame) {
      RETURN_IF_ERROR(state.Unpack(frame, bytes, offset, values));
      RETURN_IF_ERROR(state.VisitFrame(frame, values, first, last, visit));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> GetTable(ObjectStore& store, const ObjectInfo& table) {
  ASSIGN_OR_RETURN(std::string bytes, store.Get(table.name, 0, ObjectStore::kWhole));
  TableIndex index;
  bool sound = std::ssize(bytes) == table.size && DecodeIndex(table, bytes, index);
  for (size_t frame = 0; sound && frame < index.frames.size(); ++frame) {
    sound = !CheckedFrame(index, frame, bytes, 0).empty();
  }
  if (!sound) return store.Damage(table.name, kChanged);
  return bytes;
}

absl::Status CopyTable(ObjectStore& from, const ObjectInfo& table, ObjectStore& to) {
  ASSIGN_OR_RETURN(const std::string bytes, GetTable(from, table));
  return to.Put(table.name, bytes);
}

}  // namespace hotledger
