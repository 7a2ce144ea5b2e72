# A whole Prometheus configuration for one daemon on the same machine. For a cluster, list every node.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: hotledger
    # With TLS, add `scheme: https` and `tls_config: {ca_file: ca.pem}`.
    static_configs:
      - targets: ["127.0.0.1:7413"]
        labels: {ledger: wallets}
