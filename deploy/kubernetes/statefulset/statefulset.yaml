# One daemon for many configurators, which send it the read token. A store has one writer, so it has
# one replica.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: revisor
spec:
  serviceName: revisor
  replicas: 1
  selector:
    matchLabels: { app: revisor }
  template:
    metadata:
      labels: { app: revisor }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "7717" }
    spec:
      # The variables that Kubernetes would set for other services are of no use to revisor.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # Otherwise each start would open the tokens and the store to the group.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: revisor
          image: revisor
          env:
            - { name: REVISOR_OPEN_METRICS, value: "true" }
          ports:
            - { name: http, containerPort: 7717 }
          # The command finds the daemon with or without TLS, which an HTTP probe cannot.
          startupProbe:
            exec: { command: [revisor, status] }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          livenessProbe:
            exec: { command: [revisor, status] }
            timeoutSeconds: 5
          readinessProbe:
            exec: { command: [revisor, status] }
            timeoutSeconds: 5
          volumeMounts:
            - { name: data, mountPath: /data }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 5Gi }
