// What can be said about the parts of the run. A description is a list of lines.

const TIME_UNITS = ["ns", "µs", "ms", "s"];

// The value in the largest unit that it fills, and the size of that unit.
function scaled(value, base, units) {
  let unit = 0;
  for (; Math.abs(value) >= base && unit < units.length - 1; unit++) value /= base;
  return { value, unit: units[unit], size: base ** unit };
}

function formatWithUnits(amount, base, units) {
  const { value, unit } = scaled(amount, base, units);
  return `${Number(value.toPrecision(value < 1000 ? 3 : 4))} ${unit}`;
}
const formatTime = (nanoseconds) => formatWithUnits(nanoseconds, 1000, TIME_UNITS);
const formatBytes = (bytes) => formatWithUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A whole number of nanoseconds, with all its digits.
function formatExactTime(nanoseconds) {
  const { value, unit, size } = scaled(nanoseconds, 1000, TIME_UNITS);
  return `${Number(value.toFixed(Math.round(Math.log10(size))))} ${unit}`;
}

const FRAME_MEANINGS = {
  [EAGER]: "The whole message, sent at once, whether or not its receive is there.",
  [EAGER_SYNC]: "The whole message, sent at once; the sender then waits to hear that a receive has matched it.",
  [RTS]: "A request to send. It carries no data: it announces a message, which waits for its receive.",
  [DATA]: "The message's data, or the next part of it, which goes straight into the receive's buffer.",
  [RETRACT]: "The sender cancels a message, unless a receive has matched it already.",
  [ABANDON]: "The sender has given up a message, and no more of it will come.",
  [CTS]: "Clear to send: a receive has matched the announced message, so its data may come.",
  [CLOSE]: "The receiver says that a send is over: it has matched the message, or read the data from the sender's memory.",
  [CREDIT]: "The receiver has made room, so the sender may send that much more eagerly.",
  [REQUEST]: "A command for the other rank's library, which needs no receive: a lock, a put or a get, " +
    "the answer to one, or a vote in an agreement.",
};

// Only frames that carry data are labelled with a size.
function arrowLabel(arrow) {
  const carriesData = [EAGER, EAGER_SYNC, DATA].includes(run.kind[arrow]);
  return run.kinds[run.kind[arrow]] + (carriesData ? ` ${formatBytes(run.bytes[arrow])}` : "");
}

function reasonForProtocol(arrow) {
  if (!startsMessage(arrow) || run.eagerLimit[arrow] === NONE) return null;
  const [size, limit] = [run.bytes[arrow], run.eagerLimit[arrow]];
  const ofLimit = `the eager limit of ${formatBytes(limit)}`;
  if (run.kind[arrow] !== RTS) return `It went eagerly because ${formatBytes(size)} is within ${ofLimit}.`;
  return size > limit
    ? `It took a rendezvous because ${formatBytes(size)} is over ${ofLimit}.`
    : `It took a rendezvous, though ${formatBytes(size)} is within ${ofLimit}, because the sender ` +
      "had no credit: the receiver holds too many of its messages, or --check is on.";
}

const callName = (call) => run.names[run.callName[call]];
const callSite = (call) =>
  callName(call) + (run.callPlace[call] === NONE ? "" : ` at ${run.names[run.callPlace[call]]}`);
const roundsOf = (collective) =>
  arrowsOfCollective(collective).reduce((most, arrow) => Math.max(most, run.round[arrow]), 0);

