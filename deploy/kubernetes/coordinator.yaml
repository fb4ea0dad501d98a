apiVersion: v1
kind: Service
metadata:
  name: coordinator
spec:
  selector:
    app.kubernetes.io/name: evoherd
    app.kubernetes.io/component: coordinator
  ports:
    - { name: api, port: 7433, targetPort: api }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: coordinator
spec:
  replicas: 1 # Never more: each would be a cluster of its own.
  serviceName: coordinator
  selector:
    matchLabels: &pod
      app.kubernetes.io/name: evoherd
      app.kubernetes.io/component: coordinator
  template:
    metadata:
      labels: *pod
    spec:
      terminationGracePeriodSeconds: 15 # It saves and exits within 10.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: coordinator
          image: evoherd
          args: [coordinator, --listen, "0.0.0.0:7433", --data, /data, --log-format, json]
          env:
            - name: EVOHERD_TOKEN
              valueFrom: { secretKeyRef: { name: evoherd, key: token } }
          ports:
            - { name: api, containerPort: 7433 }
          startupProbe:
            httpGet: &health { path: /healthz, port: api }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: *health
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: *health
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
