-- Every view and function, each after those that it uses. They are replaced in place after any migration, so they
-- keep their grants, and the views that others have built on them. A changed one therefore needs a migration too.
-- PostgreSQL would write through a view of one table, so such a public view selects from a subquery, `read_only`.
\ir functions/group_of.sql
\ir functions/_seat_group.sql
\ir functions/_is_ranked.sql
\ir functions/_sign.sql
\ir functions/_tiebreak.sql
\ir functions/_step.sql
\ir functions/_event_hash.sql
\ir functions/_timeline.sql
\ir functions/_too_slow.sql
\ir functions/_recall_hidings.sql
\ir functions/_begin_batch.sql
\ir functions/_finish_commits.sql
\ir views/_migrations.sql
\ir views/_test_clock.sql
\ir views/_boards.sql
\ir views/_period_rules.sql
\ir views/_places.sql
\ir views/_ranks.sql
\ir functions/_last_seat.sql
\ir functions/_due_leagues.sql
\ir functions/_next_seats.sql
\ir functions/_take_seats.sql
\ir functions/_seat_of.sql
\ir functions/_group_in.sql
\ir views/standings.sql
\ir views/group_stats.sql
\ir views/periods.sql
\ir views/tallies.sql
\ir views/activity.sql
\ir views/dead_letters.sql
\ir views/webhook_deliveries.sql
\ir views/user_profiles.sql
\ir views/erased_users.sql
\ir views/audit_log.sql
\ir functions/ranking_of.sql