// What an arrow is part of.
function contextOf(arrow) {
  const collective = run.collective[arrow];
  if (collective === NONE) {
    const parts = [run.call[arrow] === NONE ? "written between calls" : `written in ${callSite(run.call[arrow])}`];
    if (run.kind[arrow] <= CLOSE) {
      parts.push(`tag ${run.tag[arrow]} on ${run.names[run.communicator[arrow]] ?? "an unnamed communicator"}`);
    }
    return parts.join(", ");
  }
  const calls = callsOfCollective(collective);
  const call = calls.find((each) => rankOf(run.callLane[each]) === rankOf(run.from[arrow])) ?? calls[0];
  const algorithm = run.names[run.callAlgorithm[call]];
  return [call === undefined ? "a collective" : callSite(call), algorithm && `algorithm ${algorithm}`,
    run.phase[arrow] !== NONE && `in its ${run.names[run.phase[arrow]]}`,
    `round ${run.round[arrow]} of ${roundsOf(collective)}`].filter(Boolean).join(", ");
}

function describeArrow(arrow) {
  const fate = run.arrived[arrow] === NONE
    ? "not seen to arrive"
    : `read ${formatTime(run.arrived[arrow] - run.sent[arrow])} after it was written`;
  return [`${arrowLabel(arrow)}: rank ${rankOf(run.from[arrow])} to rank ${rankOf(run.to[arrow])}, ${fate}`,
    contextOf(arrow), FRAME_MEANINGS[run.kind[arrow]], reasonForProtocol(arrow)].filter(Boolean);
}

function describeCollective(call) {
  const rank = rankOf(run.callLane[call]);
  const messages = arrowsOfCollective(run.callCollective[call]).filter(startsMessage);
  const [sent, received] = [run.from, run.to].map((end) =>
    messages.filter((arrow) => rankOf(end[arrow]) === rank).length);
  const algorithm = run.names[run.callAlgorithm[call]];
  return (algorithm ? `algorithm ${algorithm}: ` : "") + (messages.length === 0
    ? "no messages"
    : `${counted(messages.length, "message")} in ${counted(roundsOf(run.callCollective[call]), "round")}, ` +
      `${sent} from this rank and ${received} to it`);
}

function describeTransfer(transfer) {
  const [peer, tag] = [run.transferPeer[transfer], run.transferTag[transfer]];
  const size = formatBytes(run.transferBytes[transfer]);
  const other = `${peer < 0 ? "any rank" : `rank ${peer}`}, ${tag < 0 ? "any tag" : `tag ${tag}`}`;
  // By Timeline::Transfer::Role.
  return [`sends ${size} to ${other}`, `asks for up to ${size} from ${other}`, `sent ${size} to ${other}`,
    `got ${size} from ${other}`, `gives ${size}${peer < 0 ? "" : `, root ${peer}`}`,
    `accesses ${size}`][run.transferRole[transfer]];
}

function describeWait(call) {
  const [peer, origin] = [run.callLatePeer[call], run.callLateOrigin[call]];
  return `${formatTime(run.callLate[call])} waiting for rank ${peer}` +
    (peer === origin ? " to begin" : `, which was held up by rank ${origin}`);
}

function describeCall(call) {
  const MOST_TRANSFERS = 6;
  const time = formatTime(run.callEnd[call] - run.callStart[call]);
  const end = run.lanes[rankOf(run.callLane[call])].died ? "the rank died in it" :
    `had not returned after ${time}, when the job ended`;
  const lines = [`${callName(call)} on ${run.lanes[run.callLane[call]].name}: ` +
    (run.callUnfinished[call] ? end : time)];
  const place = run.names[run.callPlace[call]];
  if (place) lines.push(`called at ${place}${place.includes("+0x") ? " (compile with -g for the line)" : ""}`);
  const transfers = transfersOf(call);
  lines.push(...transfers.slice(0, MOST_TRANSFERS).map(describeTransfer));
  if (transfers.length > MOST_TRANSFERS) lines.push(`and ${transfers.length - MOST_TRANSFERS} more`);
  if (run.callWindow[call] !== NONE) lines.push(run.names[run.callWindow[call]]);
  if (run.callLate[call] > 0) lines.push(describeWait(call));
  if (run.callCollective[call] !== NONE) lines.push(describeCollective(call));
  return lines;
}
