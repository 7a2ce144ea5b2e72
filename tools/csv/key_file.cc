#include "tools/csv/key_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/base/check.h"
#include "tools/csv/csv_header.h"
#include "tools/csv/decimal.h"
#include "tools/csv/line_problems.h"

namespace hotledger {
namespace {

// A list has one column and no header. It still has a delimiter, so that a row of several cells is
// an error, and so is a number that a spreadsheet wrote as 1,234.
Header ListOf(std::string_view text) {
  std::string_view rest = text;
  const bool semicolons = TakeLine(rest).find(';') != std::string_view::npos;
  return {.text = text, .line = 1, .delimiter = semicolons ? ';' : ',', .width = 1, .places = {0}};
}

// Whether the first row is one word with a digit in it, which no title is likely to be.
bool StartsWithAnId(const Header& list) {
  CsvReader rows(list.text, list.delimiter, list.line);
  return rows.Next() && !WidthCheck(list).Check(rows) &&
         rows[0].find_first_of("0123456789") != std::string_view::npos &&
         rows[0].find_first_of(" \t|") == std::string_view::npos;
}

// Returns a header with a `line` of 0 if the file has none.
absl::StatusOr<Header> FindKeyColumn(const KeyFile& file, std::string_view text) {
  const auto find = [&](std::vector<std::string_view> titles) {
    return FindHeader(file.path, text, {{"key", std::move(titles), /*required=*/true}});
  };
  if (!file.column.empty()) return find({file.column});
  absl::StatusOr<Header> header = find({"key", "order_id", "orderid", "idempotency_key"});
  if (!absl::IsNotFound(header.status())) return header;
  // Beside other columns, "id" is as likely to be the row's number as the order's.
  if (auto alone = find({"id"}); alone.ok() && alone->ignored.empty()) return alone;
  if (StartsWithAnId(ListOf(text))) return Header{};
  return absl::InvalidArgumentError(fmt::format("{}; if every line is an id, pass --no-header",
                                                std::string(header.status().message())));
}

// Whether `id` is a whole number that a program has written as 1234.0.
bool HasIdleDecimals(std::string_view id) {
  const size_t point = id.find_first_of(".,");
  return point != std::string_view::npos && point > 0 && AllDigits(id.substr(0, point)) &&
         (id.substr(point + 1) == "0" || id.substr(point + 1) == "00");
}

Problem ReadKey(const KeyFile& file, std::string_view cell, std::string& key) {
  constexpr FieldSchema kKeyField = SchemaOf("key");
  std::string plain;
  std::string_view id;
  if (Problem problem = ReadName(cell, plain, id)) return problem;
  if (id.empty()) return "the id is empty; fill it in, or delete the row";
  if (IsScientific(cell) || HasIdleDecimals(cell)) {
    return fmt::format(
        "the id {} is a number that a spreadsheet has changed; save the column as text", Cited(id));
  }
  if (NamesASum(id)) return fmt::format("{} looks like a totals row; delete it", Cited(id));
  key.assign(file.prefix).append(id);
  if (Allows(kKeyField, std::string_view(key))) return std::nullopt;
  return fmt::format("{}, but is {}", Requirement(kKeyField), Cited(key));
}

}  // namespace

absl::Status ReadKeys(const KeyFile& file,
                      absl::FunctionRef<void(std::string_view key, size_t line)> visit) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(file.path, file.encoding));
  Header header;
  if (!file.no_header) {
    ASSIGN_OR_RETURN(header, FindKeyColumn(file, text));
  }
  const bool has_header = header.line != 0;
  if (!has_header) header = ListOf(text);

  CsvReader rows(header.text, header.delimiter, header.line);
  if (has_header) rows.Next();
  WidthCheck width(header);
  LineProblems problems(file.path);
  std::string key;
  while (rows.Next()) {
    Problem problem = width.Check(rows);
    if (!problem) problem = ReadKey(file, rows[header.places[0]], key);
    problem ? problems.Add(rows.line(), *std::move(problem)) : visit(key, rows.line());
  }
  if (rows.problem()) problems.Add(rows.line(), *rows.problem());
  return problems.ToStatus(absl::StatusCode::kInvalidArgument);
}

}  // namespace hotledger
