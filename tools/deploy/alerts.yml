# Prometheus alert rules for hotledger. docs/monitoring.md says how to load them.
#
# Every target needs the label `ledger`, which is the same on all nodes of one cluster.
groups:
  - name: hotledger-availability
    rules:
      - alert: HotledgerNotServing
        expr: |
          count by (ledger) (up{ledger!=""})
          unless max by (ledger) (hotledger_serving) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No node of {{ $labels.ledger }} takes commands.
          description: Check that the daemons run. In a cluster, check etcd, and read `problem` in `hotledger status`.
      - alert: HotledgerNodeDown
        expr: up{ledger!=""} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Prometheus can't reach {{ $labels.instance }}.
          description: Start the daemon again. Its log says why it stopped.
      - alert: HotledgerRestarting
        expr: resets(hotledger_uptime_seconds[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} keeps restarting.
          description: Read its log, and check whether it is being killed for its memory use.
      - alert: HotledgerWritesRefused
        expr: hotledger_writes_refused == 1 and hotledger_serving == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: New writes to {{ $labels.ledger }} are refused.
          description: Memory, the disk or etcd is full, or the disk is read-only. The log says which.
      - alert: HotledgerRejectingCommands
        expr: |
          sum by (ledger) (rate(hotledger_commands_total{status=~"overloaded|rate_limited|outcome_unknown"}[5m]))
          / sum by (ledger) (rate(hotledger_commands_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Clients of {{ $labels.ledger }} must send over 5% of their commands again.
          description: Compare the load in `hotledger status` with the limits in `hotledger flow`.
      - alert: HotledgerSlow
        expr: histogram_quantile(0.99, rate(hotledger_latency_seconds_bucket[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of commands take more than 100 ms on {{ $labels.instance }}.
          description: If syncs are slow too, the cause is the disk or etcd. Otherwise, check the CPU.
      - alert: HotledgerClockSkew
        expr: hotledger_clock_skew_seconds != 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The wall clock of {{ $labels.instance }} disagrees with the ledger's time.
          description: Correct that clock. If it is right, `hotledger status` says how to accept it.

  - name: hotledger-capacity
    rules:
      # Writes stop at 256 MiB plus 128 bytes for each account.
      - alert: HotledgerDiskLow
        expr: hotledger_disk_free_bytes < 2 * 1024^3 + 128 * hotledger_accounts
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The disk of {{ $labels.instance }} is nearly full.
          description: Enlarge it, or set a retention with `hotledger retain`, before writes are refused.
      - alert: HotledgerDiskFilling
        expr: hotledger_disk_full_in_seconds < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The disk of {{ $labels.instance }} will be full within a week.
          description: Enlarge it, or set `history_ms` with `hotledger retain`.
      # Making a snapshot can use the reserve, so with less than twice that, writes may stop for a while.
      - alert: HotledgerMemoryLow
        expr: hotledger_memory_free_bytes < 2 * hotledger_memory_reserved_bytes
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: The daemon on {{ $labels.instance }} is close to its memory limit.
          description: Raise the limit before writes are refused.
      - alert: HotledgerMemoryFilling
        expr: hotledger_memory_full_in_seconds < 7 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The daemon on {{ $labels.instance }} will reach its memory limit within a week.
          description: Raise the limit, or set `keys_ms` with `hotledger retain`.

  # Only the node that serves has current figures for these.
  - name: hotledger-copies
    rules:
      - alert: HotledgerArchiveBehind
        expr: |
          max by (ledger) (
            (hotledger_archive_lag_seconds > 60 or hotledger_archive_failing == 1) and hotledger_serving == 1
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The archive of {{ $labels.ledger }} is behind, or can't be used.
          description: Read `archive_problem` in `hotledger status --json`. The node keeps all that the archive lacks.
      - alert: HotledgerBackupOld
        expr: max by (ledger) (hotledger_backup_age_seconds < +Inf and hotledger_serving == 1) > 26 * 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The last backup of {{ $labels.ledger }} is over 26 hours old.
          description: Find out why `hotledger backup` has not run, or has failed.
      - alert: HotledgerNoBackup
        expr: |
          min by (ledger) (hotledger_backup_age_seconds) == +Inf
          and max by (ledger) (hotledger_has_archive) == 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: The ledger {{ $labels.ledger }} has no archive, and knows of no backup.
          description: Run `hotledger backup --server` every day, or serve the ledger with `--archive`.
      - alert: HotledgerMirrorBehind
        expr: max by (ledger) (hotledger_mirror_lag_seconds and hotledger_serving == 1) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A SQL mirror of {{ $labels.ledger }} is over a minute behind, or has stopped.
          description: Find its name in `hotledger status`. If it was retired, run `hotledger forget-mirror NAME`.

  - name: hotledger-cluster
    rules:
      - alert: HotledgerNoStandby
        expr: |
          max by (ledger) (hotledger_role{role="leader"}) == 1
          unless max by (ledger) (hotledger_role{role="standby"} and ignoring (role) hotledger_ready == 1) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No standby of {{ $labels.ledger }} is ready to take over.
          description: Start a standby. Without one, the shared log grows until writes are refused.
      - alert: HotledgerStandbyBehind
        expr: hotledger_ready == 0 and ignoring (role) hotledger_role{role="standby"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The standby {{ $labels.instance }} is behind, or can't reach etcd.
          description: Run `hotledger status` on that node.
      - alert: HotledgerEtcdNotCompacted
        expr: max by (ledger) (hotledger_etcd_compaction_overdue) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Nothing compacts the etcd of {{ $labels.ledger }}, so it will fill up.
          description: Give etcd `--auto-compaction-mode periodic --auto-compaction-retention 5s`.
      - alert: HotledgerEtcdFull
        expr: max by (ledger) (hotledger_etcd_out_of_space) == 1
        labels: {severity: critical}
        annotations:
          summary: The etcd of {{ $labels.ledger }} is full, so writes are refused and no standby can take over.
          description: Compact and defragment etcd, and then run `etcdctl alarm disarm`.
