files["src/projection/lua"] = { std = "lua51", read_globals = { "KEYS", "ARGV", "redis" } }
files["bench"] = { std = "luajit" }
