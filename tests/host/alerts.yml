# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". The host "ill" gives cause for every alert, and "well" for none.
rule_files: [../../packaging/prometheus/samptrace.rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'samptrace_locks_oldest_wait_seconds{instance="ill"}', values: 30x30}
      - {series: 'samptrace_locks_oldest_wait_seconds{instance="well"}', values: 0.2x30}
      - {series: 'samptrace_top_locks_wait_seconds_total{instance="ill",lock="inode.i_rwsem"}', values: 0+120x30}
      # A reset, and later a burst that is over in three minutes.
      - {series: 'samptrace_top_locks_wait_seconds_total{instance="well",lock="rq_lock"}', values: 9000+6x4 0+6x9 600+600x2 1806+6x12}
      - {series: 'samptrace_cgroup_locks_wait_seconds_total{instance="ill",cgroup="/a",type="mutex"}', values: 0+48x30}
      - {series: 'samptrace_cgroup_locks_wait_seconds_total{instance="ill",cgroup="/a",type="rwsem:W"}', values: 0+42x30}
      - {series: 'samptrace_cgroup_locks_wait_seconds_total{instance="well",cgroup="/a",type="mutex"}', values: 0+48x30}
      - {series: 'samptrace_cgroup_info{instance="ill",cgroup="/a",name="shop"}', values: 1x30}
      - {series: 'samptrace_cgroup_info{instance="well",cgroup="/a",name="shop"}', values: 1x30}
      - {series: 'samptrace_missed_events_total{instance="ill"}', values: 0x10 7x19}
      - {series: 'samptrace_missed_events_total{instance="well"}', values: 7x30}
      - {series: 'samptrace_totals_full{instance="ill",view="mmap"}', values: 1x30}
      - {series: 'samptrace_totals_full{instance="well",view="mmap"}', values: 0x30}
      - {series: 'samptrace_armed_seconds_total{instance="ill"}', values: 500x30}
      - {series: 'samptrace_armed_seconds_total{instance="well"}', values: 500+60x9 0+60x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: SamptraceLockStuck
        exp_alerts:
          - exp_labels: {instance: ill, severity: critical}
            exp_annotations:
              summary: A task on ill has been waiting for a kernel lock for 30s.
              action: Run 'samptrace-ctl report locks' there, which lists the waits in progress.
      - eval_time: 20m
        alertname: SamptraceLockContended
        exp_alerts:
          - exp_labels: {instance: ill, lock: inode.i_rwsem, severity: warning}
            exp_annotations:
              summary: 2.0 tasks on ill are waiting for inode.i_rwsem, on average.
              action: Run 'samptrace-ctl report locks --by lock,stack -d 10' there.
      - eval_time: 20m
        alertname: SamptraceCgroupWaitsForLocks
        exp_alerts:
          - exp_labels: {instance: ill, cgroup: /a, name: shop, severity: warning}
            exp_annotations:
              summary: 1.5 tasks of shop on ill are waiting for kernel locks, on average.
              action: Run 'samptrace-ctl report locks --cgroup /a' there.
      - eval_time: 20m
        alertname: SamptraceEventsLost
        exp_alerts:
          - exp_labels: {instance: ill, severity: info}
            exp_annotations:
              summary: samptrace on ill has lost events, so its counts are too low.
              action: Run 'samptrace-ctl status' there, which shows the probes.
      - eval_time: 20m
        alertname: SamptraceTotalsFull
        exp_alerts:
          - exp_labels: {instance: ill, view: mmap, severity: info}
            exp_annotations:
              summary: The totals of mmap on ill have no room for new names.
              action: Run 'samptrace-ctl reset' there.
      - eval_time: 20m
        alertname: SamptraceNotCounting
        exp_alerts:
          - exp_labels: {instance: ill, severity: warning}
            exp_annotations:
              summary: samptrace on ill has no probe armed, or its file is no longer written.
              action: Run 'samptrace-ctl status' and 'systemctl status samptrace-prometheus' there.
