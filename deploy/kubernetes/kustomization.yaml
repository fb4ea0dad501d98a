# kubectl apply -k deploy/kubernetes
# kubectl -n evoherd create secret generic evoherd --from-literal=token="$EVOHERD_TOKEN"
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: evoherd
resources: [namespace.yaml, coordinator.yaml, workers.yaml]

# Point this at the image that you pushed. Workers with your own simulator need their own image.
images:
  - { name: evoherd, newName: registry.example.com/evoherd, newTag: 0.1.1 }
  - { name: evoherd-worker, newName: registry.example.com/evoherd, newTag: 0.1.1 }
