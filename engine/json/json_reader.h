// Commands from JSON, and from anything else that can be put as JSON's tokens.

#ifndef ENGINE_JSON_JSON_READER_H_
#define ENGINE_JSON_JSON_READER_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "engine/format/validate.h"
#include "hotledger/batch.h"

namespace hotledger {

inline constexpr size_t kMaxJsonBytes = size_t{1} << 20;
inline constexpr size_t kMaxJsonCommands = 32'768;

// Unlike a parsed document, tokens keep repeated fields, and numbers as they were written.
struct JsonToken {
  enum class Type : uint8_t { kObject, kArray, kEnd, kKey, kString, kNumber, kTrue, kFalse, kNull };

  Type type;
  std::string_view text{};
};

// Just past the whole value that starts at `first`.
const JsonToken* EndOfValue(const JsonToken* first);

// Reads the valid command in `tokens`, which start with one whole value. It views their text.
Problem ReadCommand(std::span<const JsonToken> tokens, Command& command);

// Reads `text` as the time of `field`, and returns whether it is one.
bool ReadTime(const FieldSchema& field, std::string_view text, Time& time);

// Parses commands from JSON text. Not thread-safe.
class JsonReader {
 public:
  JsonReader();
  ~JsonReader();

  // The command views this reader, until its next call.
  Problem Read(std::string_view json, Command& command);

  // Adds one command, or an array of them, to `batch`, where a bad one keeps its place. Returns
  // whether it was an array. If the whole is not JSON or too long, it counts as one bad command.
  bool ReadInto(std::string_view json, Batch& batch);

 private:
  Problem Tokenize(std::string_view json);

  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace hotledger

#endif  // ENGINE_JSON_JSON_READER_H_
