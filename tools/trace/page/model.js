// The run, and what can be said about its parts. A call or an arrow is an index into the columns.
"use strict";

const NONE = -1;
const EAGER = 1, EAGER_SYNC = 2, RTS = 3, DATA = 4, CTS = 7;

const byId = (id) => document.getElementById(id);
const run = JSON.parse(byId("data").textContent);
const rankCount = run.lanes.length;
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

const firstCallOf = Array.from({ length: rankCount + 1 }, (_, rank) =>
  firstWhere(0, callCount, (call) => run.callRank[call] >= rank));

const arrowEnd = (arrow) => Math.max(run.arrived[arrow], run.sent[arrow]);
const startsMessage = (arrow) => run.kind[arrow] <= RTS;

// Running maxima, so that a binary search finds the first item that reaches a given time.
const callReach = new Float64Array(callCount);
for (let call = 0; call < callCount; call++) {
  const isFirst = call === firstCallOf[run.callRank[call]];
  callReach[call] = Math.max(isFirst ? 0 : callReach[call - 1], run.callEnd[call]);
}
const arrowReach = new Float64Array(arrowCount);
for (let arrow = 0; arrow < arrowCount; arrow++) {
  arrowReach[arrow] = Math.max(arrow ? arrowReach[arrow - 1] : 0, arrowEnd(arrow));
}
const duration = run.callEnd.reduce((a, b) => Math.max(a, b), arrowReach.at(-1) ?? 0) || 1;

function formatWithUnits(value, base, units) {
  let unit = 0;
  for (; Math.abs(value) >= base && unit < units.length - 1; unit++) value /= base;
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${units[unit]}`;
}
const formatTime = (nanoseconds) => formatWithUnits(nanoseconds, 1000, ["ns", "µs", "ms", "s"]);
const formatBytes = (bytes) => formatWithUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function arrowLabel(arrow) {
  const size = run.kind[arrow] <= DATA ? ` ${formatBytes(run.bytes[arrow])}` : "";
  return run.kinds[run.kind[arrow]] + size;
}

function describeArrow(arrow) {
  const lines = [`${arrowLabel(arrow)}: rank ${run.from[arrow]} to rank ${run.to[arrow]}`];
  if (run.collective[arrow] !== NONE) {
    lines.push("part of a collective");
  } else if (startsMessage(arrow)) {
    const name = run.names[run.communicator[arrow]] ?? "an unnamed communicator";
    lines.push(`tag ${run.tag[arrow]} on ${name}`);
  }
  lines.push(run.arrived[arrow] === NONE
    ? "not seen to arrive"
    : `read ${formatTime(run.arrived[arrow] - run.sent[arrow])} after it was written`);
  return lines;
}

function describeCollective(call) {
  let all = 0, sent = 0, received = 0;
  for (let arrow = 0; arrow < arrowCount; arrow++) {
    if (run.collective[arrow] !== run.callCollective[call] || !startsMessage(arrow)) continue;
    all++;
    if (run.from[arrow] === run.callRank[call]) sent++;
    if (run.to[arrow] === run.callRank[call]) received++;
  }
  const algorithm = run.names[run.callAlgorithm[call]];
  return (algorithm ? `algorithm ${algorithm}: ` : "") + (all === 0
    ? "no messages"
    : `${counted(all, "message")}, ${sent} from this rank and ${received} to it`);
}

function describeCall(call) {
  const time = formatTime(run.callEnd[call] - run.callStart[call]);
  const lines = [`${run.names[run.callName[call]]} on ${run.lanes[run.callRank[call]].name}`,
    run.callUnfinished[call] ? `had not returned after ${time}, when the job ended` : time];
  if (run.callPlace[call] !== NONE) lines.push(`called at ${run.names[run.callPlace[call]]}`);
  if (run.callWindow[call] !== NONE) lines.push(run.names[run.callWindow[call]]);
  if (run.callLate[call] > 0) {
    lines.push(`${formatTime(run.callLate[call])} waiting for rank ${run.callLatePeer[call]} to begin`);
  }
  if (run.callCollective[call] !== NONE) lines.push(describeCollective(call));
  return lines;
}
