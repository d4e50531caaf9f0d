# Load these beside alerts.yml only if you use Kafka: an instance without brokers reports them as down.
groups:
  - name: weekboard-kafka
    rules:
      - alert: WeekboardKafkaDown
        expr: weekboard_kafka_up == 0
        for: 1m
        labels: { severity: critical }
        annotations: { summary: An instance cannot use Kafka }

      - alert: WeekboardKafkaLagGrowing
        expr: max by (job) (deriv(weekboard_kafka_lag_records[10m])) > 0 and max by (job) (weekboard_kafka_lag_records) > 0
        for: 15m
        labels: { severity: warning }
        annotations: { summary: The consumers keep falling behind }

      - alert: WeekboardDeadLetters
        expr: sum by (job) (increase(weekboard_dead_letters_total[15m])) > 0
        labels: { severity: warning }
        annotations: { summary: Kafka records were refused }
