# promtool test rules alerts.test.yml
# Each alert is quiet after half an hour, and fires after an hour.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - series: 'up{job="revisor"}'
        values: 1x30 0x30
    alert_rule_test:
      - { alertname: RevisorDown, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorDown
        eval_time: 60m
        exp_alerts:
          - exp_labels: { job: revisor, severity: critical }
            exp_annotations:
              summary: revisor does not answer.
              runbook: docs/runbook.md#revisordown

  - interval: 1m
    input_series:
      - series: 'revisor_store_writable'
        values: 1x30 0x30
    alert_rule_test:
      - { alertname: RevisorStoreErrors, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorStoreErrors
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The store refuses changes, or is damaged.
              runbook: docs/runbook.md#revisorstoreerrors

  - interval: 1m
    input_series:
      - series: 'revisor_cost_degradation_ratio{kb="tx",table="range"}'
        values: 0.1x20 0.9x3 0x4 0.3x30
      - series: 'revisor_policy_threshold{kb="tx",trigger="degradation"}'
        values: 0.2x60
    alert_rule_test:
      - { alertname: RevisorDegradationStuck, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorDegradationStuck
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: The cost of tx stays over its threshold.
              runbook: docs/runbook.md#revisordegradationstuck

  - interval: 1m
    input_series:
      - series: 'revisor_strong_update_failing{kb="tx"}'
        values: 0x26 1 0x2 1+1x30
    alert_rule_test:
      - { alertname: RevisorStrongUpdatesFailing, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorStrongUpdatesFailing
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: Strong updates of tx keep failing.
              runbook: docs/runbook.md#revisorstrongupdatesfailing

  - interval: 1m
    input_series:
      - series: 'revisor_rejected_total{kb="tx",source="inbox"}'
        values: 4x50 5x10
    alert_rule_test:
      - { alertname: RevisorChangesRejected, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorChangesRejected
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: A change to tx was rejected.
              runbook: docs/runbook.md#revisorchangesrejected

  - interval: 1m
    input_series:
      - series: 'revisor_held_changes{kb="tx"}'
        values: 0x25 1x35
    alert_rule_test:
      - { alertname: RevisorChangesHeld, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorChangesHeld
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: A change to tx waits for an operator.
              runbook: docs/runbook.md#revisorchangesheld

  - interval: 1m
    input_series:
      - series: 'revisor_inbox_oldest_seconds'
        values: 0x30 0+60x30
      - series: 'revisor_inbox_last_scan_timestamp_seconds'
        values: 0+60x60
    alert_rule_test:
      - { alertname: RevisorInboxStalled, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorInboxStalled
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Files wait in the inbox, or it cannot be listed.
              runbook: docs/runbook.md#revisorinboxstalled

  - interval: 1m
    input_series:
      - series: 'revisor_publish_failures_total{kb="tx"}'
        values: 0x30 60+60x30
    alert_rule_test:
      - { alertname: RevisorPublishingFails, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorPublishingFails
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: The published rules of tx are out of date.
              runbook: docs/runbook.md#revisorpublishingfails

  - interval: 1m
    input_series:
      - series: 'revisor_policy_valid'
        values: 1x30 0x30
    alert_rule_test:
      - { alertname: RevisorPolicyInvalid, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorPolicyInvalid
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A policy cannot be read, and the next start would fail.
              runbook: docs/runbook.md#revisorpolicyinvalid

  - interval: 1m
    input_series:
      - series: 'revisor_inbox_unreadable_folders'
        values: 0x30 1x30
    alert_rule_test:
      - { alertname: RevisorInboxUnreadable, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorInboxUnreadable
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A folder in the inbox cannot be read.
              runbook: docs/runbook.md#revisorinboxunreadable

  - interval: 1m
    input_series:
      - series: 'revisor_inbox_watched'
        values: 1x27 0 1x2 0x30
    alert_rule_test:
      - { alertname: RevisorInboxUnwatched, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorInboxUnwatched
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Some of the inbox sends no events, so its files are slow to apply.
              runbook: docs/runbook.md#revisorinboxunwatched

  # The first rejection of a kb that does not exist.
  - interval: 1m
    input_series:
      - series: 'revisor_rejected_total{source="http"}'
        values: 0x50 1x10
      - series: 'revisor_last_rejection_timestamp_seconds'
        values: 0x50 3050x10
    alert_rule_test:
      - { alertname: RevisorChangesRejected, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorChangesRejected
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A change to a new kb was rejected.
              runbook: docs/runbook.md#revisorchangesrejected

  # A rejection before the first scrape of its kb.
  - interval: 1m
    input_series:
      - series: 'revisor_rejected_total{kb="tx",source="http"}'
        values: _x50 1x10
      - series: 'revisor_last_rejection_timestamp_seconds{kb="tx"}'
        values: _x50 2990x10
    alert_rule_test:
      - { alertname: RevisorChangesRejected, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorChangesRejected
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: A change to tx was rejected.
              runbook: docs/runbook.md#revisorchangesrejected

  # A failed commit before the first scrape.
  - interval: 1m
    input_series:
      - series: 'revisor_store_errors_total'
        values: _x57 1x3
      - series: 'revisor_last_store_error_timestamp_seconds'
        values: _x57 3410x3
    alert_rule_test:
      - { alertname: RevisorStoreErrors, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorStoreErrors
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The store refuses changes, or is damaged.
              runbook: docs/runbook.md#revisorstoreerrors

  # Publishing is tried again and again, so its counter may start anywhere.
  - interval: 1m
    input_series:
      - series: 'revisor_publish_failures_total{kb="tx"}'
        values: _x50 10+60x10
    alert_rule_test:
      - { alertname: RevisorPublishingFails, eval_time: 30m, exp_alerts: [] }
      - alertname: RevisorPublishingFails
        eval_time: 60m
        exp_alerts:
          - exp_labels: { kb: tx, severity: warning }
            exp_annotations:
              summary: The published rules of tx are out of date.
              runbook: docs/runbook.md#revisorpublishingfails
