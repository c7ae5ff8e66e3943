"""An operator on the Python client. For the ConfigMap "job" it runs a Pod, asks that and a Service
for their state, and writes the answers into the job."""

import logging
import os
import urllib.request

from kubernetes import client, config, stream, watch

logging.basicConfig(format="%(levelname)s %(message)s")
config.load_kube_config(os.environ["KUBECONFIG"])
core = client.CoreV1Api()


def reconcile(job):
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "job", "uid": job.metadata.uid}
    if not core.list_namespaced_pod("default", field_selector="metadata.name=broker-0").items:
        core.create_namespaced_pod("default", {
            "metadata": {"name": "broker-0", "ownerReferences": [owner]},
            "spec": {"containers": [{"name": "main", "image": "broker"}]},
        })
    if "pod" in job.data:
        return
    said = stream.stream(client.CoreV1Api().connect_get_namespaced_pod_exec, "broker-0", "default",
                         command=["brokerctl", "status"], stdout=True, stderr=True)
    # The Service is asked only through a proxy, so that the test dials nothing outside.
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({"http": os.environ["HTTP_PROXY"]}))
    served = opener.open("http://broker.default.svc:8080/state").read().decode()
    core.patch_namespaced_config_map("job", "default", {"data": {"pod": said.strip(), "service": served}})


for event in watch.Watch().stream(core.list_namespaced_config_map, "default", field_selector="metadata.name=job"):
    if event["type"] != "DELETED" and not event["object"].metadata.deletion_timestamp:
        try:
            reconcile(event["object"])
        except client.ApiException as error:
            logging.error("cannot reconcile: %s", error.reason)
