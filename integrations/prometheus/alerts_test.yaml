# promtool test rules integrations/prometheus/alerts_test.yaml
# Each check lists all that fires at one moment.
rule_files: [alerts.yaml]
tests:
  - name: a rolling restart and a drain raise nothing
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'up{job="hicam", instance="b"}', values: 1x9 0x2 1x50}
      - {series: 'hicam_zookeeper_registered{job="hicam", instance="a"}', values: 1x9 0x2 1x50}
      - {series: 'hicam_held_wait_seconds{job="hicam", instance="a"}', values: 0x9 60+60x3 0x50}
      - {series: 'hicam_feed_age_seconds{job="hicam", instance="a", store="sets"}', values: 3x9 70+60x2 3x50}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="closing"}', values: 0+9x60}
      - {series: 'hicam_delivery_failures_total{job="hicam", instance="a", sink="kafka"}', values: 0x9 4x50}
      - {series: 'hicam_draining{job="hicam", instance="a"}', values: 0x5 1x10}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 14m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: one server goes down, and then the other
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1 0x40}
      - {series: 'up{job="hicam", instance="b"}', values: 1x19 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="HicamDown"}', value: 1}
      - expr: *firing
        eval_time: 26m
        exp_samples:
          - {labels: '{alertname="HicamDown"}', value: 2}
          - {labels: '{alertname="HicamAbsent"}', value: 1}

  - name: no server is found
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="HicamAbsent"}', value: 1}

  - name: each lack of room fires at once
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="disk"}', values: 0x4 1+1x5 6x20}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="outbox_full"}', values: 0x4 1+1x5 6x20}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="ids_full"}', values: 0x4 1+1x5 6x20}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="held_full"}', values: 0x4 1+1x5 6x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="HicamReducerFull"}', value: 4}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: failures fire if they last, and resolve when they end
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'hicam_secret_reload_failures_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_requests_denied_total{job="hicam", instance="a", reason="no_token"}', values: 0+1x30 30x30}
      - {series: 'hicam_cut_failures_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="busy"}', values: 0+1x30 30x30}
      - {series: 'hicam_batches_refused_total{job="hicam", instance="a", reason="invalid"}', values: 0+1x30 30x30}
      - {series: 'hicam_points_overflowed_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_delivery_failures_total{job="hicam", instance="a", sink="kafka"}', values: 0+1x30 30x30}
      - {series: 'hicam_store_failures_total{job="hicam", instance="a", step="archive"}', values: 0+1x30 30x30}
      - {series: 'hicam_sets_upkeep_failures_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_progress_failures_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_sets_publish_failures_total{job="hicam", instance="a"}', values: 0+1x30 30x30}
      - {series: 'hicam_alerts_failures_total{job="hicam", instance="a", step="send"}', values: 0+1x30 30x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="HicamSecretNotReloaded"}', value: 1}
          - {labels: '{alertname="HicamRequestsDenied"}', value: 1}
          - {labels: '{alertname="HicamCannotFlush"}', value: 1}
          - {labels: '{alertname="HicamReducerBusy"}', value: 1}
          - {labels: '{alertname="HicamBadBatches"}', value: 1}
          - {labels: '{alertname="HicamAppPastItsCap"}', value: 1}
          - {labels: '{alertname="HicamCannotDeliver"}', value: 1}
          - {labels: '{alertname="HicamStoreFails"}', value: 1}
          - {labels: '{alertname="HicamSetStoreFails"}', value: 1}
          - {labels: '{alertname="HicamProgressNotWritten"}', value: 1}
          - {labels: '{alertname="HicamTotalsNotPublished"}', value: 1}
          - {labels: '{alertname="HicamQuotaAlertsFail"}', value: 1}
      - expr: *firing
        eval_time: 50m
        exp_samples: []

  - name: states fire if they last
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'hicam_config_last_reload_successful{job="hicam", instance="a"}', values: 0x40 1x9}
      - {series: 'hicam_zookeeper_registered{job="hicam", instance="a"}', values: 0x40 1x9}
      - {series: 'hicam_held_wait_seconds{job="hicam", instance="a"}', values: 0+60x40 0x9}
      - {series: 'hicam_draining{job="hicam", instance="a"}', values: 1x40 0x9}
      - {series: 'hicam_publisher_state{job="hicam", instance="a", state="standby"}', values: 1x40 0x9}
      - {series: 'hicam_publisher_state{job="hicam", instance="a", state="publishing"}', values: 0x40 1x9}
      - {series: 'hicam_feed_age_seconds{job="hicam", instance="a", store="sets"}', values: 0+60x40 3x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="HicamConfigNotReloaded"}', value: 1}
          - {labels: '{alertname="HicamNotRegistered"}', value: 1}
          - {labels: '{alertname="HicamFeedStalled"}', value: 1}
      - expr: *firing
        eval_time: 31m
        exp_samples:
          - {labels: '{alertname="HicamConfigNotReloaded"}', value: 1}
          - {labels: '{alertname="HicamNotRegistered"}', value: 1}
          - {labels: '{alertname="HicamFeedStalled"}', value: 1}
          - {labels: '{alertname="HicamHomeAway"}', value: 1}
          - {labels: '{alertname="HicamDrainStuck"}', value: 1}
          - {labels: '{alertname="HicamNotPublisher"}', value: 1}
      - expr: *firing
        eval_time: 45m
        exp_samples: []

  - name: a certificate enters its last week after 10 minutes, and is renewed
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'hicam_tls_certificate_expiry_timestamp_seconds{job="hicam", instance="a"}', values: 605400x30 7776000x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="HicamCertificateExpires"}', value: 1}
      - expr: *firing
        eval_time: 35m
        exp_samples: []

  - name: one rare event fires for an hour
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'process_start_time_seconds{job="hicam", instance="a"}', values: 0x200}
      - {series: 'hicam_events_rejected_total{job="hicam", instance="a"}', values: 0x69 1x100}
      - {series: 'hicam_batches_in_doubt_total{job="hicam", instance="a"}', values: 0x69 1x100}
      - {series: 'hicam_held_conflicts_total{job="hicam", instance="a"}', values: 0x69 1x100}
      - {series: 'hicam_damage_total{job="hicam", instance="a", part="reducer"}', values: 0x69 1x100}
      - {series: 'hicam_feed_gaps_total{job="hicam", instance="a", store="sets"}', values: 0x69 1x100}
      - {series: 'hicam_feed_skipped_total{job="hicam", instance="a", store="sets"}', values: 0x69 1x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 69m
        exp_samples: []
      - expr: *firing
        eval_time: 71m
        exp_samples:
          - {labels: '{alertname="HicamEventsRejected"}', value: 1}
          - {labels: '{alertname="HicamBatchesInDoubt"}', value: 1}
          - {labels: '{alertname="HicamHeldConflicts"}', value: 1}
          - {labels: '{alertname="HicamDamage"}', value: 1}
          - {labels: '{alertname="HicamFeedGap"}', value: 1}
          - {labels: '{alertname="HicamEventsSkipped"}', value: 1}
      - expr: *firing
        eval_time: 135m
        exp_samples: []

  - name: so does one from before the first scrape
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'process_start_time_seconds{job="hicam", instance="a"}', values: 0x200}
      - {series: 'hicam_events_rejected_total{job="hicam", instance="a"}', values: 1x100}
      - {series: 'hicam_batches_in_doubt_total{job="hicam", instance="a"}', values: 1x100}
      - {series: 'hicam_held_conflicts_total{job="hicam", instance="a"}', values: 1x100}
      - {series: 'hicam_damage_total{job="hicam", instance="a", part="reducer"}', values: 1x100}
      - {series: 'hicam_feed_gaps_total{job="hicam", instance="a", store="sets"}', values: 1x100}
      - {series: 'hicam_feed_skipped_total{job="hicam", instance="a", store="sets"}', values: 1x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="HicamEventsRejected"}', value: 1}
          - {labels: '{alertname="HicamBatchesInDoubt"}', value: 1}
          - {labels: '{alertname="HicamHeldConflicts"}', value: 1}
          - {labels: '{alertname="HicamDamage"}', value: 1}
          - {labels: '{alertname="HicamFeedGap"}', value: 1}
          - {labels: '{alertname="HicamEventsSkipped"}', value: 1}
      - expr: *firing
        eval_time: 65m
        exp_samples: []

  - name: a clock jumps a day ahead and is put right, and a sender's is in 1970
    interval: 1m
    input_series:
      - {series: 'up{job="hicam", instance="a"}', values: 1x200}
      - {series: 'hicam_clock_time_seconds{job="hicam", instance="a", role="query"}', values: 0+60x9 87000+60x9 1200+60x100}
      - {series: 'hicam_clock_skew_seconds{job="hicam", instance="a", role="query"}', values: 0x9 86400x9 0x100}
      - {series: 'hicam_batches_past_retention_total{job="hicam", instance="a"}', values: 0x29 1x100}
    promql_expr_test:
      - expr: *firing
        eval_time: 9m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="HicamClockWrong"}', value: 1}
          - {labels: '{alertname="HicamClockJumped"}', value: 1}
      - expr: *firing
        eval_time: 32m
        exp_samples:
          - {labels: '{alertname="HicamBatchesPastRetention"}', value: 1}
      - expr: *firing
        eval_time: 95m
        exp_samples: []
