-- luacheck: read globals players position ranks extras
-- One page and the caller's rank, in O(log n + limit) however many users are tied.
local caller, limit, first, around = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'

local function rank_of(score)
  return redis.call('ZCOUNT', ranks, '-inf', '(' .. score) + 1
end

local my_score, my_rank = false, false
if caller ~= '' then
  my_score = redis.call('ZSCORE', ranks, caller)
  if my_score then
    my_rank = rank_of(my_score)
    if around then
      first = math.max(0, math.min(redis.call('ZRANK', ranks, caller) - math.floor(limit / 2), players - limit))
    end
  else
    my_score = redis.call('HGET', extras, 'h' .. caller)
  end
end

local page, first_rank, profiles = {}, 0, {}
if first < players then
  page = redis.call('ZRANGE', ranks, first, math.min(first + limit, players) - 1, 'WITHSCORES')
  first_rank = rank_of(page[2])
end
if redis.call('HLEN', extras) > 1 then
  local fields = { 'p' .. caller }
  for index = 1, #page, 2 do
    fields[#fields + 1] = 'p' .. page[index]
  end
  profiles = redis.call('HMGET', extras, unpack(fields))
end
-- One string is much cheaper to return than many, and ids hold no line breaks.
return { position, players, first, first_rank, table.concat(page, '\n'), my_score, my_rank, profiles }
