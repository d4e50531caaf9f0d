-- The start of every read. Returns nil, and asks for the group, unless the present projector
-- completed it, none of its writes is lost, and neither of the group's keys has been evicted.
local lease, last_write, ranks, extras, wanted = unpack(KEYS)
local seconds = tonumber(ARGV[1])

local lease_text, written = unpack(redis.call('MGET', lease, last_write))
local write, term, position = string.match(lease_text or '', '^((%x+):%d+) (.+)$')
if not position then
  return nil
end
local players = redis.call('ZCARD', ranks) - 1
if write ~= written or players < 0 or redis.call('HGET', extras, '') ~= term then
  redis.call('SADD', wanted, ranks)
  -- Only a new set wakes the projector. If that message is lost, the set expires and is new again.
  if redis.call('TTL', wanted) < 0 then
    redis.call('EXPIRE', wanted, 10)
    redis.call('PUBLISH', wanted, '')
  end
  return nil
end
if redis.call('TTL', ranks) < seconds / 2 then
  redis.call('EXPIRE', ranks, seconds)
  redis.call('EXPIRE', extras, seconds)
end
