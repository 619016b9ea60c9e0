#include "Ordering.h"

#include <algorithm>

namespace tile::sim {

static void raise(std::vector<uint32_t> &times, const std::vector<uint32_t> &others) {
  std::ranges::transform(times, others, times.begin(), std::ranges::max);
}

void Ordering::join(Clock &into, const Clock &from) {
  if (!from || into == from)
    return;
  if (!into) {
    into = from;
    return;
  }
  std::vector<uint32_t> times = *into;
  raise(times, *from);
  into = std::make_shared<const std::vector<uint32_t>>(std::move(times));
}

Ordering::Clock Ordering::publish(llvm::ArrayRef<Agent> members) {
  isFresh = false;
  std::vector<uint32_t> times(agents.size());
  const void *lastMerged = nullptr;
  for (Agent member : members) {
    State &state = agents[member];
    if (state.known && state.known.get() != lastMerged) {
      raise(times, *state.known);
      lastMerged = state.known.get();
    }
    times[member] = state.time++;
  }
  return std::make_shared<const std::vector<uint32_t>>(std::move(times));
}

void Ordering::reset() {
  if (std::exchange(isFresh, true))
    return;
  std::ranges::fill(agents, State());
  releasedAt.clear();
  released = relayed = nullptr;
}

void Ordering::restart() {
  bool hasAcquired = !isFresh && std::ranges::any_of(agents, &State::followsAcquire);
  reset();
  if (!hasAcquired)
    return;
  isFresh = false;
  for (State &state : agents)
    state.followsAcquire = true;
}

void Ordering::meet(llvm::ArrayRef<Agent> members) {
  Clock clock = publish(members);
  bool hasAcquired = llvm::any_of(members, [&](Agent member) { return followsAcquire(member); });
  for (Agent member : members) {
    agents[member].known = clock;
    agents[member].followsAcquire = hasAcquired;
  }
}

void Ordering::acquire(Agent agent, uintptr_t address, bool isRelaxed) {
  isFresh = false;
  State &state = agents[agent];
  Clock &clock = isRelaxed ? state.observed : state.known;
  join(clock, releasedAt.lookup(address));
  join(clock, relayed);
  state.followsAcquire |= !isRelaxed;
}

void Ordering::release(Agent agent, uintptr_t address, bool isRelaxed) {
  if (Clock clock = isRelaxed ? agents[agent].fenced : publish(agent)) {
    join(releasedAt[address], clock);
    join(released, clock);
  }
}

void Ordering::fence(Agent agent, bool acquires, bool releases) {
  isFresh = false;
  State &state = agents[agent];
  if (acquires) {
    join(state.known, state.observed);
    state.followsAcquire = true;
  }
  if (releases) {
    state.fenced = publish(agent);
    join(released, state.fenced);
  }
}

} // namespace tile::sim
