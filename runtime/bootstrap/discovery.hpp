#pragma once

// How a process that is in no group finds one, or founds it, with no store and no special member.
//
// It calls all the addresses that it knows. If a member of a group answers, it waits there to be
// admitted. Otherwise it waits at the caller with the highest epoch, ties going by incarnation.
// That one founds the group once every address is either vacant or that of a process waiting for
// it.
//
// Why two processes that know each other's addresses never both found a group. Each listens before
// it calls, so at least one finds the other. That one needs the other to wait for it, and a process
// waits only for a higher one, which keeps it from founding. An address that is silent may be that
// of a group beyond a partition, so it prevents founding too.

#include "runtime/bootstrap/admission.hpp"

namespace minimpi {

struct GroupSearch {
  JoinRequest credentials;            // with the limit for the search
  std::vector<std::string> contacts;  // "host:port"; a name stands for all its addresses
  // The addresses of this process's last group, and of others that seek one. Those found vacant
  // are removed, since their hosts may fall silent later.
  std::set<std::string>& acquaintances;
  Rank min_size = 1;
  bool allow_minority = false;  // lets it found a group although some addresses are silent
  std::string trouble = {};     // what went wrong with the last admission, if anything
};

// Returns an invitation, or nothing if this process is to found the group. Only a former member or
// one of the contacts may do that.
std::optional<Invited> find_group(AdmissionListener& own, const GroupSearch& search);

}  // namespace minimpi
