# revisor in the configurator's pod, on loopback, where reads need no token. It takes its tables from
# a ConfigMap. An init container that keeps running needs Kubernetes 1.29.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: configurator
spec:
  replicas: 1
  # Two pods cannot share a store.
  strategy: { type: Recreate }
  selector:
    matchLabels: { app: configurator }
  template:
    metadata:
      labels: { app: configurator }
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
      initContainers:
        - name: revisor
          image: revisor
          restartPolicy: Always
          env:
            - { name: REVISOR_LISTEN, value: "127.0.0.1:7717" }
            - { name: REVISOR_INBOX__PATH, value: /inbox }
          # The kubelet cannot reach a loopback port, so the probes run in the container. The
          # configurator starts once its kb is served.
          startupProbe:
            exec: { command: [revisor, status, transmitters] }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            exec: { command: [revisor, status] }
            timeoutSeconds: 5
          readinessProbe:
            exec: { command: [revisor, status, transmitters] }
            timeoutSeconds: 5
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tables, mountPath: /inbox/transmitters, readOnly: true }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: configurator
          image: configurator
          env:
            - { name: REVISOR_URL, value: "http://127.0.0.1:7717" }
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: revisor-data }
        - name: tables
          configMap: { name: revisor-tables }
