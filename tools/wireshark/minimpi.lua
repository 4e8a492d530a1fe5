-- A Wireshark dissector for minimpi's TCP connections; docs/protocol.md describes what it shows.
--
--   tshark -X lua_script:minimpi.lua -r capture.pcapng -Y minimpi
--
-- Ports vary, so it knows a connection by its handshake: start capturing before the job.

local minimpi = Proto("minimpi", "minimpi")

local HEADER, CHALLENGE, RESPONSE, VERDICT = 24, 24, 68, 36
local kinds = { "eager", "eager_sync", "rts", "data", "retract", "abandon", "cts", "close",
  "credit", "goodbye", "request", "grant", "setup", "may_exit" }
local answers = { [0] = "declined", "admitted", "left", "given up", "encrypt" }
local outcomes = { [0] = "received", [2] = "cancelled", [3] = "withdrawn", [4] = "never received",
                   [7] = "revoked" }

local field = {
  handshake = ProtoField.string("minimpi.handshake", "Handshake"),
  version = ProtoField.uint32("minimpi.version", "Protocol version"),
  caller = ProtoField.int32("minimpi.caller", "Calling rank"),
  callee = ProtoField.int32("minimpi.callee", "Called rank"),
  wants_encryption = ProtoField.uint32("minimpi.wants_encryption", "Wants encryption"),
  nonce = ProtoField.bytes("minimpi.nonce", "Nonce"),
  mac = ProtoField.bytes("minimpi.mac", "MAC"),
  admitted = ProtoField.uint32("minimpi.admitted", "Answer", base.DEC, answers),
  kind = ProtoField.uint16("minimpi.kind", "Kind", base.DEC, kinds),
  more = ProtoField.uint16("minimpi.more", "More may follow"),
  size = ProtoField.uint32("minimpi.size", "Body size"),
  context = ProtoField.uint64("minimpi.context", "Context", base.HEX),
  source = ProtoField.int32("minimpi.source", "Source"),
  tag = ProtoField.int32("minimpi.tag", "Tag"),
  ticket = ProtoField.uint64("minimpi.ticket", "Ticket"),
  outcome = ProtoField.uint32("minimpi.outcome", "Outcome", base.DEC, outcomes),
  credit = ProtoField.uint64("minimpi.credit", "Credit"),
  message_size = ProtoField.uint64("minimpi.message_size", "Message size"),
  body = ProtoField.bytes("minimpi.body", "Body"),
}
minimpi.fields = field

local stream_of = Field.new("tcp.stream")
local listener_port = {} -- by stream
local verdict_packet = {} -- by stream
local encrypted = {} -- by stream

local function dissect_greeting(bytes, tree, from_listener)
  tree:add(field.handshake, from_listener and "challenge" or "response")
  tree:add_le(field.version, bytes(4, 4))
  if from_listener then
    tree:add(field.nonce, bytes(8, 16))
    return "challenge"
  end
  tree:add_le(field.caller, bytes(8, 4))
  tree:add_le(field.callee, bytes(12, 4))
  tree:add_le(field.wants_encryption, bytes(16, 4))
  tree:add(field.nonce, bytes(20, 16))
  tree:add(field.mac, bytes(36, 32))
  return ("response: rank %d calls rank %d"):format(bytes(8, 4):le_int(), bytes(12, 4):le_int())
end

local function dissect_verdict(bytes, tree)
  tree:add(field.handshake, "verdict")
  tree:add_le(field.admitted, bytes(0, 4))
  tree:add(field.mac, bytes(4, 32))
  encrypted[stream_of().value] = answers[bytes(0, 4):le_uint()] == "encrypt"
  return "verdict: " .. (answers[bytes(0, 4):le_uint()] or "unknown")
end

local function dissect_frame(bytes, tree)
  local kind = kinds[bytes(0, 2):le_uint()] or "unknown"
  local size = bytes(4, 4):le_uint()
  tree:add_le(field.kind, bytes(0, 2))
  tree:add_le(field.more, bytes(2, 2))
  tree:add_le(field.size, bytes(4, 4))
  local summary = kind
  if kind == "eager" or kind == "eager_sync" or kind == "rts" or kind == "request" then
    tree:add_le(field.context, bytes(8, 8))
    tree:add_le(field.source, bytes(16, 4))
    tree:add_le(field.tag, bytes(20, 4))
    summary = ("%s(source %d, tag %d, %s bytes)"):format(kind, bytes(16, 4):le_int(),
      bytes(20, 4):le_int(), tostring(kind == "rts" and bytes(HEADER, 8):le_uint64() or size))
  elseif kind == "credit" or kind == "grant" then
    tree:add_le(field.credit, bytes(8, 8))
  elseif kind ~= "goodbye" and kind ~= "setup" then
    tree:add_le(field.ticket, bytes(8, 8))
    summary = ("%s(ticket %s)"):format(kind, tostring(bytes(8, 8):le_uint64()))
  end
  if kind == "close" or kind == "abandon" then tree:add_le(field.outcome, bytes(20, 4)) end
  if kind == "rts" then
    tree:add_le(field.message_size, bytes(HEADER, 8))
  elseif size > 0 then
    tree:add(field.body, bytes(HEADER, size))
  end
  return summary
end

-- The length of the unit that starts at `offset`, and the function that dissects it.
local function next_unit(bytes, offset, packet)
  local stream = stream_of().value
  local from_listener = packet.src_port == listener_port[stream]
  if bytes(offset, 4):string() == "mMPI" then
    return from_listener and CHALLENGE or RESPONSE,
      function(unit, tree) return dissect_greeting(unit, tree, from_listener) end
  end
  if from_listener and offset == 0 and (verdict_packet[stream] or packet.number) == packet.number then
    verdict_packet[stream] = packet.number
    return VERDICT, dissect_verdict
  end
  return HEADER + bytes(offset + 4, 4):le_uint(), dissect_frame
end

function minimpi.dissector(bytes, packet, root)
  local offset, summaries = 0, {}
  while offset < bytes:len() do
    local left = bytes:len() - offset
    local length, dissect
    local stream = stream_of().value
    if encrypted[stream] and (packet.number > verdict_packet[stream] or offset > 0) then
      length, dissect = left, function() return "encrypted" end
    elseif left >= HEADER then
      length, dissect = next_unit(bytes, offset, packet)
    end
    if not length or length > left then
      packet.desegment_offset = offset
      packet.desegment_len = length and length - left or DESEGMENT_ONE_MORE_SEGMENT
      break
    end
    local unit = bytes(offset, length)
    local tree = root:add(minimpi, unit)
    summaries[#summaries + 1] = dissect(unit:tvb(), tree)
    tree:append_text(", " .. summaries[#summaries])
    offset = offset + length
  end
  if #summaries > 0 then
    packet.cols.protocol = "minimpi"
    packet.cols.info = table.concat(summaries, ", ")
  end
  return bytes:len()
end

minimpi:register_heuristic("tcp", function(bytes, packet, root)
  if bytes:len() ~= CHALLENGE or bytes(0, 4):string() ~= "mMPI" then return false end
  listener_port[stream_of().value] = packet.src_port
  packet.conversation = minimpi
  minimpi.dissector(bytes, packet, root)
  return true
end)
