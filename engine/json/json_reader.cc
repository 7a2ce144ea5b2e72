#include "engine/json/json_reader.h"

#include <fmt/core.h>

#include <boost/json/basic_parser_impl.hpp>
#include <string>
#include <vector>

#include "engine/base/check.h"

namespace hotledger {

// Valid JSON nests no deeper than the legs of a step of a group in an array. One more level is
// allowed, so that the error for a misplaced value can name its field.
constexpr size_t kMaxDepth = 7;

// The handler that Boost.JSON's parser calls.
// NOLINTBEGIN(readability-identifier-naming, readability-named-parameter)
struct JsonTokenizer {
  using Type = JsonToken::Type;
  using Piece = boost::json::string_view;
  using Error = boost::system::error_code;
  static constexpr size_t max_object_size = SIZE_MAX;
  static constexpr size_t max_array_size = SIZE_MAX;
  static constexpr size_t max_key_size = SIZE_MAX;
  static constexpr size_t max_string_size = SIZE_MAX;

  static bool on_document_begin(Error&) { return true; }
  static bool on_document_end(Error&) { return true; }
  static bool on_comment_part(Piece, Error&) { return true; }
  static bool on_comment(Piece, Error&) { return true; }
  bool on_object_begin(Error&) { return Add(Type::kObject); }
  bool on_object_end(size_t, Error&) { return Add(Type::kEnd); }
  bool on_array_begin(Error&) { return Add(Type::kArray); }
  bool on_array_end(size_t, Error&) { return Add(Type::kEnd); }
  bool on_key_part(Piece piece, size_t, Error&) { return Keep(piece); }
  bool on_key(Piece piece, size_t, Error&) { return Keep(piece) && Add(Type::kKey); }
  bool on_string_part(Piece piece, size_t, Error&) { return Keep(piece); }
  bool on_string(Piece piece, size_t, Error&) { return Keep(piece) && Add(Type::kString); }
  bool on_number_part(Piece piece, Error&) { return Keep(piece); }
  bool on_int64(int64_t, Piece piece, Error&) { return Keep(piece) && Add(Type::kNumber); }
  bool on_uint64(uint64_t, Piece piece, Error&) { return Keep(piece) && Add(Type::kNumber); }
  bool on_double(double, Piece piece, Error&) { return Keep(piece) && Add(Type::kNumber); }
  bool on_bool(bool value, Error&) { return Add(value ? Type::kTrue : Type::kFalse); }
  bool on_null(Error&) { return Add(Type::kNull); }

  void Reset(size_t json_bytes) {
    tokens.clear();
    if (text.size() < json_bytes) text.resize(json_bytes);  // Unescaping never makes it longer.
    start = end = 0;
  }
  bool Keep(Piece piece) {
    INVARIANT(piece.size() <= text.size() - end);
    end += piece.copy(&text[end], piece.size());
    return true;
  }
  bool Add(Type type) {
    tokens.push_back({type, std::string_view(text).substr(start, end - start)});
    start = end;
    return true;
  }

  std::vector<JsonToken> tokens;
  std::string text;
  size_t start = 0;
  size_t end = 0;
};
// NOLINTEND(readability-identifier-naming, readability-named-parameter)

struct JsonReader::Parser : boost::json::basic_parser<JsonTokenizer> {
  Parser() : basic_parser(Options()) {}

  static boost::json::parse_options Options() {
    boost::json::parse_options options;
    options.max_depth = kMaxDepth;
    return options;
  }
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) {}

JsonReader::~JsonReader() = default;

Problem JsonReader::Read(std::string_view json, Command& command) {
  if (Problem problem = Tokenize(json)) return problem;
  return ReadCommand(parser_->handler().tokens, command);
}

bool JsonReader::ReadInto(std::string_view json, Batch& batch) {
  if (const Problem problem = Tokenize(json)) {
    batch.AddInvalid(*problem);
    return false;
  }
  std::span<const JsonToken> tokens = parser_->handler().tokens;
  const bool array = tokens.front().type == JsonToken::Type::kArray;
  if (array) tokens = tokens.subspan(1, tokens.size() - 2);
  size_t count = 0;
  const JsonToken* const end = tokens.data() + tokens.size();
  for (const JsonToken* next = tokens.data(); next != end; next = EndOfValue(next)) ++count;
  if (count > kMaxJsonCommands) {
    batch.AddInvalid(fmt::format("an array may hold at most {} commands", kMaxJsonCommands));
    return false;
  }
  Command command;
  while (!tokens.empty()) {
    const Problem problem = ReadCommand(tokens, command);
    problem ? batch.AddInvalid(*problem) : batch.Add(command);
    tokens = {EndOfValue(tokens.data()), end};
  }
  return array;
}

Problem JsonReader::Tokenize(std::string_view json) {
  if (json.size() > kMaxJsonBytes) {
    return fmt::format("a command, or an array of them, may be at most {} bytes of JSON",
                       kMaxJsonBytes);
  }
  parser_->reset();
  parser_->handler().Reset(json.size());
  boost::system::error_code error;
  const size_t used = parser_->write_some(false, json.data(), json.size(), error);
  if (!error && used < json.size()) error = boost::json::error::extra_data;
  if (error) {
    return fmt::format("expected one JSON object, in UTF-8: {} at byte {}", error.message(),
                       used + 1);
  }
  return std::nullopt;
}

}  // namespace hotledger
