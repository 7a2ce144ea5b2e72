// Checks docs/openapi.json against the code. Its schemas and the path of each op are generated:
// run with HOTLEDGER_REWRITE_GOLDEN=1 to write them again.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <filesystem>

#include "engine/format/feed_schema.h"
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

// Some generators send an empty list for an optional one that was never set, unless it is nullable.
// The daemon refuses `"amounts":[]`, but takes null to mean that the field was left out.
void MakeOptionalListsNullable(json::object& properties, const json::array& required) {
  for (auto& property : properties) {
    json::object& schema = property.value().as_object();
    if (schema.contains("items") &&
        std::count(required.begin(), required.end(), json::value(property.key())) == 0)
      schema["nullable"] = true;
  }
}

json::object TagsSchema() {
  json::object value = Typed("string");
  value["maxLength"] = kMaxTagValueBytes;
  return {{"type", "object"}, {"additionalProperties", value}, {"maxProperties", kMaxTags}};
}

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
    case Kind::kWindow:
      return Among(json::array(kWindowNames.begin(), kWindowNames.end()));
    case Kind::kTags:
      return TagsSchema();
    case Kind::kSteps:
      return {{"type", "array"}, {"items", Ref("Step")}, {"minItems", 1}, {"maxItems", kMaxSteps}};
    default:
      return {{"type", "string"}, {"minLength", field.min}, {"maxLength", field.max}};
  }
}

template <class T>
json::object InputSchema(std::string_view op, bool in_group = false) {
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
    if (IsRequired(field, value) && !(in_group && IsOptionalInGroup<T>(field)))
      required.emplace_back(field.name);
  });
  MakeOptionalListsNullable(properties, required);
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
    } else if (name != "listed" && name != "piece" && name != "page" && name != "document" &&
               name != "has_scales") {
      properties[name] = OutputSchema<Value>();
    }
  });
  MakeOptionalListsNullable(properties, {});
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
  } else if constexpr (std::is_same_v<T, std::vector<Reply>>) {
    return ArrayOf(Ref("Reply"));
  } else if constexpr (std::is_same_v<T, std::vector<OwnedTag>>) {
    return TagsSchema();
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

// The command may be an `expire`, which is not among those that can be sent.
json::object FeedEntrySchema() {
  json::object grant = OutputSchema<FeedGrant>();
  grant["properties"].as_object()["account"] = Typed("string");
  json::object command = {{"type", "object"}, {"additionalProperties", true}};
  command["properties"].emplace_object()["op"] = Typed("string");
  const json::array required = {"seq", "command", "reply", "history"};
  json::object properties = {{"seq", OutputSchema<Seq>()},     {"command", command},
                             {"reply", Ref("Reply")},          {"legs", ArrayOf(Ref("Leg"))},
                             {"tags", TagsSchema()},           {"by", Typed("string")},
                             {"grants", ArrayOf(grant)},       {"group", OutputSchema<Seq>()},
                             {"follows", OutputSchema<Seq>()}, {"history", Typed("string")}};
  MakeOptionalListsNullable(properties, required);
  return {{"type", "object"}, {"required", required}, {"properties", properties}};
}

std::vector<Op> OpsOfJson() {
  std::vector<Op> ops;
  for (size_t code = 0; code < kOpCount; ++code) {
    if (HasTextForm(static_cast<Op>(code))) ops.push_back(static_cast<Op>(code));
  }
  return ops;
}

std::string_view SummaryOf(Op op) { return kOps.at(static_cast<size_t>(op)).summary; }

// One of several schemas, told apart by their `op`.
class OpUnion {
 public:
  void Add(std::string_view op, std::string_view schema) {
    members_.push_back(Ref(schema));
    mapping_[op] = Ref(schema).at("$ref");
  }
  json::object Schema() const {
    return {{"oneOf", members_},
            {"discriminator", json::object{{"propertyName", "op"}, {"mapping", mapping_}}}};
  }

 private:
  json::array members_;
  json::object mapping_;
};

json::object AllSchemas() {
  json::object schemas = {{"Command", nullptr},
                          {"Step", nullptr},
                          {"Reply", OutputSchema<Reply>()},
                          {"Leg", InputSchema<Leg>("")}};
  schemas["Reply"].as_object()["required"] = json::array{"status"};
  json::object& reply = schemas["Reply"].at("properties").as_object();
  reply["last_seq"] = OutputSchema<Seq>();
  reply["entries"] = ArrayOf(Ref("FeedEntry"));
  reply["history"] = Typed("string");
  MakeOptionalListsNullable(reply, {});
  schemas["FeedEntry"] = FeedEntrySchema();
  OpUnion commands;
  OpUnion steps;
  for (const Op op : OpsOfJson()) {
    WithCommandType(op, [&]<class T>(const T& /*blank*/) {
      const auto add = [&](OpUnion& family, const std::string& name) {
        schemas[name] = InputSchema<T>(OpName(op), /*in_group=*/&family == &steps);
        schemas[name].as_object()["description"] = SummaryOf(op);
        family.Add(OpName(op), name);
      };
      add(commands, std::string(OpName(op)));
      // A step has a schema of its own. Most need no key, and a generator that makes a union a base
      // class can't put one schema into two.
      if (Groupable<T>) add(steps, fmt::format("{}_step", OpName(op)));
    });
  }
  schemas["Command"] = commands.Schema();
  schemas["Step"] = steps.Schema();
  return schemas;
}

constexpr std::string_view kOpPaths = "/v1/commands/";

// A path for each op, followed by those of `written` that are not generated.
json::object AllPaths(const json::object& written) {
  json::object paths;
  for (const Op op : OpsOfJson()) {
    json::object body = {{"required", true}};
    body["content"].emplace_object()["application/json"].emplace_object()["schema"] =
        Ref(OpName(op));
    json::object responses;
    responses["200"].emplace_object()["$ref"] = "#/components/responses/Done";
    responses["default"].emplace_object()["$ref"] = "#/components/responses/NotDone";
    paths[fmt::format("{}{}", kOpPaths, OpName(op))].emplace_object()["post"] = {
        {"operationId", OpName(op)},
        {"summary", SummaryOf(op)},
        {"requestBody", body},
        {"responses", responses}};
  }
  for (const auto& path : written) {
    if (!path.key().starts_with(kOpPaths)) paths[path.key()] = path.value();
  }
  return paths;
}

// What is short stays on one line.
std::string Indented(const json::value& value, const std::string& margin = "\n") {
  std::string text = json::serialize(value);
  if (value.is_array() && text.starts_with(R"([{"name")")) {  // A path's parameters.
    text = "[";
    for (const json::value& item : value.get_array())
      text += fmt::format("{}{}  {}", text.size() > 1 ? "," : "", margin, json::serialize(item));
    return text + margin + ']';
  }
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
  api.at("paths") = AllPaths(api.at("paths").as_object());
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
    if (name.starts_with(kOpPaths)) {
      EXPECT_HAS(Exchange(daemon.http(), HttpPost("[]", kToken, name)),
                 fmt::format("whose op is {};", name.substr(kOpPaths.size())));
      continue;
    }
    const json::value* post = path.value().as_object().if_contains("post");
    const std::string request =
        post == nullptr ? fmt::format("GET {}?after=0 HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n",
                                      name, kToken)
                        : HttpPost(json::serialize(post->at_pointer(
                                       "/requestBody/content/application~1json/example")),
                                   kToken, name);
    EXPECT_HAS(Exchange(daemon.http(), request), "HTTP/1.1 200 OK");
  }
  EXPECT_TRUE(Exchange(daemon.http(), "GET /openapi.json HTTP/1.1\r\n\r\n")
                  .ends_with(ReadFile(kOpenApiFile)));
}

