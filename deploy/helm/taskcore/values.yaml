# docs/deploy.md and docs/reference/deploy.md explain these.

# Required. No image is published: build the Dockerfile, and push it to your own registry.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# Existing Secrets, whose keys are TASKCORE_DATABASE_URL, TASKCORE_BROKER_URL and, with a pooler,
# TASKCORE_DATABASE_DIRECT_URL. `taskcore roles` writes those of the master and the runner.
logins:
  owner: taskcore-owner # only migrates and applies, and needs no broker
  ownerFiles: [] # Secrets for /run/secrets/NAME that only the owner gets, such as its client certificate
  master: taskcore-master # scanners too
  runner: taskcore-runner

# The authority that signed each server's certificate: {secret: NAME} or {configMap: NAME}, and a
# `key` if that is not ca.crt.
tls:
  database: {}
  broker: {}

# For every pod, such as TASKCORE_RETENTION: 90d.
env: {}

podSecurityContext:
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001

# The cluster's primary family, on which pods listen: IPv4 or IPv6.
ipFamily: IPv4

# How long `migrate`, or one `apply`, may take. Give Helm a --timeout to match.
hookTimeoutSeconds: 300

# `master`, `scanner` and each pool also take: env, secretEnv, secretFiles, volumes, volumeMounts,
# serviceAccountName, podLabels, podAnnotations, nodeSelector, tolerations, affinity and
# priorityClassName.
master:
  replicas: 2
  resources:
    requests: {cpu: 200m, memory: 256Mi}
    limits: {memory: 1Gi}

scanner:
  replicas: 2
  resources:
    requests: {cpu: 20m, memory: 96Mi}
    limits: {memory: 256Mi}

# Pools of runners, by name. Each may set any key of `runnerDefaults`. `default: null` removes this one.
runners:
  default: {}

runnerDefaults:
  image: "" # the one above
  login: "" # logins.runner
  queues: [] # the one with the pool's name
  sources: [] # in the image: .py files, module:app and .yaml files
  files: {} # name: text. The .py and .yaml files among them are sources too
  apply:
    enabled: true
    prune: false
    strandTimers: false
    order: 0 # lower first, for a pool whose tasks wait for another pool's
  replicas: 2
  processes: 0 # one for each core of the CPU limit, or else of the request
  slots: null # for each process. Unset: 128, and quick runs are claimed a few for each slot
  connections: 8
  isolatedProcesses: 16 # the most for isolated calls
  maxMemory: null # such as 512Mi: a worker process that uses more is replaced
  drainSeconds: null # for all work. Unset: 30, and 12 hours for work that is unsafe to redo
  graceSeconds: 10
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 2Gi}
  autoscaling: # by KEDA, in place of `replicas`
    enabled: false
    prometheusUrl: ""
    minReplicas: 1
    maxReplicas: 10
    workPerPod: 0 # runs that are due or running, and items that wait. 0: as many as a pod has slots

# The console's address, for the links in alerts. By default, that of the Ingress.
publicUrl: ""

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: "" # the controller's default certificate
  annotations: {}

networkPolicy:
  enabled: false
  consoleFrom: [] # peers that may reach the masters
  metricsFrom: [] # peers that may reach every pod
  egress: [] # rules. If there are any, pods reach only these and DNS

# For the Prometheus Operator, and Grafana's dashboard sidecar. `labels` are what they select by.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
alertRules:
  enabled: false
  labels: {}
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
