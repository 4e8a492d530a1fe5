#include "runtime/os/socket_owner.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstring>

#include "runtime/os/socket.hpp"

namespace minimpi::os {
namespace {

constexpr auto kNoUser = static_cast<uid_t>(-1);

ucred unix_peer(int socket) {
  ucred peer{0, kNoUser, static_cast<gid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

union AnyAddress {
  sockaddr_in6 ipv6;
  sockaddr_in ipv4;
  sockaddr generic;
};

void copy_address(const AnyAddress& from, __be16& port, void* address) {
  if (from.generic.sa_family == AF_INET) {
    port = from.ipv4.sin_port;
    std::memcpy(address, &from.ipv4.sin_addr, sizeof from.ipv4.sin_addr);
  } else {
    port = from.ipv6.sin6_port;
    std::memcpy(address, &from.ipv6.sin6_addr, sizeof from.ipv6.sin6_addr);
  }
}

// Asks the kernel, as `ss` does, for the owner of the socket that runs from `remote` to `local`.
// See sock_diag(7).
uid_t tcp_peer_user(const AnyAddress& local, const AnyAddress& remote) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0};
  request.body.sdiag_family = local.generic.sa_family;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  copy_address(remote, id.idiag_sport, id.idiag_src);
  copy_address(local, id.idiag_dport, id.idiag_dst);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } reply{};
  const Descriptor kernel = open_socket(AF_NETLINK, SOCK_DGRAM, NETLINK_SOCK_DIAG);
  ::send(kernel.get(), &request, sizeof request, 0);
  ::recv(kernel.get(), &reply, sizeof reply, 0);
  // A socket that its process has closed has no inode, and may be shown as root's. Where there is
  // no such connection the kernel shows a listener on that port instead, which has no peer.
  const bool found = reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                     reply.body.idiag_inode != 0 && reply.body.id.idiag_dport == id.idiag_dport;
  return found ? reply.body.idiag_uid : kNoUser;
}

}  // namespace

pid_t peer_process(int socket) { return unix_peer(socket).pid; }

bool is_same_user(int socket) {
  AnyAddress local{};
  AnyAddress remote{};
  socklen_t size = sizeof local;
  if (::getsockname(socket, &local.generic, &size) != 0) return false;
  if (local.generic.sa_family == AF_UNIX) return unix_peer(socket).uid == ::geteuid();
  return ::getpeername(socket, &remote.generic, &size) == 0 &&
         tcp_peer_user(local, remote) == ::geteuid();
}

}  // namespace minimpi::os
