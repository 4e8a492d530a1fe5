// The run. A call, a transfer, an arrow or a lane is an index into the columns of its kind.
"use strict";

const NONE = -1;
const EAGER = 1, EAGER_SYNC = 2, RTS = 3, DATA = 4, RETRACT = 5, ABANDON = 6, CTS = 7;
const CLOSE = 8, CREDIT = 9, REQUEST = 11;

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rankCount = run.lanes.filter((lane, index) => lane.rank === index).length;
const callCount = run.callStart.length;
const arrowCount = run.sent.length;

// The first index from `low` up to `high` for which `isPast` holds.
function firstWhere(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The lanes from top to bottom: a rank's other threads follow its first.
const rows = [...run.lanes.keys()].sort((a, b) => run.lanes[a].rank - run.lanes[b].rank || a - b);
const rowOf = [];
rows.forEach((lane, row) => (rowOf[lane] = row));
const rankOf = (lane) => run.lanes[lane].rank;

// Groups the indexes of a column by their value, leaving out NONE.
function indexesBy(column) {
  const groups = new Map();
  column.forEach((value, index) => {
    if (value === NONE) return;
    if (!groups.has(value)) groups.set(value, []);
    groups.get(value).push(index);
  });
  return (value) => groups.get(value) ?? [];
}
const callsInLane = indexesBy(run.callLane);
const callsOfCollective = indexesBy(run.callCollective);
const arrowsOfCollective = indexesBy(run.collective);

function transfersOf(call) {
  const [first, last] = [call, call + 1].map((bound) =>
    firstWhere(0, run.transferCall.length, (transfer) => run.transferCall[transfer] >= bound));
  return Array.from({ length: last - first }, (_, offset) => first + offset);
}

const arrowEnd = (arrow) => Math.max(run.arrived[arrow], run.sent[arrow]);
const startsMessage = (arrow) => run.kind[arrow] <= RTS;

// Running maxima, so that a binary search finds the first item that reaches a given time.
function reachOf(items, endOf) {
  let reach = 0;
  return Float64Array.from(items, (item) => (reach = Math.max(reach, endOf(item))));
}
const allArrows = [...run.sent.keys()];
const arrowReach = reachOf(allArrows, arrowEnd);
const callReach = run.lanes.map((_, lane) => reachOf(callsInLane(lane), (call) => run.callEnd[call]));
const duration = run.callEnd.reduce((a, b) => Math.max(a, b), arrowReach.at(-1) ?? 0) || 1;
