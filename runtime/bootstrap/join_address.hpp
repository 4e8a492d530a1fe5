#pragma once

// The "host:port" texts of an embedded group's options: its rendezvous, its contacts, and where a
// member listens.

#include "runtime/bootstrap/embedded.hpp"
#include "runtime/net/dial.hpp"

namespace minimpi {

struct JoinAddress {
  std::string host;
  int port = 0;
  std::string text;
};

// `option` names it in the error.
JoinAddress parse_join_address(std::string_view text, std::string_view option, int lowest_port = 1);
std::string join_address_text(std::string_view host, int port);

// Its numeric addresses. Throws if one is beyond loopback, and the secret is not fit for that.
std::vector<std::string> resolve_for(const JoinAddress& address, const JoinRequest& request);
std::string where_to_listen(const JoinAddress& address, const JoinRequest& request);
// Throws if a call to the address has failed because of the secret.
void fail_if_secret_is_refused(DialResult::Outcome outcome, const JoinAddress& address);

}  // namespace minimpi
