-- Runs commands for the projector, if no other has taken over and Redis has lost none of its
-- writes. Returns 0 if not. The commands are skipped if any key after the second is missing, so
-- that an evicted group is never brought back in part.
local lease, last_write = KEYS[1], KEYS[2]
local previous, this, lease_text, lease_ms, seconds = unpack(ARGV, 1, 5)
if previous == '' then
  if redis.call('EXISTS', lease) == 1 then
    return 0
  end
elseif redis.call('GET', last_write) ~= previous then
  return 0
end
redis.call('SET', last_write, this, 'EX', seconds)
redis.call('SET', lease, lease_text, 'PX', lease_ms)

if #KEYS == 2 or redis.call('EXISTS', unpack(KEYS, 3)) == #KEYS - 2 then
  -- Each command is its length and its words.
  local at = 6
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    if ARGV[at + 1] == 'ZREM-TIMED' then
      -- It names users, whose members have a prefix that only Redis knows.
      for index = at + 3, at + length do
        redis.call('ZREM', KEYS[3], (redis.call('HGET', KEYS[4], 't' .. ARGV[index]) or '') .. ARGV[index])
      end
    else
      redis.call(unpack(ARGV, at + 1, at + length))
    end
    at = at + length + 1
  end
end
return 1
