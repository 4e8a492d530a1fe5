#pragma once

#include <optional>

#include "collectives/team.hpp"
#include "collectives/ucc/backend.hpp"
#include "collectives/ucc/library.hpp"

namespace minimpi::ucc {

class Session;

// The UCC team behind one series of calls that all ranks begin in the same order.
struct Series : Attachment, Hook<Series> {
  explicit Series(Session& owner);
  ~Series() override { close(); }
  void close();

  Session& session;
  Members members;            // UCC borrows them
  ucc_team_h team = nullptr;  // stays null if the ranks have agreed to do without
  std::uint64_t begun = 0;
  std::uint64_t posted = 0;
};

// This rank's UCC context, bootstrapped over our own communicator.
class Session final : public Backend, private Watcher {
 public:
  Session(Workspace& workspace, const Communicator& world);

  Procedure procedure_for(const Context& ctx, const Call& call) const override;
  void close() override;

  const Library& ucc() const { return *ucc_; }
  // An id that no other team of the job has had, or 0 once this rank has used up its share.
  std::uint16_t fresh_team_id();
  // Sends nothing, since the context knows every address and the id is given. Null on failure.
  ucc_team_h create_team(const Communicator& comm, std::uint16_t id);

  // UCC offers nothing to sleep on, so the rank polls for as long as one of these lives.
  class Polling {
   public:
    explicit Polling(Session& session) : session_(session) { ++session_.pollers_; }
    Polling(const Polling&) = delete;
    Polling& operator=(const Polling&) = delete;
    ~Polling() { --session_.pollers_; }

   private:
    Session& session_;
  };

 private:
  friend Series;

  template <class Step>
  void all_succeed(Step step);
  void start_library();
  void start_context();
  bool poll() override;

  Team bootstrap_;
  std::optional<Library> ucc_;
  ucc_lib_h library_ = nullptr;
  ucc_context_h context_ = nullptr;
  List<Series> series_;
  int team_ids_used_ = 0;
  int pollers_ = 0;
  unsigned polls_ = 0;
};

}  // namespace minimpi::ucc
