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

void Ordering::restart() {
  if (std::exchange(isFresh, true))
    return;
  std::ranges::fill(agents, State());
  releasedAt.clear();
  released = relayed = nullptr;
}

void Ordering::meet(llvm::ArrayRef<Agent> members) {
  Clock clock = publish(members);
  for (Agent member : members)
    agents[member].known = clock;
}

void Ordering::acquire(Agent agent, uintptr_t address, bool isRelaxed) {
  Clock &clock = isRelaxed ? agents[agent].observed : agents[agent].known;
  join(clock, releasedAt.lookup(address));
  join(clock, relayed);
}

void Ordering::release(Agent agent, uintptr_t address, bool isRelaxed) {
  if (Clock clock = isRelaxed ? agents[agent].fenced : publish(agent)) {
    join(releasedAt[address], clock);
    join(released, clock);
  }
}

void Ordering::fence(Agent agent, bool acquires, bool releases) {
  State &state = agents[agent];
  if (acquires)
    join(state.known, state.observed);
  if (releases)
    state.fenced = publish(agent);
}

} // namespace tile::sim
