// The service's answers to control requests. docs/control.md lists them.

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "absl/strings/escaping.h"
#include "net/server/policy/change_records.h"
#include "net/server/policy/policy_requests.h"
#include "net/server/policy/token_list.h"
#include "net/server/service.h"

namespace hotledger {
namespace {

// What a token's scope must allow for a control request.
enum class Needs : uint8_t {
  kNothing,
  kControl,               // The answer is cut down to what the token may see.
  kControlOfWholeLedger,  // Refused to a token that is narrowed by a prefix.
  kBackup,
};

struct ControlOp {
  std::string_view name;
  Role role;
  Needs needs;
  bool changes = false;  // Only the leader takes such a request.
};

constexpr std::array kControlOps = std::to_array<ControlOp>({
    {"status", Role::kRead, Needs::kControl},
    {"flow", Role::kRead, Needs::kControl},
    {"set_flow", Role::kAdmin, Needs::kControlOfWholeLedger, true},
    {"token", Role::kRead, Needs::kNothing},
    {"tokens", Role::kAdmin, Needs::kControl},
    {"add_token", Role::kAdmin, Needs::kControl, true},
    {"rotate_token", Role::kAdmin, Needs::kControl, true},
    {"revoke_token", Role::kAdmin, Needs::kControl, true},
    {"changes", Role::kAdmin, Needs::kControlOfWholeLedger},
    {"policy", Role::kAdmin, Needs::kBackup},
    {"handover", Role::kAdmin, Needs::kControlOfWholeLedger, true},
});

Reply UnknownControlOp() {
  Reply reply{.status = Status::kInvalid,
              .message = "a control request must be a JSON object whose \"op\" is one of:"};
  for (const ControlOp& op : kControlOps) reply.message.append(" ").append(op.name);
  return reply;
}

// Why `sender` may not send `op`, if it may not.
Problem WhyForbidden(const ControlOp& op, const Credential& sender) {
  if (sender.role() < op.role) return BeyondRole(sender.role());
  if (op.needs == Needs::kNothing) return std::nullopt;
  const Scope& scope = sender.scope();
  if (op.needs != Needs::kControl && scope.has_prefixes())
    return std::string(DenialMessage(Denial::kWholeLedger));
  if (op.needs == Needs::kBackup ? scope.May(kOp<Blocks>) : scope.May(Right::kControl))
    return std::nullopt;
  return fmt::format("this needs {} among the token's --ops",
                     op.needs == Needs::kBackup ? "backup" : "control");
}

boost::json::array AllowedControlOps(const Credential& sender) {
  boost::json::array names;
  for (const ControlOp& op : kControlOps) {
    if (!WhyForbidden(op, sender)) names.emplace_back(op.name);
  }
  return names;
}

Status ControlStatusOf(const absl::Status& failure) {
  return absl::IsInvalidArgument(failure)     ? Status::kInvalid
         : absl::IsNotFound(failure)          ? Status::kNotFound
         : absl::IsPermissionDenied(failure)  ? Status::kUnauthorized
         : absl::IsAborted(failure)           ? Status::kVersionConflict
         : absl::IsResourceExhausted(failure) ? Status::kOverloaded
                                              : Status::kOutcomeUnknown;
}

}  // namespace

Reply Service::AnswerControl(std::string_view text, const Credential& sender) {
  boost::json::error_code malformed;
  const boost::json::value request = boost::json::parse(text, malformed);
  const auto* op = std::find_if(kControlOps.begin(), kControlOps.end(), [&](const ControlOp& one) {
    return request.is_object() && TextField(request.get_object(), "op") == one.name;
  });
  if (op == kControlOps.end()) return UnknownControlOp();
  // The request may have waited behind the one that revoked its token.
  if (sender.HasEnded())
    return {.status = Status::kUnauthorized, .message = std::string(sender.why_ended())};
  if (Problem why = WhyForbidden(*op, sender))
    return {.status = Status::kUnauthorized, .message = *std::move(why)};
  if (Reply health = Health(); op->changes && !health.ok()) return health;

  DateUses();
  absl::StatusOr<boost::json::object> result = Do(op->name, request.get_object(), sender);
  if (!result.ok()) {
    return {.status = ControlStatusOf(result.status()),
            .message = std::string(result.status().message())};
  }
  (*result)["status"] = "ok";
  return {.document = boost::json::serialize(*result)};
}

absl::StatusOr<boost::json::object> Service::Do(std::string_view op,
                                                const boost::json::object& request,
                                                const Credential& sender) {
  const TokenContext context{sender.record(), keeper_.startup_hash(), ClockReading::Now().wall};
  RETURN_IF_ERROR(op == "set_flow" || op.ends_with("_token") ? ChangePolicy(op, request, context)
                                                             : CheckFields(request, {}));
  const PrefixSet& seen = sender.scope().accounts();
  if (op == "handover") {
    RETURN_IF_ERROR(host_.hand_over());
    return boost::json::object{};
  }
  if (op == "status") {
    boost::json::object status =
        StatusJson(Read(), meters_.totals(), meters_.recent(Clock::now(), seen));
    return seen.has_all() ? std::move(status) : WithoutLedgerFigures(status);
  }
  if (op == "token") {
    return boost::json::object{{"token", Show(context.sender, context.now)},
                               {"control_ops", AllowedControlOps(sender)}};
  }

  const Policy policy = keeper_.policy();
  if (op.ends_with("flow")) return FlowJson(policy.flow, seen);
  if (op == "changes") return boost::json::object{{"changes", ChangesJson(policy.changes)}};
  if (op == "policy")
    return boost::json::object{{"policy", absl::Base64Escape(PackForBackup(policy))}};
  boost::json::array tokens;
  for (TokenRecord& token : AcceptedTokens(policy, context.startup_hash)) {
    if (MayManage(context.sender, token)) tokens.push_back(Show(std::move(token), context.now));
  }
  return boost::json::object{{"tokens", std::move(tokens)}};
}

absl::Status Service::ChangePolicy(std::string_view op, const boost::json::object& request,
                                   const TokenContext& context) {
  const ChangeRecord record = DescribeChange(request, context.sender.name, context.now);
  if (op == "revoke_token") return keeper_.Revoke(request, context, record);
  return keeper_.Change(
      [&](Policy& policy) {
        return op == "set_flow"    ? SetFlow(request, policy)
               : op == "add_token" ? AddToken(request, context, policy)
                                   : RotateToken(request, context, policy);
      },
      record);
}

boost::json::object Service::Show(TokenRecord token, Time now) {
  const TokenUse use = access_.UseOf(token);
  token.last_used = use.last_used;
  boost::json::object shown = TokenJson(token, now);
  shown["refusals"] = {{"unauthorized", use.unauthorized}, {"rate_limited", use.rate_limited}};
  return shown;
}

}  // namespace hotledger
