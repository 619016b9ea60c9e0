#include "Ordering.h"

#include "llvm/ADT/STLExtras.h"

#include <algorithm>

namespace tile::sim {

static void raise(std::vector<uint32_t> &times, const std::vector<uint32_t> &others) {
  times.resize(std::max(times.size(), others.size()));
  std::ranges::transform(times, others, times.begin(), std::ranges::max);
}

static void raise(Ordering::Times &times, const Ordering::Times &others) {
  for (auto [own, other] : llvm::zip_equal(times, others))
    raise(own, other);
}

void Ordering::join(Clock &into, const Clock &from) {
  if (!from || into == from)
    return;
  if (!into) {
    into = from;
    return;
  }
  if (into != lastInto || from != lastFrom) {
    Times times = *into;
    raise(times, *from);
    lastInto = into;
    lastFrom = from;
    lastJoined = std::make_shared<const Times>(std::move(times));
  }
  into = lastJoined;
}

void Ordering::include(Clock &clock, Moment moment) {
  if (knows(clock, moment, Path::Any))
    return;
  Times times = clock ? *clock : Times();
  times[0].resize(std::max<size_t>(times[0].size(), moment.agent + 1));
  times[0][moment.agent] = moment.time;
  clock = std::make_shared<const Times>(std::move(times));
}

Ordering::Clock Ordering::publish(llvm::ArrayRef<Agent> members) {
  isFresh = false;
  Times times = {std::vector<uint32_t>(agents.size())};
  const void *lastMerged = nullptr;
  for (Agent member : members) {
    State &state = agents[member];
    if (state.known && state.known.get() != lastMerged) {
      raise(times, *state.known);
      lastMerged = state.known.get();
    }
    times[0][member] = state.time++;
  }
  return std::make_shared<const Times>(std::move(times));
}

void Ordering::tell(Agent agent, Clock &clock, bool isRelaxed) {
  join(clock, isRelaxed ? agents[agent].fenced : publish(agent));
}

void Ordering::learn(Agent agent, const Clock &clock) {
  isFresh = false;
  join(agents[agent].known, clock);
}

void Ordering::learn(Agent first, unsigned count, Moment moment) {
  Clock clock;
  include(clock, moment);
  for (unsigned agent = first; agent < first + count; ++agent)
    if (!precedes(moment, agent))
      learn(agent, clock);
}

void Ordering::fenceProxies(Agent agent, Path path) {
  Times times = *publish(agent);
  times[static_cast<size_t>(path)] = times[0];
  agents[agent].known = std::make_shared<const Times>(std::move(times));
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
