-- luacheck: read globals players position ranks extras
-- One page and the caller's rank, in O(log n + limit) however many users are tied.
local caller, limit, first, around = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), ARGV[5] == '1'

local prefix_length = tonumber(ARGV[6])

local function rank_of(member, score)
  if prefix_length > 0 then
    return redis.call('ZRANK', ranks, member) + 1
  end
  return redis.call('ZCOUNT', ranks, '-inf', '(' .. score) + 1
end

local my_score, my_rank = false, false
if caller ~= '' then
  local member = (prefix_length > 0 and redis.call('HGET', extras, 't' .. caller) or '') .. caller
  my_score = #member > prefix_length and redis.call('ZSCORE', ranks, member)
  if my_score then
    my_rank = rank_of(member, my_score)
    if around then
      first = math.max(0, math.min(redis.call('ZRANK', ranks, member) - math.floor(limit / 2), players - limit))
    end
  else
    my_score = redis.call('HGET', extras, 'h' .. caller)
  end
end

local page, first_rank, profiles = {}, 0, {}
if first < players then
  page = redis.call('ZRANGE', ranks, first, math.min(first + limit, players) - 1, 'WITHSCORES')
  first_rank = rank_of(page[1], page[2])
end
if redis.call('HLEN', extras) > 1 then
  local fields = { 'p' .. caller }
  for index = 1, #page, 2 do
    fields[#fields + 1] = 'p' .. string.sub(page[index], prefix_length + 1)
  end
  profiles = redis.call('HMGET', extras, unpack(fields))
end
-- One string is much cheaper to return than many, and ids hold no line breaks.
return { position, players, first, first_rank, table.concat(page, '\n'), my_score, my_rank, profiles }
