# SPDX-License-Identifier: GPL-2.0
# Alerts for the counters of samptrace-prometheus.service. The thresholds are a place to start.
groups:
  - name: samptrace
    rules:
      - alert: SamptraceLockStuck
        expr: samptrace_locks_oldest_wait_seconds > 10
        labels: {severity: critical}
        annotations:
          summary: A task on {{ $labels.instance }} has been waiting for a kernel lock for {{ $value | humanizeDuration }}.
          action: Run 'samptrace-ctl report locks' there, which lists the waits in progress.

      # The seconds waited in a second are the number of tasks that wait, on average.
      - alert: SamptraceLockContended
        expr: rate(samptrace_top_locks_wait_seconds_total[5m]) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.1f" }} tasks on {{ $labels.instance }} are waiting for {{ $labels.lock }}, on average.'
          action: Run 'samptrace-ctl report locks --by lock,stack -d 10' there.

      - alert: SamptraceCgroupWaitsForLocks
        expr: |
          sum by (job, instance, cgroup) (rate(samptrace_cgroup_locks_wait_seconds_total[5m]))
            * on (job, instance, cgroup) group_left (name) samptrace_cgroup_info > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ $value | printf "%.1f" }} tasks of {{ $labels.name }} on {{ $labels.instance }} are waiting for kernel locks, on average.'
          action: Run 'samptrace-ctl report locks --cgroup {{ $labels.cgroup }}' there.

      - alert: SamptraceEventsLost
        expr: increase(samptrace_missed_events_total[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: samptrace on {{ $labels.instance }} has lost events, so its counts are too low.
          action: Run 'samptrace-ctl status' there, which shows the probes.

      - alert: SamptraceTotalsFull
        expr: samptrace_totals_full == 1
        labels: {severity: info}
        annotations:
          summary: The totals of {{ $labels.view }} on {{ $labels.instance }} have no room for new names.
          action: Run 'samptrace-ctl reset' there.

      - alert: SamptraceNotCounting
        expr: increase(samptrace_armed_seconds_total[5m]) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: samptrace on {{ $labels.instance }} has no probe armed, or its file is no longer written.
          action: Run 'samptrace-ctl status' and 'systemctl status samptrace-prometheus' there.
