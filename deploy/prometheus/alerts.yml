# `increase()` misses what a counter counted before its first scrape, and a restart resets the time of
# the last event. So an alert on single events asks for both.
groups:
  - name: revisor
    rules:
      - alert: RevisorDown
        expr: >-
          up{job="revisor"} == 0
          or absent(up{job="revisor"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'revisor does not answer.'
          runbook: docs/runbook.md#revisordown

      - alert: RevisorStoreErrors
        expr: >-
          revisor_store_writable == 0
          or revisor_damaged_kbs > 0
          or increase(revisor_store_errors_total[5m]) > 0
          or time() - (revisor_last_store_error_timestamp_seconds > 0) < 300
        labels: { severity: critical }
        annotations:
          summary: 'The store refuses changes, or is damaged.'
          runbook: docs/runbook.md#revisorstoreerrors

      - alert: RevisorDegradationStuck
        expr: >-
          max without (table) (revisor_cost_degradation_ratio)
          >= ignoring (trigger) revisor_policy_threshold{trigger="degradation"}
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'The cost of {{ $labels.kb }} stays over its threshold.'
          runbook: docs/runbook.md#revisordegradationstuck

      - alert: RevisorStrongUpdatesFailing
        expr: >-
          revisor_strong_update_failing > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Strong updates of {{ $labels.kb }} keep failing.'
          runbook: docs/runbook.md#revisorstrongupdatesfailing

      - alert: RevisorChangesRejected
        expr: >-
          sum without (source) (increase(revisor_rejected_total[15m])) > 0
          or time() - (revisor_last_rejection_timestamp_seconds > 0) < 900
        labels: { severity: warning }
        annotations:
          summary: 'A change to {{ or $labels.kb "a new kb" }} was rejected.'
          runbook: docs/runbook.md#revisorchangesrejected

      - alert: RevisorChangesHeld
        expr: >-
          revisor_held_changes > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'A change to {{ $labels.kb }} waits for an operator.'
          runbook: docs/runbook.md#revisorchangesheld

      - alert: RevisorInboxStalled
        expr: >-
          revisor_inbox_oldest_seconds > 900
          or time() - revisor_inbox_last_scan_timestamp_seconds > 300
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'Files wait in the inbox, or it cannot be listed.'
          runbook: docs/runbook.md#revisorinboxstalled

      - alert: RevisorInboxUnreadable
        expr: >-
          revisor_inbox_unreadable_folders > 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: 'A folder in the inbox cannot be read.'
          runbook: docs/runbook.md#revisorinboxunreadable

      - alert: RevisorInboxUnwatched
        expr: >-
          revisor_inbox_watched == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'Some of the inbox sends no events, so its files are slow to apply.'
          runbook: docs/runbook.md#revisorinboxunwatched

      - alert: RevisorPublishingFails
        expr: >-
          increase(revisor_publish_failures_total[2m]) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'The published rules of {{ $labels.kb }} are out of date.'
          runbook: docs/runbook.md#revisorpublishingfails

      - alert: RevisorPolicyInvalid
        expr: >-
          revisor_policy_valid == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'A policy cannot be read, and the next start would fail.'
          runbook: docs/runbook.md#revisorpolicyinvalid
