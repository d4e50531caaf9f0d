-- wrk's requests. Arguments: seconds, users, file of tokens, path to read, writes in every ten
-- requests, events per write, a number that makes this run's event ids unique, whether refusals are expected,
-- the kind of event, milliseconds to pause before a request, a file of users who each come once or nothing,
-- the path to write to, each event's amount, and for whole visits the path of last week's result.
-- luacheck: globals setup init delay request response done writes timed_out failed elapsed
local ffi = require("ffi")
ffi.cdef("struct moment { long seconds, nanos; }; int clock_gettime(int, struct moment *);")

local MONOTONIC = 1
local moment = ffi.new("struct moment")
local function now()
  ffi.C.clock_gettime(MONOTONIC, moment)
  return tonumber(moment.seconds) + tonumber(moment.nanos) / 1e9
end

local POST = "POST %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer bench\r\nContent-Length: %d\r\n\r\n%s"
local GET = "GET %s HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer %s\r\n\r\n"
local EVENT = '{"event_id":"%d-%d","user_id":"%d","kind":"%s","amount":%d}'

-- wrk cannot tie requests to a connection. So a visit's steps are this many visitors apart, which keeps them in order.
local STEP_GAP = 200

local seconds, users, writes_in_ten, batch, run, kind, write_path, amount, arrivals, started, thread
local reads, results, sent = {}, {}, -1
writes, timed_out, failed, elapsed = 0, 0, 0, 0

function setup(only_thread)
  thread = only_thread
end

function init(args)
  seconds, users = tonumber(args[1]), tonumber(args[2])
  writes_in_ten, batch, run = tonumber(args[5]), tonumber(args[6]), tonumber(args[7])
  kind, write_path, amount = args[9], args[12], tonumber(args[13])
  math.randomseed(run)
  local pause = tonumber(args[10])
  if pause > 0 then
    -- Varied, or the connections would send in step.
    delay = function()
      return math.random(2 * pause)
    end
  end
  if args[11] ~= "" then
    arrivals = {}
    for user in io.lines(args[11]) do
      arrivals[#arrivals + 1] = tonumber(user)
    end
  end
  if writes_in_ten < 10 then
    for token in io.lines(args[3]) do
      reads[#reads + 1] = GET:format(args[4], token)
      results[#reads] = args[14] ~= "" and GET:format(args[14], token) or nil
    end
  end
  -- Looking at answers slows wrk down, so other runs do not.
  if args[8] == "True" then
    response = function(status, _, body)
      if status ~= 200 and status ~= 503 then
        failed = failed + 1
      elseif status == 503 and not body:find("too many", 1, true) then
        timed_out = timed_out + 1
      end
    end
  end
end

local function write(user)
  local events = {}
  for index = 1, batch do
    events[index] = EVENT:format(run, writes * batch + index, user or math.random(users), kind, amount)
  end
  writes = writes + 1
  local body = table.concat(events, "\n")
  return POST:format(write_path, #body, body)
end

local visit_steps = 0
local function next_step_of_visit()
  local step, visitor
  repeat
    step = visit_steps % 4
    visitor = (visit_steps - step) / 4 + 1 - step * STEP_GAP
    visit_steps = visit_steps + 1
  until visitor > 0
  local user = arrivals[visitor]
  return user and (step == 0 and results[user] or step == 2 and write(user) or reads[user])
end

local function next_request()
  if #results > 0 then
    return next_step_of_visit()
  elseif arrivals and sent > #arrivals then
    return nil
  end
  local user = arrivals and arrivals[sent]
  return sent % 10 >= writes_in_ten and reads[user or math.random(users)] or write(user)
end

local is_over = false
function request()
  sent = sent + 1
  -- wrk checks the first request and does not send it.
  if sent == 0 then
    return GET:format("/", "")
  end
  started = started or now()
  elapsed = now() - started
  local text = not is_over and elapsed <= seconds and next_request()
  is_over = not text
  -- An unfinished request idles the connection, so no write is still unanswered when wrk stops.
  return text or "G"
end

function done(summary, latency)
  local errors = summary.errors
  local report = '{"requests":%d,"writes":%d,"seconds":%f,"refused":%d,"timed_out":%d,"failed":%d,"broken":%d,'
    .. '"p50":%f,"p99":%f,"slowest":%f}'
  print(report:format(
    summary.requests, thread:get("writes"), thread:get("elapsed"),
    errors.status, thread:get("timed_out"), thread:get("failed"),
    errors.connect + errors.read + errors.write + errors.timeout,
    latency:percentile(50) / 1000, latency:percentile(99) / 1000, latency.max / 1000))
end
