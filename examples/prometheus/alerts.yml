# Alerting rules for Prometheus. docs/operations.md says what each means, and what to do.
# Give each deployment a job of its own: what its instances share is reported once for the job.
groups:
  - name: weekboard-serving
    rules:
      - alert: WeekboardDown
        expr: up{job=~"weekboard.*"} == 0
        for: 2m
        labels: { severity: critical }
        annotations: { summary: An instance cannot be scraped }

      - alert: WeekboardErrors
        expr: |
          sum by (job) (rate(weekboard_request_seconds_count{status=~"5.."}[5m]))
            / sum by (job) (rate(weekboard_request_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: critical }
        annotations: { summary: Over 1% of requests fail }

      # 16,000 is 80% of the default WEEKBOARD_MAX_STREAMS.
      - alert: WeekboardStreamsNearCap
        expr: weekboard_streams > 16000
        for: 5m
        labels: { severity: warning }
        annotations: { summary: An instance nears its cap on streams }

      - alert: WeekboardClockDrifting
        expr: abs(weekboard_clock_skew_seconds) > 30
        for: 2m
        labels: { severity: warning }
        annotations: { summary: An instance's clock is over 30 s from the database's }

      # 300 is the default WEEKBOARD_MAX_CLOCK_SKEW.
      - alert: WeekboardClockStopsWrites
        expr: abs(weekboard_clock_skew_seconds) > 300
        labels: { severity: critical }
        annotations: { summary: An instance's clock is so wrong that it writes nothing }

  - name: weekboard-events
    rules:
      # The counter is missing until the first event, so a gauge stands for the job. Make `for` your longest normal lull.
      - alert: WeekboardNoEvents
        expr: |
          group by (job) (weekboard_queued_events)
            unless sum by (job) (rate(weekboard_events_total{outcome="accepted"}[5m])) > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: No event has been accepted for an hour }

      # A kind's counter starts at 1, which `increase` does not see. Leave out expected kinds with {kind!~"…"}.
      - alert: WeekboardUnscoredKind
        expr: |
          group by (job, kind) (
            increase(weekboard_unscored_events_total[15m]) > 0
              or (weekboard_unscored_events_total unless weekboard_unscored_events_total offset 15m)
          )
        labels: { severity: warning }
        annotations: { summary: No board scores a kind of event }

      - alert: WeekboardSlowCommits
        expr: histogram_quantile(0.99, rate(weekboard_batch_seconds_bucket[5m])) > 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: Over 1% of commits take more than a second }

      - alert: WeekboardQueueFilling
        expr: weekboard_queued_events > 50000
        for: 2m
        labels: { severity: critical }
        annotations: { summary: The queue of events is over half full }

  - name: weekboard-caches
    rules:
      # 160 is the default WEEKBOARD_CACHE_MIB, here and in the next rule.
      - alert: WeekboardCacheTooSmall
        expr: |
          weekboard_cache_bytes > 0.9 * 160 * 2^20
            and sum without (source) (rate(weekboard_group_reads_total{source=~"redis|postgres"}[5m]))
              / sum without (source) (rate(weekboard_group_reads_total[5m])) > 0.5
        for: 15m
        labels: { severity: warning }
        annotations: { summary: The cache is full and most reads miss it }

      - alert: WeekboardSnapshotsNearBudget
        expr: weekboard_snapshot_bytes > 0.8 * 2 * 160 * 2^20
        for: 15m
        labels: { severity: warning }
        annotations: { summary: The copies of large groups near their budget }

      - alert: WeekboardChangeLogBehind
        expr: weekboard_change_log_lag_seconds > 1
        for: 1m
        labels: { severity: warning }
        annotations: { summary: An instance is not following the change log }

      - alert: WeekboardRedisBehind
        expr: weekboard_redis_lag_seconds > 1
        for: 1m
        labels: { severity: warning }
        annotations: { summary: Redis is behind or unusable }

  - name: weekboard-background
    rules:
      - alert: WeekboardCarryQueueStuck
        expr: max by (job) (weekboard_carry_queue_users) > 0 and max by (job) (delta(weekboard_carry_queue_users[10m])) >= 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: The queue of carry-over does not drain }

      - alert: WeekboardCarryBacklogStuck
        expr: max by (job) (weekboard_carry_backlog_periods) > 0 and max by (job) (delta(weekboard_carry_backlog_periods[10m])) >= 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: The backlog of carry-over does not fall }

      - alert: WeekboardCloseLate
        expr: max by (job) (weekboard_close_lag_seconds) > 60
        labels: { severity: critical }
        annotations: { summary: A period is over a minute late to close }

      - alert: WeekboardFeedBehind
        expr: max by (job) (weekboard_feed_lag_seconds) > 5
        for: 5m
        labels: { severity: warning }
        annotations: { summary: Overtakings are reaching the feed late }

      # A backlog that shrinks needs nobody.
      - alert: WeekboardPruningBehind
        expr: |
          max by (job) (weekboard_prune_lag_seconds) > 7200
          and max by (job) (delta(weekboard_prune_lag_seconds[30m])) >= 0
        for: 30m
        labels: { severity: warning }
        annotations: { summary: Old events are not being deleted }

      - alert: WeekboardWebhookPending
        expr: max by (job) (weekboard_webhooks_pending) > 0
        for: 1h
        labels: { severity: warning }
        annotations: { summary: Webhook messages have been waiting for an hour }

      # A task's counter starts at 1 too.
      - alert: WeekboardTaskPanicked
        expr: |
          increase(weekboard_task_panics_total[15m]) > 0
            or (weekboard_task_panics_total unless weekboard_task_panics_total offset 15m)
        labels: { severity: warning }
        annotations: { summary: A background task has panicked }

      - alert: WeekboardUpkeepFailing
        expr: increase(weekboard_upkeep_failures_total[10m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: Background work keeps failing }

      - alert: WeekboardGroupsTooLarge
        expr: max by (job, board) (weekboard_mean_group_size > 2 * weekboard_target_group_size)
        for: 15m
        labels: { severity: warning }
        annotations: { summary: A board's groups are over twice their target }

      - alert: WeekboardGroupsTooSmall
        expr: |
          max by (job, board) (
            weekboard_mean_group_size < weekboard_target_group_size / 2 and weekboard_period_elapsed_ratio > 0.5
          )
        for: 15m
        labels: { severity: warning }
        annotations: { summary: A board's groups are under half their target }
