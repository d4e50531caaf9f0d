-- luacheck: read globals players position ranks extras
if players > tonumber(ARGV[2]) then
  return { position, 0, {}, {} }
end
return { position, 1, redis.call('ZRANGE', ranks, 0, -1, 'WITHSCORES'), redis.call('HGETALL', extras) }
