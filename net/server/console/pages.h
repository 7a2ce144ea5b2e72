// The files that are built into the daemon.

#ifndef NET_SERVER_CONSOLE_PAGES_H_
#define NET_SERVER_CONSOLE_PAGES_H_

#include <optional>
#include <string_view>

namespace hotledger {

struct Page {
  std::string_view type;
  std::string_view text;
};

std::optional<Page> FindPage(std::string_view path);

}  // namespace hotledger

#endif  // NET_SERVER_CONSOLE_PAGES_H_
