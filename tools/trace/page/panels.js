// What surrounds the timeline. Text from the program only ever goes into textContent.

function element(parent, tag, text = "") {
  const child = parent.appendChild(document.createElement(tag));
  child.textContent = text;
  return child;
}

function showTip(event, lines) {
  const tip = byId("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.textContent = lines.join("\n");
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 4)}px`;
}

function showNotice(id, text) {
  byId(id).hidden = !text;
  byId(id).textContent = text;
}

// A screen reader reads it out whenever it is set, so it is set only when it changes.
function fillStatus() {
  const lines = view.current === NONE
    ? (view.selected === NONE ? [view.note] : describeCall(view.selected))
    : describeArrow(view.current);
  if (view.current !== NONE) lines[0] = `Step ${view.position + 1} of ${view.steps.length}. ${lines[0]}`;
  if (byId("status").textContent !== lines.join("\n")) byId("status").textContent = lines.join("\n");
}

function fillHeader() {
  byId("finding").textContent = run.finding;
  document.title = byId("title").textContent = run.title;
  const messages = run.kind.reduce((count, kind) => count + (kind <= RTS), 0);
  byId("summary").textContent = [counted(rankCount, "rank"), formatTime(duration),
    counted(callCount, "call"), counted(messages, "message")].join(" · ");
  showNotice("ending", run.ending);
  const dropped = run.lanes.reduce((sum, lane) => sum + lane.dropped, 0);
  showNotice("dropped", dropped === 0 ? "" : `${counted(dropped, "event")} from the middle of the ` +
    "run did not fit and were dropped; the figures leave them out. The setting trace.events makes room.");
}

function fillLegend() {
  const bars = { transfer: "point-to-point", collective: "collective", other: "other call",
    late: "waiting for a late peer", unfinished: "never returned" };
  const lines = { eager: "eager", handshake: "rendezvous RTS, CTS", data: "rendezvous data",
    control: "other frame" };
  for (const [key, meaning] of Object.entries({ ...bars, ...lines })) {
    const entry = element(byId("legend"), "span");
    Object.assign(element(entry, "i").style, { background: COLOURS[key], height: key in bars ? "11px" : "2px" });
    entry.append(meaning);
  }
  element(byId("legend"), "span", "Blank means computing: the rank is in no MPI call.");
}

function fillMatrix() {
  const traffic = new Map();
  for (let arrow = 0; arrow < arrowCount; arrow++) {
    if (!startsMessage(arrow) && run.kind[arrow] !== REQUEST) continue;
    const pair = rankOf(run.from[arrow]) * rankCount + rankOf(run.to[arrow]);
    if (!traffic.has(pair)) traffic.set(pair, { bytes: 0, messages: 0 });
    traffic.get(pair).bytes += run.bytes[arrow];
    traffic.get(pair).messages++;
  }
  const most = [...traffic.values()].reduce((bytes, each) => Math.max(bytes, each.bytes), 1);
  const matrix = byId("matrix");
  const edge = 26;
  const cell = Math.min(28, Math.min(400, byId("panels").clientWidth / view.scale - 2 * edge) / rankCount);
  const pen = penFor(matrix, edge + cell * rankCount + 12, edge + cell * rankCount);
  pen.fillStyle = "#f3f5f8";
  pen.fillRect(edge, edge, cell * rankCount, cell * rankCount);
  pen.fillStyle = COLOURS.control;
  pen.textAlign = "center";
  for (let rank = 0; rank < rankCount; rank += 2 ** Math.max(0, Math.ceil(Math.log2(20 / cell)))) {
    pen.fillText(rank, edge + (rank + 0.5) * cell, edge / 2);
    pen.fillText(rank, edge / 2, edge + (rank + 0.5) * cell);
  }
  pen.fillStyle = COLOURS.eager;
  const side = Math.max(1, cell > 5 ? cell - 1 : cell);
  for (const [pair, { bytes }] of traffic) {
    pen.globalAlpha = 0.2 + 0.8 * Math.sqrt(bytes / most);
    pen.fillRect(edge + (pair % rankCount) * cell, edge + Math.floor(pair / rankCount) * cell, side, side);
  }
  matrix.onpointerleave = (event) => showTip(event, null);
  matrix.onpointermove = matrix.onclick = (event) => {
    const [to, from] = [event.offsetX, event.offsetY].map((offset) => Math.floor((offset / view.scale - edge) / cell));
    const flow = to >= 0 && to < rankCount && traffic.get(from * rankCount + to);
    showTip(event, flow && [`rank ${from} to rank ${to}`,
      `${formatBytes(flow.bytes)} in ${counted(flow.messages, "message")}`]);
  };
}

function fillTimes() {
  const totals = run.lanes.slice(0, rankCount).map((lane) => ({ ...lane }));
  for (const { rank, late } of run.lanes.slice(rankCount)) totals[rank].late += late;
  const addRow = (tag, cells) => {
    const row = element(byId("times"), "tr");
    for (const text of cells) element(row, tag, text);
  };
  addRow("th", ["", "in calls", "waiting for a late peer", "kept others waiting"]);
  totals.forEach(({ inCalls, late, caused }, rank) =>
    addRow("td", [run.lanes[rank].name, ...[inCalls, late, caused].map(formatTime)]));
}
