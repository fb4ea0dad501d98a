apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
clusterDomain: cluster.local
resolvConf: ""
# Nothing outside the node's container can reach it.
authentication:
  anonymous: { enabled: true }
  webhook: { enabled: false }
authorization: { mode: AlwaysAllow }
oomScoreAdj: 0
failSwapOn: false
# However full the machine's disk is, pods and images stay.
evictionHard: { memory.available: 100Mi }
imageGCHighThresholdPercent: 100
nodeStatusUpdateFrequency: 2s
