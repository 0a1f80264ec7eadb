# Alerts on HiCam's own /metrics, scraped as the job hicam.
#
# A rare event, such as a gap, is often counted at start-up, before the first scrape, where
# increase() cannot see it. So for a server's first hour, any count at all raises its alert.
groups:
  - name: hicam-servers
    rules:
      - alert: HicamDown
        expr: up{job="hicam"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-server-is-down
      - alert: HicamAbsent
        expr: absent(up{job="hicam"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No HiCam server answers scrapes."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-server-is-down
      - alert: HicamConfigNotReloaded
        expr: hicam_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs on an older configuration."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-reload-fails
      - alert: HicamSecretNotReloaded
        expr: rate(hicam_secret_reload_failures_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not read new tokens or a new certificate."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-reload-fails
      - alert: HicamCertificateExpires
        expr: hicam_tls_certificate_expiry_timestamp_seconds - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} has less than 7 days left."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#requests-are-denied
      - alert: HicamRequestsDenied
        expr: rate(hicam_requests_denied_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} denies requests: {{ $labels.reason }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#requests-are-denied
      - alert: HicamClockWrong
        expr: abs(hicam_clock_time_seconds - timestamp(hicam_clock_time_seconds)) > 300
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The clock of {{ $labels.instance }} differs from that of Prometheus by {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-clock-is-wrong
      - alert: HicamClockJumped
        expr: abs(hicam_clock_skew_seconds) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} has jumped, or the server was down, by {{ $value | humanizeDuration }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-clock-is-wrong

  - name: hicam-reducers
    rules:
      - alert: HicamReducerFull
        expr: rate(hicam_batches_refused_total{reason=~"disk|outbox_full|ids_full|held_full"}[5m]) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has no room for batches: {{ $labels.reason }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-reducer-has-no-room
      - alert: HicamCannotFlush
        expr: rate(hicam_cut_failures_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store its flushes."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-reducer-has-no-room
      - alert: HicamReducerBusy
        expr: rate(hicam_batches_refused_total{reason="busy"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 429."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-reducer-is-overloaded
      - alert: HicamBadBatches
        expr: rate(hicam_batches_refused_total{reason=~"invalid|too_large|encoding|conflict"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refuses batches for good: {{ $labels.reason }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#batches-are-refused-or-folded
      - alert: HicamBatchesPastRetention
        expr: |-
          increase(hicam_batches_past_retention_total[1h]) > 0
          or (hicam_batches_past_retention_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} gets batches that are dated past retention."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-clock-is-wrong
      - alert: HicamAppPastItsCap
        expr: rate(hicam_points_overflowed_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} folds the paths of an app into (other)."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#batches-are-refused-or-folded
      - alert: HicamCannotDeliver
        expr: rate(hicam_delivery_failures_total[5m]) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot deliver to {{ $labels.sink }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#events-are-not-delivered
      - alert: HicamEventsRejected
        expr: |-
          increase(hicam_events_rejected_total[1h]) > 0
          or (hicam_events_rejected_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has set events aside that Kafka refused."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#events-are-not-delivered

  - name: hicam-cluster
    rules:
      - alert: HicamNotRegistered
        expr: hicam_zookeeper_registered == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not in ZooKeeper."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#zookeeper-is-away
      - alert: HicamHomeAway
        expr: hicam_held_wait_seconds > 900
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has held batches for another reducer for over 15 minutes."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-home-is-away
      - alert: HicamBatchesInDoubt
        expr: |-
          increase(hicam_batches_in_doubt_total[1h]) > 0
          or (hicam_batches_in_doubt_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has counted batches that may have been counted before."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-home-is-away
      - alert: HicamDamage
        expr: |-
          increase(hicam_damage_total[1h]) > 0
          or (hicam_damage_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has found damaged files in its data directory ({{ $labels.part }})."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-file-is-damaged
      - alert: HicamHeldConflicts
        expr: |-
          increase(hicam_held_conflicts_total[1h]) > 0
          or (hicam_held_conflicts_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} held batches whose ids their home had seen with another body."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#batches-are-refused-or-folded
      - alert: HicamDrainStuck
        expr: hicam_draining == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has been draining for 30 minutes."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#a-drain-does-not-end

  - name: hicam-query
    rules:
      - alert: HicamFeedStalled
        expr: hicam_feed_age_seconds > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.store }} store of {{ $labels.instance }} is behind."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#answers-are-stale-or-incomplete
      - alert: HicamFeedGap
        expr: |-
          increase(hicam_feed_gaps_total[1h]) > 0
          or (hicam_feed_gaps_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.store }} store of {{ $labels.instance }} lacks acknowledged data."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#answers-are-stale-or-incomplete
      - alert: HicamProgressNotWritten
        expr: rate(hicam_progress_failures_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot write progress records, so answers cannot say that they are complete."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#answers-are-stale-or-incomplete
      - alert: HicamEventsSkipped
        expr: |-
          increase(hicam_feed_skipped_total[1h]) > 0
          or (hicam_feed_skipped_total > 0 and on (job, instance) time() - process_start_time_seconds < 3600)
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.store }} store of {{ $labels.instance }} has passed over records that it cannot read."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#answers-are-stale-or-incomplete
      - alert: HicamStoreFails
        expr: increase(hicam_store_failures_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The metrics store of {{ $labels.instance }} keeps failing at {{ $labels.step }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#upkeep-fails
      - alert: HicamSetStoreFails
        expr: increase(hicam_sets_upkeep_failures_total[15m]) > 0
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "The set store of {{ $labels.instance }} cannot merge or save."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#upkeep-fails
      - alert: HicamTotalsNotPublished
        expr: rate(hicam_sets_publish_failures_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot publish distinct totals."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#upkeep-fails
      - alert: HicamNotPublisher
        expr: hicam_publisher_state{state!="publishing"} == 1
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no --replica, and is {{ $labels.state }}: it writes neither distinct totals nor the archive."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#upkeep-fails
      - alert: HicamQuotaAlertsFail
        expr: rate(hicam_alerts_failures_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The quota and link alerts of {{ $labels.instance }} keep failing at {{ $labels.step }}."
          runbook_url: https://github.com/hicam/hicam/blob/main/docs/operations/failures.md#upkeep-fails
