"""Runs the pods of a StatefulSet as plain processes, each on a loopback address of its own.

It does what Kubernetes would with a container's variables, arguments, volumes and probes. Only
three things are rewritten: a pod's name in DNS and 0.0.0.0 become its address, and a mount path
becomes a scratch folder.
"""

import http.client
import os
import re
import signal
import ssl
import subprocess
import time

import yaml


def own_address(number):
    """Returns an address that no other test uses, so that the manifest's ports are free on it."""
    return f"127.{128 + number}.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"


def eventually(check, what):
    deadline = time.monotonic() + 60
    while not (result := check()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


def get(host, port, path, tls=False):
    """Returns the status and the body. Like the kubelet, it doesn't check a certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    connection = (http.client.HTTPSConnection(host, port, timeout=5, context=context) if tls
                  else http.client.HTTPConnection(host, port, timeout=5))
    try:
        connection.request("GET", path)
        response = connection.getresponse()
        return response.status, response.read()
    except OSError:
        return None, b""
    finally:
        connection.close()


class Pod:
    def __init__(self, site, stateful_set, number):
        self.site = site
        self.name = f"{stateful_set['metadata']['name']}-{number}"
        self.dns = f"{self.name}.{stateful_set['spec']['serviceName']}.{site.namespace}.svc"
        self.address = own_address(len(site.pods))
        self.claims = [one["metadata"]["name"]
                       for one in stateful_set["spec"]["volumeClaimTemplates"]]
        self.spec = stateful_set["spec"]["template"]["spec"]
        [self.container] = self.spec["containers"]
        self.ports = {one["name"]: one["containerPort"] for one in self.container["ports"]}
        self.process = None

    def command(self):
        """Returns the container's arguments and its environment, as Kubernetes gives them."""
        environment = {}

        def expand(text):
            return re.sub(r"\$\((\w+)\)", lambda match: environment[match[1]], text)

        fields = {"metadata.name": self.name, "metadata.namespace": self.site.namespace}
        for variable in self.container["env"]:
            source = variable.get("valueFrom", {})
            if "fieldRef" in source:
                value = fields[source["fieldRef"]["fieldPath"]]
            elif secret := source.get("secretKeyRef"):
                value = (self.site.scratch / secret["name"] / secret["key"]).read_text()
            else:
                value = expand(variable["value"])
            environment[variable["name"]] = value
        return [expand(word) for word in self.container["args"]], environment

    def mounts(self):
        folders = {one["name"]: one["secret"]["secretName"] for one in self.spec["volumes"]}
        for claim in self.claims:
            folders[claim] = f"{claim}-{self.name}"
            (self.site.scratch / folders[claim]).mkdir(exist_ok=True)
        return {one["mountPath"]: str(self.site.scratch / folders[one["name"]])
                for one in self.container["volumeMounts"]}

    def start(self):
        words, environment = self.command()
        local = {"0.0.0.0": self.address, **self.mounts(),
                 **{pod.dns: pod.address for pod in self.site.pods}}
        pattern = re.compile("|".join(map(re.escape, local)))
        words = [pattern.sub(lambda match: local[match[0]], word) for word in words]
        assert ".svc" not in " ".join(words), f"no pod has a name in {words}"
        self.process = self.site.run(
            self.name, [self.site.programs[self.container["image"]], *words], environment)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        return self.process.wait(self.spec["terminationGracePeriodSeconds"])

    def passes(self, kind):
        probe = self.container[f"{kind}Probe"]["httpGet"]
        status, _ = get(self.address, self.ports[probe["port"]], probe["path"],
                        tls=probe["scheme"] == "HTTPS")
        return status == 200

    def await_probe(self, kind):
        def check():
            if self.process.poll() is not None:
                self.start()
            return self.passes(kind)

        eventually(check, f"the {kind} probe of {self.name}")


class Site:
    """The pods of a kustomization. Each folder in `scratch` is a secret, with a file for a key."""

    def __init__(self, folder, scratch, programs):
        kustomization = yaml.safe_load((folder / "kustomization.yaml").read_text())
        self.namespace = kustomization["namespace"]
        self.scratch, self.programs = scratch, programs
        self.objects = [one for file in kustomization["resources"]
                        for one in yaml.safe_load_all((folder / file).read_text())]
        self.processes = []
        self.pods = []
        for one in self.objects:
            for number in range(one["spec"]["replicas"] if one["kind"] == "StatefulSet" else 0):
                self.pods.append(Pod(self, one, number))

    def pods_of(self, image):
        return [pod for pod in self.pods if pod.container["image"] == image]

    def run(self, name, words, environment):
        inherited = {key: value for key, value in os.environ.items()
                     if key == "PATH" or key.endswith("SAN_OPTIONS")}
        with open(self.scratch / f"{name}.log", "ab") as log:
            self.processes.append(subprocess.Popen(
                words, env={**inherited, **environment}, stdout=log, stderr=log))
        return self.processes[-1]

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()
