# In place of a provisioner. Like a new disk, it is root's until the kubelet applies `fsGroup`.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: volume
spec:
  accessModes: [ReadWriteOnce]
  capacity: { storage: 10Gi }
  local: { path: /var/lib/volume }
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions:
            - { key: kubernetes.io/hostname, operator: Exists }
