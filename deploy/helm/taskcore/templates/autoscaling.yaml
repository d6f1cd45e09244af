{{- range $name, $pool := include "taskcore.pools" . | fromJson }}
{{- with $pool.autoscaling }}
{{- if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail (printf "runners.%s.autoscaling: minReplicas is above maxReplicas." $name) }}
{{- end }}
{{- $release := include "taskcore.name" $ }}
{{- $queues := ternary ".+" (join "|" $pool.queues | replace "." "[.]") (has "*" $pool.queues) }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "taskcore.metadata" (dict "root" $ "name" (print "runner-" $name)) | nindent 2 }}
spec:
  scaleTargetRef: {name: {{ $release }}-runner-{{ $name }}}
  minReplicaCount: {{ int .minReplicas }}
  maxReplicaCount: {{ int .maxReplicas }}
  triggers:
    - type: prometheus
      metadata:
        serverAddress: {{ required (printf "runners.%s.autoscaling needs a prometheusUrl." $name) .prometheusUrl | quote }}
        threshold: {{ .workPerPod | default (mul $pool.processes ($pool.slots | default 128)) | int | quote }}
        {{- /* With no master scraped, the pool keeps its size. */}}
        ignoreNullValues: "false"
        {{- /* Every master reports the same figures. Running work counts, or a busy pool would shrink. */}}
        query: >-
          sum(max by (__name__, queue) ({
          __name__=~"taskcore_(backlog_runs|backlog_items|running_runs)",
          namespace="{{ $.Release.Namespace }}", pod=~"{{ $release }}-master-.+", queue=~"{{ $queues }}"
          }))
{{- end }}
{{- end }}
{{- end }}
