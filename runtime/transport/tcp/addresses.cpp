#include "runtime/transport/tcp/addresses.hpp"

#include <algorithm>
#include <functional>

#include "runtime/error.hpp"
#include "runtime/os/text.hpp"

namespace minimpi::tcp {
namespace {

std::pair<int, int> port_range(const std::string& text) {
  if (text.empty()) return {0, 0};
  const auto [from, to] = cut(text, '-');
  const int first = parse_integer(from).value_or(0);
  const int last = to.empty() ? first : parse_integer(to).value_or(0);
  if (first < 1 || last < first || last > 65535) {
    fail(Fault::invalid_setting, "bad value '{}' for tcp.port_range; expected one like 7000-7099",
         text);
  }
  return {first, last};
}

bool is_ipv6(const std::string& address) { return address.find(':') != std::string::npos; }

// `item` is an interface's name, an address or a subnet.
bool matches(const os::InterfaceAddress& own, std::string_view item) {
  if (item.find('/') == item.npos) return own.interface == item || own.address == item;
  const std::optional<bool> inside = os::is_in_subnet(own.address, item);
  if (!inside)
    fail(Fault::invalid_setting, "'{}' in tcp.interface is no subnet like 10.1.0.0/16", item);
  return *inside;
}

}  // namespace

std::vector<std::string> addresses_to_offer(const std::vector<os::InterfaceAddress>& interfaces,
                                            std::string_view wanted, const std::string& reachable) {
  constexpr std::size_t kMostAddresses = 8;  // each costs a caller a socket
  const std::vector<std::string_view> items = split(wanted, "^, ");
  std::vector<std::string> offered;
  if (items.empty() || wanted.starts_with('^')) {
    for (const os::InterfaceAddress& own : interfaces) {
      if (own.loopback || std::ranges::any_of(items, std::bind_front(matches, own))) continue;
      if (own.address == reachable) return {reachable};
      if (offered.size() < kMostAddresses) offered.push_back(own.address);
    }
  } else {
    // The first that this host has, but loopback only if there is no other.
    for (const std::string_view item : items) {
      for (const os::InterfaceAddress& own : interfaces) {
        if (!matches(own, item)) continue;
        if (!own.loopback) return {own.address};
        if (offered.empty()) offered = {own.address};
      }
    }
  }
  if (!offered.empty() || items.empty()) return offered;
  std::string names;
  for (const os::InterfaceAddress& own : interfaces) {
    names += fmt::format(" {} ({})", own.interface, own.address);
  }
  fail(Fault::invalid_setting, "tcp.interface is '{}', but this host has only:{}", wanted, names);
}

ListeningPoint listen(EventLoop& loop, const Settings& settings, Loopback loopback,
                      const std::string& reachable) {
  ListeningPoint point;
  std::vector<std::string> addresses;
  const std::string& advertised = settings.text("tcp.advertise");
  if (!advertised.empty() && os::parse_numeric(advertised).empty()) {
    fail(Fault::invalid_setting, "tcp.advertise is '{}', which is no numeric address", advertised);
  }
  if (loopback != Loopback::reaches_all) {
    point.interfaces = os::interface_addresses();
    addresses = addresses_to_offer(point.interfaces, settings.text("tcp.interface"), reachable);
  }
  if (addresses.empty() && loopback == Loopback::reaches_none) {
    fail(Fault::system, "the job spans several hosts, but this one has no address except loopback");
  }
  if (addresses.empty()) addresses = {"127.0.0.1"};
  const std::string everywhere = std::ranges::any_of(addresses, is_ipv6) ? "::" : "0.0.0.0";
  const auto [first_port, last_port] = port_range(settings.text("tcp.port_range"));
  const Endpoint where{addresses.size() == 1 ? addresses[0] : everywhere, first_port};

  point.listener = std::make_unique<AuthenticatedListener>(loop, where, last_port);
  point.address = std::to_string(point.listener->port());
  if (!advertised.empty() && loopback != Loopback::reaches_all) addresses = {advertised};
  for (const std::string& address : addresses) point.address += "," + address;
  return point;
}

std::vector<Endpoint> endpoints_of(std::string_view address) {
  const auto [port, addresses] = cut(address, ',');
  std::vector<Endpoint> endpoints;
  for (const std::string_view each : split(addresses, ",")) {
    endpoints.push_back({std::string(each), parse_integer(port).value_or(0)});
  }
  return endpoints;
}

}  // namespace minimpi::tcp
