"""Runs the Kubernetes manifest on loopback, with a Prometheus that watches it.

Usage: deployment_test.py HOTLEDGER
"""

import json
import os
import re
import secrets
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlencode

import yaml
from pods import Site, eventually, get, own_address

PROGRAM = sys.argv[1]
DEPLOY = Path(__file__).resolve().parents[2] / "tools/deploy"
TOKEN = secrets.token_hex(32)
PROMETHEUS = own_address(100)
ALERTS = {rule["alert"]: rule["expr"]
          for group in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
          for rule in group["rules"]}


def make_secrets(site):
    (site.scratch / "hotledger").mkdir()
    (site.scratch / "hotledger/token").write_text(TOKEN)
    for image, secret in (("hotledger", "hotledger-tls"), ("etcd", "hotledger-etcd-tls")):
        folder = site.scratch / secret
        folder.mkdir()
        # etcd checks the address that a peer connects from, which on loopback is 127.0.0.1.
        names = "IP:127.0.0.1" + "".join(f",IP:{pod.address}" for pod in site.pods_of(image))
        subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", f"/CN={image}", "-addext",
                        f"subjectAltName={names}", "-out", "tls.crt", "-keyout", "tls.key"],
                       cwd=folder, check=True, capture_output=True)
        (folder / "ca.crt").symlink_to("tls.crt")


def start_prometheus(site):
    config = yaml.safe_load((DEPLOY / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "500ms"
    config["rule_files"] = [str(DEPLOY / file) for file in config["rule_files"]]
    [job] = config["scrape_configs"]
    job.update(scheme="https", tls_config={"ca_file": "hotledger-tls/ca.crt"})
    job["static_configs"][0]["targets"] = [
        f"{pod.address}:{pod.ports['http']}" for pod in site.pods_of("hotledger")]
    (site.scratch / "prometheus.yml").write_text(yaml.safe_dump(config))
    site.run("prometheus", ["prometheus", f"--config.file={site.scratch}/prometheus.yml",
                            f"--storage.tsdb.path={site.scratch}/samples",
                            f"--web.listen-address={PROMETHEUS}:9090"], {})


def query(expression):
    status, body = get(PROMETHEUS, 9090, "/api/v1/query?" + urlencode({"query": expression}))
    assert status in (200, 503, None), f"{expression}: {body}"
    return json.loads(body)["data"]["result"] if status == 200 else []


def hotledger(site, *words):
    nodes = ",".join(f"{pod.address}:{pod.ports['binary']}" for pod in site.pods_of("hotledger"))
    return subprocess.run(
        [PROGRAM, *words, "--server", nodes, "--tls-ca", site.scratch / "hotledger-tls/ca.crt",
         "--timeout", "60"],
        env={**os.environ, "HOTLEDGER_TOKEN": TOKEN}, check=True, stdout=subprocess.PIPE).stdout


def check_selectors(site):
    """Each object selects the pods of its name, and a service has only ports that they open."""
    templates = {one["metadata"]["name"]: one["spec"]["template"]
                 for one in site.objects if one["kind"] == "StatefulSet"}
    for one in site.objects:
        template, selector = templates[one["metadata"]["name"]], one["spec"]["selector"]
        assert selector.get("matchLabels", selector) == template["metadata"]["labels"], one
        opened = [{"name": port["name"], "port": port["containerPort"]}
                  for port in template["spec"]["containers"][0]["ports"]]
        assert all(port in opened for port in one["spec"].get("ports", [])), one


def check_rolling_update(site):
    """It finishes, and loses neither a write nor the record of the backup."""
    hotledger(site, "open", "alice")
    hotledger(site, "backup", site.scratch / "backup")
    for pod in reversed(site.pods_of("hotledger")):
        hotledger(site, "credit", "alice", "10", "--key", pod.name)
        assert pod.stop() == 0
        pod.await_probe("readiness")
    assert json.loads(hotledger(site, "balance", "alice", "--json"))["accounts"][0]["balance"] == 30
    assert json.loads(hotledger(site, "status", "--json"))["backup_seq"] == 1


def check_dashboard(site):
    dashboard = json.loads((DEPLOY / "grafana-dashboard.json").read_text())
    [choice] = [one["query"] for one in dashboard["templating"]["list"] if one["name"] == "ledger"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", choice).groups()
    ledger = eventually(lambda: query(metric), "the first scrape")[0]["metric"][label]
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            expression = target["expr"].replace("$ledger", ledger).replace("$__rate_interval", "1m")

            def has_data():
                rows = query(expression)
                if rows and all(row["value"][1] not in ("NaN", "+Inf") for row in rows):
                    return rows
                hotledger(site, "credit", "alice", "1", "--key", secrets.token_hex())

            for row in eventually(has_data, expression):
                for name in re.findall(r"{{(\w+)}}", target["legendFormat"]):
                    assert name in row["metric"], f"{expression} has no label {name}"


def check_alerts():
    """promtool's tests use made-up series, so this checks that the real ones are the same."""
    tests = yaml.safe_load((Path(__file__).parent / "alerts_test.yml").read_text())["tests"]
    tested = {case["alertname"] for test in tests for case in test["alert_rule_test"]
              if case["exp_alerts"]}
    assert tested == ALERTS.keys(), tested ^ ALERTS.keys()
    for name in set(re.findall(r"hotledger_\w+", " ".join(ALERTS.values()))):
        assert query(f"last_over_time({name}[5m])"), f"no daemon has the metric {name}"
    for name in ("NotServing", "NodeDown", "NoStandby", "StandbyBehind", "NoBackup", "BackupOld"):
        eventually(lambda: not query(ALERTS[f"Hotledger{name}"]), f"the end of {name}")


def check_outage_of_etcd(site):
    """The nodes stop being ready, and the alerts see that, but none would be restarted."""
    nodes = site.pods_of("hotledger")
    for member in site.pods_of("etcd"):
        member.process.send_signal(signal.SIGSTOP)
    eventually(lambda: sum(pod.passes("readiness") for pod in nodes) <= 1, "the standbys to notice")
    eventually(lambda: query(ALERTS["HotledgerStandbyBehind"]), "an alert")
    assert all(pod.passes("liveness") and pod.passes("startup") for pod in nodes)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(DEPLOY / "kubernetes", Path(scratch), {"hotledger": PROGRAM, "etcd": "etcd"})
        try:
            check_selectors(site)
            make_secrets(site)
            start_prometheus(site)
            for pod in site.pods:
                pod.start()
            for pod in site.pods:
                pod.await_probe("readiness")
            check_rolling_update(site)
            check_dashboard(site)
            check_alerts()
            check_outage_of_etcd(site)
        except BaseException:
            for log in sorted(site.scratch.glob("*.log")):
                print(log.name, log.read_text()[-2000:], sep="\n", file=sys.stderr)
            raise
        finally:
            site.close()


if __name__ == "__main__":
    main()
