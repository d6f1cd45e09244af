{{- range $name, $pool := include "taskcore.pools" . | fromJson }}
{{- $args := list "runner" }}
{{- range $pool.sources }}
{{- if not (regexMatch "(?i)\\.ya?ml$" .) }}
{{- $args = append $args . }}
{{- end }}
{{- end }}
{{- range $pool.queues }}
{{- $args = append $args (print "--queue=" .) }}
{{- end }}
{{- range list "processes" "connections" }}
{{- $args = append $args (printf "--%s=%d" . (get $pool . | int)) }}
{{- end }}
{{- $args = append $args (printf "--isolated-processes=%d" (int $pool.isolatedProcesses)) }}
{{- with $pool.slots }}
{{- $args = append $args (printf "--slots=%d" (int .)) }}
{{- end }}
{{- with $pool.maxMemory }}
{{- $args = append $args (print "--max-memory=" .) }}
{{- end }}
{{- with $pool.drainSeconds }}
{{- $args = append $args (printf "--drain=%ds" (int .)) }}
{{- end }}
{{- $args = concat $args (list (printf "--grace=%ds" (int $pool.graceSeconds)) "--ephemeral") }}
{{- $runner := dict "root" $ "component" "runner" "pool" $name "own" $pool "login" $pool.login "args" $args }}
{{- /* Without --drain, a runner waits up to 12 hours for work that is unsafe to redo. After that
it hands its work back, and ends the jobs that were stopped. */}}
{{- $_ := set $runner "service" (dict "graceSeconds" (add ($pool.drainSeconds | default 43200) $pool.graceSeconds 15)) }}
{{- with $pool.runnerFiles }}
{{- $_ = set $runner "files" (print (include "taskcore.name" $) "-runner-" $name) }}
{{- $_ = set $runner "annotations" (dict "checksum/files" (toJson . | sha256sum)) }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "taskcore.metadata" (dict "root" $ "name" (print "runner-" $name)) | nindent 2 }}
data: {{ toJson . }}
{{- end }}
---
{{ include "taskcore.service" $runner }}
{{- end }}
