-- Runs commands for the projector, if it still holds the lease and Redis has lost none of its
-- writes. Returns 0 if not. The commands are skipped if any key after the first is missing, so
-- that an evicted group is never brought back in part.
-- ARGV: term, the number of this write, lease in ms, then each command as its length and words.
local state = KEYS[1]
if ARGV[2] == '1' and redis.call('EXISTS', state) == 0 then
  redis.call('HSET', state, 'term', ARGV[1])
end
if redis.call('HGET', state, 'term') ~= ARGV[1] then
  return 0
end
if redis.call('HINCRBY', state, 'writes', 1) ~= tonumber(ARGV[2]) then
  redis.call('DEL', state)
  return 0
end
redis.call('PEXPIRE', state, ARGV[3])

if #KEYS == 1 or redis.call('EXISTS', unpack(KEYS, 2)) == #KEYS - 1 then
  local at = 4
  while at <= #ARGV do
    local length = tonumber(ARGV[at])
    redis.call(unpack(ARGV, at + 1, at + length))
    at = at + length + 1
  end
end
return 1
