-- The start of every read. Returns nil, and asks for the group, unless the present projector
-- completed it and neither of its keys has been evicted.
local state, ranks, extras, wanted = KEYS[1], KEYS[2], KEYS[3], KEYS[4]
local seconds = tonumber(ARGV[1])

local term, position = unpack(redis.call('HMGET', state, 'term', 'position'))
if not position then
  return nil
end
local players = redis.call('ZCARD', ranks) - 1
if players < 0 or redis.call('HGET', extras, '') ~= term then
  redis.call('SADD', wanted, ranks)
  redis.call('EXPIRE', wanted, 10)
  return nil
end
if redis.call('TTL', ranks) < seconds / 2 then
  redis.call('EXPIRE', ranks, seconds)
  redis.call('EXPIRE', extras, seconds)
end
