// The record of who changed tokens, rate limits, the retention and the clock.

#ifndef NET_SERVER_POLICY_CHANGE_RECORDS_H_
#define NET_SERVER_POLICY_CHANGE_RECORDS_H_

#include <boost/json/fwd.hpp>

#include "net/server/policy/policy.h"

namespace hotledger {

// The records are part of the policy, which is stored whole and which standbys poll.
inline constexpr size_t kMaxChangeRecords = 500;

// Describes `request`, which is a control request or a command in JSON. It leaves out a token's
// hash.
ChangeRecord DescribeChange(const boost::json::object& request, std::string by, Time time,
                            Seq seq = 0);

// Appends `change`, unless `records` has it. If they are full, the token and op with the most
// records lose their oldest, so that a flood of changes can't push out what others did.
void KeepChange(const ChangeRecord& change, std::vector<ChangeRecord>& records);

boost::json::array ChangesJson(const std::vector<ChangeRecord>& records);

}  // namespace hotledger

#endif  // NET_SERVER_POLICY_CHANGE_RECORDS_H_
