# For `promtool test rules`. Each test has series that must fire an alert, and some that must not.
rule_files: [../../tools/deploy/alerts.yml]
evaluation_interval: 1m
tests:
  - name: A failover is no outage, but a ledger without a leader is one, even if no node answers
    interval: 1m
    input_series:
      - {series: 'up{ledger="w",instance="a"}', values: 1x30}
      - {series: 'up{ledger="w",instance="b"}', values: 1x9 0x20}
      - {series: 'hotledger_serving{ledger="w",instance="a"}', values: 1 1 0 0x4 1 1 0x20}
      - {series: 'hotledger_serving{ledger="w",instance="b"}', values: 0 0 0 1x4 0 0 stale}
      - {series: 'up{ledger="other",instance="a"}', values: 1x30}
      - {series: 'hotledger_serving{ledger="other",instance="a"}', values: 1x30}
      - {series: 'up{ledger="gone",instance="a"}', values: 0x30}
    alert_rule_test:
      - alertname: HotledgerNotServing
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: gone}
            exp_annotations:
              summary: No node of gone takes commands.
              description: Check that the daemons run. In a cluster, check etcd, and read `problem` in `hotledger status`.
      - alertname: HotledgerNotServing
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: gone}
            exp_annotations:
              summary: No node of gone takes commands.
              description: Check that the daemons run. In a cluster, check etcd, and read `problem` in `hotledger status`.
          - exp_labels: {severity: critical, ledger: w}
            exp_annotations:
              summary: No node of w takes commands.
              description: Check that the daemons run. In a cluster, check etcd, and read `problem` in `hotledger status`.
      - {alertname: HotledgerNodeDown, eval_time: 4m, exp_alerts: []}
      - alertname: HotledgerNodeDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: gone, instance: a}
            exp_annotations:
              summary: Prometheus can't reach a.
              description: Start the daemon again. Its log says why it stopped.
          - exp_labels: {severity: warning, ledger: w, instance: b}
            exp_annotations:
              summary: Prometheus can't reach b.
              description: Start the daemon again. Its log says why it stopped.

  - name: Three restarts in half an hour are too many
    interval: 1m
    input_series:
      - {series: 'hotledger_uptime_seconds{ledger="w",instance="a"}', values: 900 10 70 10 70 10}
      - {series: 'hotledger_uptime_seconds{ledger="w",instance="b"}', values: 900 10 70 10 70 130}
    alert_rule_test:
      - alertname: HotledgerRestarting
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: a}
            exp_annotations:
              summary: The daemon on a keeps restarting.
              description: Read its log, and check whether it is being killed for its memory use.

  - name: Writes count as refused only on the node that serves
    interval: 1m
    input_series:
      - {series: 'hotledger_writes_refused{ledger="w",instance="a"}', values: 0x4 1x5}
      - {series: 'hotledger_serving{ledger="w",instance="a"}', values: 1x10}
      - {series: 'hotledger_writes_refused{ledger="w",instance="b"}', values: 1x10}
      - {series: 'hotledger_serving{ledger="w",instance="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: HotledgerWritesRefused, eval_time: 4m, exp_alerts: []}
      - alertname: HotledgerWritesRefused
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: w, instance: a}
            exp_annotations:
              summary: New writes to w are refused.
              description: Memory, the disk or etcd is full, or the disk is read-only. The log says which.

  - name: Rejected commands count, and refusals for lack of funds don't
    interval: 1m
    input_series:
      - {series: 'hotledger_commands_total{ledger="w",instance="a",status="ok"}', values: 0+940x20}
      - {series: 'hotledger_commands_total{ledger="w",instance="a",status="rate_limited"}', values: 0+60x20}
      - {series: 'hotledger_commands_total{ledger="other",instance="a",status="insufficient_funds"}', values: 0+960x20}
      - {series: 'hotledger_commands_total{ledger="other",instance="a",status="overloaded"}', values: 0+40x20}
    alert_rule_test:
      - {alertname: HotledgerRejectingCommands, eval_time: 9m, exp_alerts: []}
      - alertname: HotledgerRejectingCommands
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: Clients of w must send over 5% of their commands again.
              description: Compare the load in `hotledger status` with the limits in `hotledger flow`.

  - name: A node is slow if over 1% of its commands are
    interval: 1m
    input_series:
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="a",le="0.1"}', values: 0+980x20}
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="a",le="1"}', values: 0+1000x20}
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="a",le="+Inf"}', values: 0+1000x20}
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="b",le="0.1"}', values: 0+995x20}
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="b",le="1"}', values: 0+1000x20}
      - {series: 'hotledger_latency_seconds_bucket{ledger="w",instance="b",le="+Inf"}', values: 0+1000x20}
    alert_rule_test:
      - alertname: HotledgerSlow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: a}
            exp_annotations:
              summary: Over 1% of commands take more than 100 ms on a.
              description: If syncs are slow too, the cause is the disk or etcd. Otherwise, check the CPU.

  - name: A clock that is behind counts too
    interval: 1m
    input_series:
      - {series: 'hotledger_clock_skew_seconds{ledger="w",instance="a"}', values: -4000x10}
      - {series: 'hotledger_clock_skew_seconds{ledger="w",instance="b"}', values: 0x10}
    alert_rule_test:
      - {alertname: HotledgerClockSkew, eval_time: 4m, exp_alerts: []}
      - alertname: HotledgerClockSkew
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: a}
            exp_annotations:
              summary: The wall clock of a disagrees with the ledger's time.
              description: Correct that clock. If it is right, `hotledger status` says how to accept it.

  - name: More accounts need more free disk, and memory must cover twice its reserve
    interval: 1m
    input_series:
      - {series: 'hotledger_disk_free_bytes{ledger="w",instance="a"}', values: 3e9x20}
      - {series: 'hotledger_accounts{ledger="w",instance="a"}', values: 1e7x20}
      - {series: 'hotledger_disk_free_bytes{ledger="w",instance="b"}', values: 3e9x20}
      - {series: 'hotledger_accounts{ledger="w",instance="b"}', values: 1000x20}
      - {series: 'hotledger_memory_free_bytes{ledger="w",instance="a"}', values: 250e6x20}
      - {series: 'hotledger_memory_reserved_bytes{ledger="w",instance="a"}', values: 135e6x20}
      - {series: 'hotledger_memory_free_bytes{ledger="w",instance="b"}', values: 280e6x20}
      - {series: 'hotledger_memory_reserved_bytes{ledger="w",instance="b"}', values: 135e6x20}
    alert_rule_test:
      - alertname: HotledgerDiskLow
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: w, instance: a}
            exp_annotations:
              summary: The disk of a is nearly full.
              description: Enlarge it, or set a retention with `hotledger retain`, before writes are refused.
      - alertname: HotledgerMemoryLow
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: w, instance: a}
            exp_annotations:
              summary: The daemon on a is close to its memory limit.
              description: Raise the limit before writes are refused.

  - name: A forecast must stay under a week for an hour
    interval: 5m
    input_series:
      - {series: 'hotledger_disk_full_in_seconds{ledger="w",instance="a"}', values: 500000x15}
      - {series: 'hotledger_disk_full_in_seconds{ledger="w",instance="b"}', values: 500000x5 Inf 500000x8}
      - {series: 'hotledger_memory_full_in_seconds{ledger="w",instance="a"}', values: 700000x15}
      - {series: 'hotledger_memory_full_in_seconds{ledger="w",instance="b"}', values: 500000x15}
    alert_rule_test:
      - alertname: HotledgerDiskFilling
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: a}
            exp_annotations:
              summary: The disk of a will be full within a week.
              description: Enlarge it, or set `history_ms` with `hotledger retain`.
      - alertname: HotledgerMemoryFilling
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: b}
            exp_annotations:
              summary: The daemon on b will reach its memory limit within a week.
              description: Raise the limit, or set `keys_ms` with `hotledger retain`.

  - name: The figures of a standby don't count for the archive or the mirrors
    interval: 1m
    input_series:
      - {series: 'hotledger_serving{ledger="w",instance="a"}', values: 1x30}
      - {series: 'hotledger_archive_lag_seconds{ledger="w",instance="a"}', values: 2x9 61x5 0x14}
      - {series: 'hotledger_archive_failing{ledger="w",instance="a"}', values: 0x19 1x10}
      - {series: 'hotledger_mirror_lag_seconds{ledger="w",instance="a"}', values: 2x9 61+60x20}
      - {series: 'hotledger_serving{ledger="w",instance="b"}', values: 0x30}
      - {series: 'hotledger_archive_lag_seconds{ledger="w",instance="b"}', values: 300x30}
      - {series: 'hotledger_mirror_lag_seconds{ledger="w",instance="b"}', values: 300x30}
    alert_rule_test:
      - {alertname: HotledgerArchiveBehind, eval_time: 9m, exp_alerts: []}
      - alertname: HotledgerArchiveBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: The archive of w is behind, or can't be used.
              description: Read `archive_problem` in `hotledger status --json`. The node keeps all that the archive lacks.
      - {alertname: HotledgerArchiveBehind, eval_time: 19m, exp_alerts: []}
      - alertname: HotledgerArchiveBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: The archive of w is behind, or can't be used.
              description: Read `archive_problem` in `hotledger status --json`. The node keeps all that the archive lacks.
      - {alertname: HotledgerMirrorBehind, eval_time: 9m, exp_alerts: []}
      - alertname: HotledgerMirrorBehind
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: A SQL mirror of w is over a minute behind, or has stopped.
              description: Find its name in `hotledger status`. If it was retired, run `hotledger forget-mirror NAME`.

  - name: A daily backup may be two hours late, and an archive needs none
    interval: 5m
    input_series:
      - {series: 'hotledger_serving{ledger="w",instance="a"}', values: 1x80}
      - {series: 'hotledger_has_archive{ledger="w",instance="a"}', values: 0x80}
      - {series: 'hotledger_backup_age_seconds{ledger="w",instance="a"}', values: 86400+300x80}
      - {series: 'hotledger_serving{ledger="bare",instance="a"}', values: 1x80}
      - {series: 'hotledger_has_archive{ledger="bare",instance="a"}', values: 0x80}
      - {series: 'hotledger_backup_age_seconds{ledger="bare",instance="a"}', values: Inf+0x80}
      - {series: 'hotledger_serving{ledger="archived",instance="a"}', values: 1x80}
      - {series: 'hotledger_has_archive{ledger="archived",instance="a"}', values: 1x80}
      - {series: 'hotledger_backup_age_seconds{ledger="archived",instance="a"}', values: Inf+0x80}
    alert_rule_test:
      - {alertname: HotledgerBackupOld, eval_time: 2h, exp_alerts: []}
      - alertname: HotledgerBackupOld
        eval_time: 3h
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: The last backup of w is over 26 hours old.
              description: Find out why `hotledger backup` has not run, or has failed.
      - {alertname: HotledgerNoBackup, eval_time: 5h, exp_alerts: []}
      - alertname: HotledgerNoBackup
        eval_time: 6h
        exp_alerts:
          - exp_labels: {severity: warning, ledger: bare}
            exp_annotations:
              summary: The ledger bare has no archive, and knows of no backup.
              description: Run `hotledger backup --server` every day, or serve the ledger with `--archive`.

  - name: A leader needs a standby that is ready, and a single daemon needs none
    interval: 1m
    input_series:
      - {series: 'hotledger_role{ledger="w",instance="a",role="leader"}', values: 1x30}
      - {series: 'hotledger_role{ledger="w",instance="a",role="standby"}', values: 0x30}
      - {series: 'hotledger_ready{ledger="w",instance="a"}', values: 1x30}
      - {series: 'hotledger_role{ledger="w",instance="b",role="standby"}', values: 1x30}
      - {series: 'hotledger_ready{ledger="w",instance="b"}', values: 1x9 0x20}
      - {series: 'hotledger_role{ledger="single",instance="a",role="leader"}', values: 0x30}
      - {series: 'hotledger_role{ledger="single",instance="a",role="standby"}', values: 0x30}
      - {series: 'hotledger_ready{ledger="single",instance="a"}', values: 0x30}
    alert_rule_test:
      - {alertname: HotledgerNoStandby, eval_time: 14m, exp_alerts: []}
      - alertname: HotledgerNoStandby
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: w}
            exp_annotations:
              summary: No standby of w is ready to take over.
              description: Start a standby. Without one, the shared log grows until writes are refused.
      - {alertname: HotledgerStandbyBehind, eval_time: 19m, exp_alerts: []}
      - alertname: HotledgerStandbyBehind
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w, instance: b}
            exp_annotations:
              summary: The standby b is behind, or can't reach etcd.
              description: Run `hotledger status` on that node.

  - name: etcd is reported once for all nodes
    interval: 1m
    input_series:
      - {series: 'hotledger_etcd_compaction_overdue{ledger="w",instance="a"}', values: 1x20}
      - {series: 'hotledger_etcd_out_of_space{ledger="w",instance="a"}', values: 0x9 1x10}
      - {series: 'hotledger_etcd_out_of_space{ledger="w",instance="b"}', values: 0x9 1x10}
    alert_rule_test:
      - {alertname: HotledgerEtcdNotCompacted, eval_time: 14m, exp_alerts: []}
      - alertname: HotledgerEtcdNotCompacted
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, ledger: w}
            exp_annotations:
              summary: Nothing compacts the etcd of w, so it will fill up.
              description: Give etcd `--auto-compaction-mode periodic --auto-compaction-retention 5s`.
      - {alertname: HotledgerEtcdFull, eval_time: 9m, exp_alerts: []}
      - alertname: HotledgerEtcdFull
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, ledger: w}
            exp_annotations:
              summary: The etcd of w is full, so writes are refused and no standby can take over.
              description: Compact and defragment etcd, and then run `etcdctl alarm disarm`.
