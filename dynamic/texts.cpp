#include "dynamic/texts.hpp"

#include "collectives/execution.hpp"
#include "collectives/shapes/tree.hpp"

namespace minimpi::dynamic {
namespace {

struct TextCall {
  std::string& text;
  Rank root;
};

const TextCall& text_call_of(const Call& call) { return *static_cast<const TextCall*>(call.extra); }

Payload payload_of(const std::string& text) { return {text.data(), text.size()}; }

Task send_text(Context& ctx, const std::string& text, Rank to) {
  const std::uint64_t size = text.size();
  co_await ctx.send({&size, sizeof size}, to);
  if (size != 0) co_await ctx.send(payload_of(text), to);
}

Task append_text(Context& ctx, std::string& text, Rank from) {
  std::uint64_t size = 0;
  co_await ctx.recv({&size, sizeof size}, from);
  text.resize(text.size() + size);
  if (size != 0) co_await ctx.recv({text.data() + text.size() - size, size}, from);
}

Task send_down(Context& ctx, const Call& call) {
  const TextCall& own = text_call_of(call);
  const Tree tree = binomial_tree(ctx.rank(), ctx.size(), own.root);
  if (tree.parent) {
    own.text.clear();
    const Task received = append_text(ctx, own.text, *tree.parent);
    co_await received;
  }
  for (const Rank child : tree.children()) {
    const Task sent = send_text(ctx, own.text, child);
    co_await sent;
  }
}

Task send_up(Context& ctx, const Call& call) {
  const TextCall& own = text_call_of(call);
  const Tree tree = binomial_tree(ctx.rank(), ctx.size(), own.root);
  for (const Rank child : tree.children()) {
    const Task received = append_text(ctx, own.text, child);
    co_await received;
  }
  if (tree.parent) {
    const Task sent = send_text(ctx, own.text, *tree.parent);
    co_await sent;
  }
}

Task swap_texts(Context& ctx, const Call& call) {
  std::string& text = text_call_of(call).text;
  const std::string told = text;
  const std::uint64_t told_size = told.size();
  std::uint64_t size = 0;
  Exchange sizes = ctx.exchange({&told_size, sizeof told_size}, 0, {&size, sizeof size}, 0);
  co_await sizes;
  text.resize(size);
  Exchange texts = ctx.exchange(payload_of(told), 0, payload_of(text), 0);
  co_await texts;
}

std::string run_on_text(Team& team, Procedure procedure, Rank root, std::string text) {
  const TextCall own{text, root};
  run(team, {.kind = Collective::other, .procedure = procedure, .extra = &own});
  return text;
}

}  // namespace

std::string broadcast_text(Team& team, Rank root, std::string text) {
  return run_on_text(team, send_down, root, std::move(text));
}

std::string join_texts(Team& team, Rank root, std::string text) {
  return run_on_text(team, send_up, root, std::move(text));
}

Swap swap_by_messages(Workspace& workspace, const Communicator& other_leader) {
  return [leaders = std::make_shared<Team>(workspace, other_leader)](const std::string& text) {
    return run_on_text(*leaders, swap_texts, 0, text);
  };
}

}  // namespace minimpi::dynamic
