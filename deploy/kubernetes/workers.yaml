apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  # No `replicas`: the autoscaler owns that number, and each `apply` would reset it.
  selector:
    matchLabels: &pod
      app.kubernetes.io/name: evoherd
      app.kubernetes.io/component: worker
  template:
    metadata:
      labels: *pod
    spec:
      terminationGracePeriodSeconds: 15 # It finishes or hands back its work within 10.
      automountServiceAccountToken: false
      enableServiceLinks: false
      shareProcessNamespace: true # The pod's first process then reaps what a simulator leaves behind.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: evoherd-worker
          args: [worker, --log-format, json]
          env:
            - name: EVOHERD_COORDINATOR
              value: http://coordinator:7433
            - name: EVOHERD_TOKEN
              valueFrom: { secretKeyRef: { name: evoherd, key: token } }
          # There is no liveness probe: a worker reconnects by itself, and a restart would not
          # bring a coordinator back.
          readinessProbe:
            exec: { command: [evoherd, health] }
            periodSeconds: 10
            timeoutSeconds: 10
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { cpu: "1", memory: 1Gi } # The CPU limit is its number of slots.
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: worker }
  minReplicas: 1
  maxReplicas: 32
  # Workers with a queue run flat out, so a target of 50 % doubles them until some are idle.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 50 }
  behavior:
    scaleDown: { stabilizationWindowSeconds: 120 }