// Calls `visit` with every object in `value`, at any depth.
void ForEachObject(const json::value& value,
                   const std::function<void(const json::object&)>& visit) {
  if (!value.is_object()) return;
  visit(value.get_object());
  for (const auto& field : value.get_object()) ForEachObject(field.value(), visit);
}

TEST(OpenApi, ItAvoidsWhatGeneratorsGetWrong) {
  const TestDaemon daemon(kAllProtocols);
  const std::string response = Exchange(daemon.http(), "GET /openapi.json HTTP/1.1\r\n\r\n");
  const json::value api = json::parse(response.substr(response.find("\r\n\r\n")));
  size_t bodies = 0;
  ForEachObject(api, [&](const json::object& object) {
    const json::value* body = object.if_contains("application/json");
    if (body == nullptr) return;
    const json::value* schema = &body->at("schema");
    if (const json::value* target = schema->as_object().if_contains("$ref"))
      schema = &api.at_pointer(target->as_string().subview(1));
    EXPECT_TRUE(schema->as_object().contains("type")) << "a union is the root of " << *body;
    ++bodies;
  });
  EXPECT_GT(bodies, OpsOfJson().size());
  for (const char* op : {"capture", "refund", "adjust", "capture_step"})
    EXPECT_EQ(api.at_pointer(fmt::format("/components/schemas/{}/properties/amounts/nullable", op)),
              true);
}

TEST(OpenApi, AGeneratedClientPassesTheTypeCheckerAndWorks) {
  const std::string clients = HOTLEDGER_SOURCE_DIR "/tests/clients/";
  const std::string programs = clients + "node_modules/.bin/";
  const ScratchFolder scratch;
  const std::string client = scratch / "client.mjs";
  std::filesystem::copy_file(clients + "generated_client.js", client);
  std::filesystem::create_directory_symlink(clients + "node_modules", scratch / "node_modules");
  const TestDaemon daemon(kAllProtocols);
  for (const Words& step : std::vector<Words>{
           {programs + "openapi-typescript", kOpenApiFile, "--output", scratch / "hotledger.d.ts"},
           {programs + "tsc", "--noEmit", "--strict", "--allowJs", "--checkJs", "--skipLibCheck",
            "--module", "nodenext", client},
           {"node", "--eval",
            fmt::format("import('{}').then(client => client.shop('http://{}', '{}'))", client,
                        daemon.http(), kToken)}}) {
    const Outcome outcome = RunProgram(step);
    ASSERT_EQ(outcome.status, 0) << outcome.output << outcome.errors;
  }
  EXPECT_EQ(BalanceOf(*daemon.Client(), "alice"), 60);
}

}  // namespace
}  // namespace hotledger
