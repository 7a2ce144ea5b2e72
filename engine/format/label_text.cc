#include "engine/format/label_text.h"

#include <fmt/core.h>

#include <sstream>

#include "engine/format/hash.h"
#include "engine/store.h"

namespace hotledger {
namespace {

std::string TextInFormat(const LabelText& label, int format) {
  std::string text = fmt::format("hotledger {} format {}\n", label.kind, format);
  for (const auto& [name, number] : label.numbers) text += fmt::format("{} {}\n", name, *number);
  if (label.test_clock != nullptr && label.test_clock->has_value()) {
    text += fmt::format("test-clock {}\n", (*label.test_clock)->time_since_epoch().count());
  }
  return text + fmt::format("checksum {}\n", Hash(text));
}

}  // namespace

absl::Status LabelText::Parse(const std::string& text, std::string_view name) const {
  std::istringstream words(text);
  words.imbue(std::locale::classic());
  std::string word;
  int version = 0;
  words >> word >> word >> word >> version;
  if (version > kFormatVersion) {
    return absl::FailedPreconditionError(
        fmt::format("{} says format {}, which is newer than this hotledger's {}; upgrade hotledger",
                    name, version, kFormatVersion));
  }
  for (const auto& line : numbers) words >> word >> *line.second;
  if (int64_t micros = 0;
      test_clock != nullptr && words >> word >> micros && word == "test-clock") {
    *test_clock = Time(Time::duration(micros));
  }
  if (!IsKnownFormat(version) || text != TextInFormat(*this, version)) {
    return absl::DataLossError(fmt::format("{} is damaged", name));
  }
  if (format != nullptr) *format = version;
  return absl::OkStatus();
}

std::string LabelText::Text() const {
  return TextInFormat(*this, format != nullptr ? *format : kFormatVersion);
}

}  // namespace hotledger
