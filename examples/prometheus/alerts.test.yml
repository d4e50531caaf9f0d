# For `promtool test rules`. Each test lists all that fires, so the job `fine` shows what must not.
rule_files: [alerts.yml, kafka-alerts.yml]
evaluation_interval: 1m

tests:
  - name: serving
    interval: 1m
    input_series:
      - { series: 'up{job="weekboard"}', values: 0x10 }
      - { series: 'up{job="weekboard-restarted"}', values: 1x8 0 0 }
      - { series: 'up{job="unrelated"}', values: 0x10 }
      - { series: 'weekboard_request_seconds_count{job="bad", status="200"}', values: 0+980x10 }
      - { series: 'weekboard_request_seconds_count{job="bad", status="503"}', values: 0+20x10 }
      - { series: 'weekboard_request_seconds_count{job="fine", status="404"}', values: 0+995x10 }
      - { series: 'weekboard_request_seconds_count{job="fine", status="503"}', values: 0+5x10 }
      - { series: 'weekboard_streams{job="bad"}', values: 17000x10 }
      - { series: 'weekboard_streams{job="fine"}', values: 15000x10 }
    promql_expr_test:
      - expr: &firing group by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="WeekboardDown", job="weekboard"}', value: 1 }
          - { labels: '{alertname="WeekboardErrors", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardStreamsNearCap", job="bad"}', value: 1 }

  - name: clocks, either way
    interval: 1m
    input_series:
      - { series: 'weekboard_clock_skew_seconds{job="fine"}', values: -30x5 }
      - { series: 'weekboard_clock_skew_seconds{job="ahead"}', values: 31x5 }
      - { series: 'weekboard_clock_skew_seconds{job="behind"}', values: -300x5 }
      - { series: 'weekboard_clock_skew_seconds{job="far ahead"}', values: 0x4 301 }
      - { series: 'weekboard_clock_skew_seconds{job="far behind"}', values: 0x4 -301 }
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - { labels: '{alertname="WeekboardClockDrifting", job="ahead"}', value: 1 }
          - { labels: '{alertname="WeekboardClockDrifting", job="behind"}', value: 1 }
          - { labels: '{alertname="WeekboardClockStopsWrites", job="far ahead"}', value: 1 }
          - { labels: '{alertname="WeekboardClockStopsWrites", job="far behind"}', value: 1 }

  - name: no events, also when there has never been one
    interval: 1m
    input_series:
      - { series: 'weekboard_queued_events{job="never"}', values: 0x80 }
      - { series: 'weekboard_queued_events{job="stopped"}', values: 0x80 }
      - { series: 'weekboard_events_total{job="stopped", outcome="accepted"}', values: 0+9x10 90x69 }
      - { series: 'weekboard_events_total{job="stopped", outcome="duplicate"}', values: 0+9x80 }
      - { series: 'weekboard_queued_events{job="fine", instance="idle"}', values: 0x80 }
      - { series: 'weekboard_events_total{job="fine", instance="busy", outcome="accepted"}', values: 1x40 2x39 }
    promql_expr_test:
      - expr: *firing
        eval_time: 80m
        exp_samples:
          - { labels: '{alertname="WeekboardNoEvents", job="never"}', value: 1 }
          - { labels: '{alertname="WeekboardNoEvents", job="stopped"}', value: 1 }

  - name: counters that start at 1
    interval: 1m
    input_series:
      - { series: 'weekboard_unscored_events_total{job="first", kind="px"}', values: _x25 1x5 }
      - { series: 'weekboard_unscored_events_total{job="again", kind="px"}', values: 1x24 2x5 }
      - { series: 'weekboard_unscored_events_total{job="fine", kind="px"}', values: 1x30 }
      - { series: 'weekboard_task_panics_total{job="first", task="writer"}', values: _x25 1x5 }
      - { series: 'weekboard_task_panics_total{job="again", task="writer"}', values: 1x24 2x5 }
      - { series: 'weekboard_task_panics_total{job="fine", task="writer"}', values: 1x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="WeekboardUnscoredKind", job="first"}', value: 1 }
          - { labels: '{alertname="WeekboardUnscoredKind", job="again"}', value: 1 }
          - { labels: '{alertname="WeekboardTaskPanicked", job="first"}', value: 1 }
          - { labels: '{alertname="WeekboardTaskPanicked", job="again"}', value: 1 }

  - name: commits
    interval: 1m
    input_series:
      - { series: 'weekboard_batch_seconds_bucket{job="bad", le="0.512"}', values: 0+90x10 }
      - { series: 'weekboard_batch_seconds_bucket{job="bad", le="2.048"}', values: 0+100x10 }
      - { series: 'weekboard_batch_seconds_bucket{job="bad", le="+Inf"}', values: 0+100x10 }
      - { series: 'weekboard_batch_seconds_bucket{job="fine", le="0.512"}', values: 0+995x10 }
      - { series: 'weekboard_batch_seconds_bucket{job="fine", le="2.048"}', values: 0+1000x10 }
      - { series: 'weekboard_batch_seconds_bucket{job="fine", le="+Inf"}', values: 0+1000x10 }
      - { series: 'weekboard_queued_events{job="bad"}', values: 60000x10 }
      - { series: 'weekboard_queued_events{job="fine"}', values: 0x9 90000 }
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="WeekboardSlowCommits", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardQueueFilling", job="bad"}', value: 1 }

  - name: caches
    interval: 1m
    input_series:
      - { series: 'weekboard_cache_bytes{job="bad"}', values: 167000000x20 }
      - { series: 'weekboard_group_reads_total{job="bad", source="memory"}', values: 0+40x20 }
      - { series: 'weekboard_group_reads_total{job="bad", source="redis"}', values: 0+30x20 }
      - { series: 'weekboard_group_reads_total{job="bad", source="postgres"}', values: 0+30x20 }
      - { series: 'weekboard_cache_bytes{job="fine", instance="full"}', values: 167000000x20 }
      - { series: 'weekboard_group_reads_total{job="fine", instance="full", source="memory"}', values: 0+90x20 }
      - { series: 'weekboard_group_reads_total{job="fine", instance="full", source="postgres"}', values: 0+10x20 }
      - { series: 'weekboard_cache_bytes{job="fine", instance="cold"}', values: 1000x20 }
      - { series: 'weekboard_group_reads_total{job="fine", instance="cold", source="postgres"}', values: 0+10x20 }
      - { series: 'weekboard_snapshot_bytes{job="bad"}', values: 300000000x20 }
      - { series: 'weekboard_snapshot_bytes{job="fine"}', values: 200000000x20 }
      - { series: 'weekboard_change_log_lag_seconds{job="bad"}', values: 0x18 5 65 }
      - { series: 'weekboard_change_log_lag_seconds{job="fine"}', values: 0.2x19 5 }
      - { series: 'weekboard_redis_lag_seconds{job="bad"}', values: 0x18 Inf Inf }
      - { series: 'weekboard_redis_lag_seconds{job="fine"}', values: 0x19 Inf }
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="WeekboardCacheTooSmall", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardSnapshotsNearBudget", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardChangeLogBehind", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardRedisBehind", job="bad"}', value: 1 }

  - name: background work
    interval: 1m
    input_series:
      - { series: 'weekboard_carry_queue_users{job="bad"}', values: 500x70 }
      - { series: 'weekboard_carry_queue_users{job="fine"}', values: 9000-100x70 }
      - { series: 'weekboard_carry_queue_users{job="idle"}', values: 0x70 }
      - { series: 'weekboard_carry_backlog_periods{job="bad"}', values: 3x70 }
      - { series: 'weekboard_carry_backlog_periods{job="fine"}', values: 100-1x70 }
      - { series: 'weekboard_carry_backlog_periods{job="idle"}', values: 0x70 }
      - { series: 'weekboard_close_lag_seconds{job="bad"}', values: 0x69 61 }
      - { series: 'weekboard_close_lag_seconds{job="fine"}', values: 0x69 20 }
      - { series: 'weekboard_feed_lag_seconds{job="bad"}', values: 0x60 6x9 }
      - { series: 'weekboard_feed_lag_seconds{job="fine"}', values: 0x68 40 40 }
      - { series: 'weekboard_prune_lag_seconds{job="bad"}', values: 7000+60x70 }
      - { series: 'weekboard_prune_lag_seconds{job="fine"}', values: 900000-1000x70 }
      - { series: 'weekboard_prune_lag_seconds{job="idle"}', values: 0x70 }
      - { series: 'weekboard_webhooks_pending{job="bad"}', values: 1x70 }
      - { series: 'weekboard_webhooks_pending{job="fine"}', values: 0x20 1x49 }
      - { series: 'weekboard_upkeep_failures_total{job="bad"}', values: 0+1x70 }
      - { series: 'weekboard_upkeep_failures_total{job="fine"}', values: 0x64 9x5 }
    promql_expr_test:
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - { labels: '{alertname="WeekboardCarryQueueStuck", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardFeedBehind", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardCarryBacklogStuck", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardCloseLate", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardPruningBehind", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardWebhookPending", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardUpkeepFailing", job="bad"}', value: 1 }

  - name: group sizes
    interval: 1m
    input_series:
      - { series: 'weekboard_mean_group_size{job="large", board="weekly"}', values: 61x20 }
      - { series: 'weekboard_target_group_size{job="large", board="weekly"}', values: 30x20 }
      - { series: 'weekboard_mean_group_size{job="small", board="weekly"}', values: 14x20 }
      - { series: 'weekboard_target_group_size{job="small", board="weekly"}', values: 30x20 }
      - { series: 'weekboard_period_elapsed_ratio{job="small", board="weekly"}', values: 0.6x20 }
      - { series: 'weekboard_mean_group_size{job="fine", board="young"}', values: 2x20 }
      - { series: 'weekboard_target_group_size{job="fine", board="young"}', values: 30x20 }
      - { series: 'weekboard_period_elapsed_ratio{job="fine", board="young"}', values: 0.1x20 }
      - { series: 'weekboard_mean_group_size{job="fine", board="full"}', values: 60x20 }
      - { series: 'weekboard_target_group_size{job="fine", board="full"}', values: 30x20 }
      - { series: 'weekboard_period_elapsed_ratio{job="fine", board="full"}', values: 0.9x20 }
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="WeekboardGroupsTooLarge", job="large"}', value: 1 }
          - { labels: '{alertname="WeekboardGroupsTooSmall", job="small"}', value: 1 }

  - name: Kafka
    interval: 1m
    input_series:
      - { series: 'weekboard_kafka_up{job="bad"}', values: 1x28 0 0 }
      - { series: 'weekboard_kafka_up{job="fine"}', values: 1x29 0 }
      - { series: 'weekboard_kafka_lag_records{job="bad"}', values: 0+100x30 }
      - { series: 'weekboard_kafka_lag_records{job="fine"}', values: 900000-1000x30 }
      - { series: 'weekboard_dead_letters_total{job="bad"}', values: 0x25 1x4 }
      - { series: 'weekboard_dead_letters_total{job="fine"}', values: 7x30 }
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="WeekboardKafkaDown", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardKafkaLagGrowing", job="bad"}', value: 1 }
          - { labels: '{alertname="WeekboardDeadLetters", job="bad"}', value: 1 }
