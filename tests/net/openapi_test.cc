// Holds docs/openapi.json to the code. HOTLEDGER_REWRITE_GOLDEN=1 writes its schemas again.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "engine/format/validate.h"
#include "net/server/http/http_session.h"
#include "tests/support/program.h"
#include "tests/support/raw_socket.h"

namespace hotledger {
namespace {

namespace json = boost::json;

json::object Ref(std::string_view name) {
  return {{"$ref", fmt::format("#/components/schemas/{}", name)}};
}
json::object Typed(std::string_view type) { return {{"type", type}}; }
json::object Formatted(std::string_view type, std::string_view format) {
  return {{"type", type}, {"format", format}};
}
json::object ArrayOf(const json::object& item) { return {{"type", "array"}, {"items", item}}; }
json::object Among(const json::array& words) { return {{"type", "string"}, {"enum", words}}; }
json::object OrNone(const json::object& number) {
  return {{"oneOf", json::array{number, Among({"none"})}}};
}

template <class T>
json::object InputSchema(std::string_view op);

json::object InputSchema(const FieldSchema& field) {
  json::object number = Formatted("integer", "int64");
  number["minimum"] = field.min;
  number["maximum"] = field.max;
  switch (field.kind) {
    case Kind::kNumber:
      return number;
    case Kind::kLimit:
      return OrNone(number);
    case Kind::kAmounts:
    case Kind::kLegs:
      return {{"type", "array"},
              {"items", field.kind == Kind::kLegs ? Ref("Leg") : number},
              {"minItems", 1},
              {"maxItems", kMaxLegs}};
    case Kind::kFlag:
      return Typed("boolean");
    case Kind::kTime:
      return Formatted("string", "date-time");
    case Kind::kFrozen:
      return Among(json::array(kFrozenNames.begin(), kFrozenNames.end()));
    default:
      return {{"type", "string"}, {"minLength", field.min}, {"maxLength", field.max}};
  }
}

template <class T>
json::object InputSchema(std::string_view op) {
  json::object properties;
  json::array required;
  if (!op.empty()) {
    properties["op"] = Among({op});
    required.push_back("op");
  }
  const T blank{};
  ForEachField(blank, [&]<class Field>(Field, const auto& value) {
    const FieldSchema& field = kSchemaOf<Field>;
    (properties[field.name] = InputSchema(field)).as_object()["description"] = field.help;
    if (!Allows(field, value) || field.kind == Kind::kLegs) required.emplace_back(field.name);
  });
  return {{"type", "object"},
          {"additionalProperties", false},
          {"required", required},
          {"properties", properties}};
}

template <class T>
json::object OutputSchema();

template <class T>
json::object OutputFields() {
  json::object properties;
  const T blank{};
  ForEachField(blank, [&]<class Field, class Value>(Field, const Value& /*value*/) {
    const std::string_view name = Field::name;
    if constexpr (std::is_same_v<Value, std::optional<Settings>>) {
      for (const auto& setting : OutputFields<Settings>())
        properties[setting.key()] = InputSchema(SchemaOf(setting.key()));
    } else if (name == "next_account") {
      properties["next"] = {{"oneOf", json::array{properties["next"], Typed("string")}}};
    } else if (name != "listed" && name != "piece" && name != "page" && name != "document") {
      properties[name] = OutputSchema<Value>();
    }
  });
  return properties;
}

template <class T>
json::object OutputSchema() {
  if constexpr (std::is_same_v<T, Status>) {
    json::array names;
    for (size_t code = 0; code < kStatusCount; ++code)
      names.emplace_back(StatusName(static_cast<Status>(code)));
    return Among(names);
  } else if constexpr (std::is_same_v<T, RecordedCommand>) {
    return Ref("Command");
  } else if constexpr (Boxed<T>) {
    return Ref("Reply");
  } else if constexpr (Optional<T>) {
    return OutputSchema<typename T::value_type>();
  } else if constexpr (Listing<T>) {
    return ArrayOf(OutputSchema<typename T::value_type>());
  } else if constexpr (Described<T>) {
    return {{"type", "object"}, {"properties", OutputFields<T>()}};
  } else {
    return std::is_same_v<T, int64_t> ? Formatted("integer", "int64")
           : std::is_same_v<T, Time>  ? Formatted("string", "date-time")
                                      : Typed(std::is_same_v<T, bool> ? "boolean" : "string");
  }
}

json::object AllSchemas() {
  json::object schemas = {
      {"Command", nullptr}, {"Reply", OutputSchema<Reply>()}, {"Leg", InputSchema<Leg>("")}};
  json::array commands;
  for (size_t code = 0; code < kOpCount; ++code) {
    if (!HasTextForm(static_cast<Op>(code))) continue;
    const OpSchema& op = kOps.at(code);
    schemas[op.name] = WithCommandType(static_cast<Op>(code), [&]<class T>(const T& /*blank*/) {
      return InputSchema<T>(op.name);
    });
    schemas[op.name].as_object()["description"] = op.summary;
    commands.push_back(Ref(op.name));
  }
  schemas["Command"] = {{"oneOf", commands},
                        {"discriminator", json::object{{"propertyName", "op"}}}};
  return schemas;
}

// What is short stays on one line.
std::string Indented(const json::value& value, const std::string& margin = "\n") {
  std::string text = json::serialize(value);
  if (!value.is_object() || text.size() + margin.size() < 150) return text;
  text = "{";
  for (const auto& field : value.get_object()) {
    text += fmt::format("{}{}  {}: {}", text.size() > 1 ? "," : "", margin,
                        json::serialize(field.key()), Indented(field.value(), margin + "  "));
  }
  return text + margin + '}';
}

const std::string kOpenApiFile = HOTLEDGER_SOURCE_DIR "/docs/openapi.json";

TEST(OpenApi, ItsSchemasAreThoseOfTheCode) {
  json::value api = json::parse(ReadFile(kOpenApiFile));
  api.at("components").as_object()["schemas"] = AllSchemas();
  if (Setting("HOTLEDGER_REWRITE_GOLDEN", 0) != 0) WriteFile(kOpenApiFile, Indented(api) + '\n');
  EXPECT_EQ(ReadFile(kOpenApiFile), Indented(api) + '\n');
}

TEST(OpenApi, ItsPathsAndCodesAreThoseOfTheDaemon) {
  const json::value api = json::parse(ReadFile(kOpenApiFile));
  const json::value& codes = api.at("paths").at("/v1/commands").at("post").at("responses");
  for (size_t code = 0; code < kStatusCount; ++code) {
    const auto status = static_cast<Status>(code);
    EXPECT_HAS(codes.at(std::to_string(HttpCodeOf(status))).at("description").as_string().c_str(),
               fmt::format("`{}`", StatusName(status)));
  }
  const TestDaemon daemon(kAllProtocols);
  for (const auto& path : api.at("paths").as_object()) {
    const std::string_view name = path.key();
    const json::value* post = path.value().as_object().if_contains("post");
    const std::string request =
        post == nullptr ? fmt::format("GET {} HTTP/1.1\r\n\r\n", name)
                        : HttpPost(json::serialize(post->at_pointer(
                                       "/requestBody/content/application~1json/example")),
                                   kToken, name);
    EXPECT_HAS(Exchange(daemon.http(), request), "HTTP/1.1 200 OK");
  }
  EXPECT_TRUE(Exchange(daemon.http(), "GET /openapi.json HTTP/1.1\r\n\r\n")
                  .ends_with(ReadFile(kOpenApiFile)));
}

}  // namespace
}  // namespace hotledger
