"""deploy/kubernetes: a real API server accepts it."""

from .kubernetes import MANIFESTS, start_api_server


def test_an_api_server_accepts_the_manifests_under_the_restricted_policy(network):
    kubectl = start_api_server(network)
    kubectl("apply", "--validate=strict", "-k", MANIFESTS)
    kubectl("-n", "evoherd", "create", "secret", "generic", "evoherd", "--from-literal=token=t")
    kinds = "service,statefulset,deployment,horizontalpodautoscaler"
    assert kubectl("-n", "evoherd", "get", kinds, "-o", "name").stdout.split() == [
        "service/coordinator",
        "statefulset.apps/coordinator",
        "deployment.apps/worker",
        "horizontalpodautoscaler.autoscaling/worker",
    ]

    # The policy is in force: the same worker with its restrictions removed is refused.
    loose = '[{"op": "remove", "path": "/spec/template/spec/securityContext"}]'
    patch = ["-n", "evoherd", "patch", "deployment/worker", "--type=json", f"--patch={loose}"]
    assert "PodSecurity" in kubectl(*patch, status=1).stderr
