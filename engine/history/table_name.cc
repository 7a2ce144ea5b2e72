#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "engine/base/check.h"
#include "engine/format/hash.h"
#include "engine/history/table_format.h"

namespace hotledger {

std::string TableFileName(TableName seqs, std::string_view encoded_index) {
  return fmt::format("{:019}-{:019}-{:016x}", seqs.last_seq, seqs.first_seq, Hash(encoded_index));
}

std::optional<TableName> TableName::Parse(std::string_view name) {
  constexpr size_t kSeqDigits = 19;
  constexpr size_t kHashDigits = 16;
  name.remove_prefix(name.rfind('/') + 1);
  const auto take_seq = [&](Seq& seq) {
    const char* const end = name.data() + kSeqDigits;
    const auto [stop, error] = std::from_chars(name.data(), end, seq);
    name.remove_prefix(kSeqDigits + 1);
    return error == std::errc() && stop == end && *end == '-' && seq >= 0 && seq <= kMaxAmount;
  };
  TableName seqs;
  if (name.size() == 2 * (kSeqDigits + 1) + kHashDigits && take_seq(seqs.last_seq) &&
      take_seq(seqs.first_seq) &&
      name.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
    return seqs;
  }
  return std::nullopt;
}

std::string NameBefore(std::string_view folder, Seq seq) {
  return fmt::format("{}{:019}", folder, seq);
}

TableName SeqsOf(const ObjectInfo& table) {
  const std::optional<TableName> seqs = TableName::Parse(table.name);
  INVARIANT(seqs.has_value());
  return *seqs;
}

absl::StatusOr<std::vector<ObjectInfo>> ListTables(ObjectStore& store, std::string_view folder,
                                                   Seq seq, size_t limit) {
  constexpr size_t kPageSize = 1000;
  std::vector<ObjectInfo> tables;
  for (std::string after = NameBefore(folder, seq); tables.size() < limit;) {
    const size_t wanted = std::min(kPageSize, limit - tables.size());
    ASSIGN_OR_RETURN(std::vector<ObjectInfo> page, store.List(folder, after, wanted));
    if (!page.empty()) after = page.back().name;
    for (ObjectInfo& object : page) {
      if (TableName::Parse(object.name)) tables.push_back(std::move(object));
    }
    if (page.size() < wanted) break;
  }
  return tables;
}

}  // namespace hotledger
