# Scrapes every pod of k8s/overlays/example, from a namespace with the label hicam/client=true.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: hicam
    scrape_interval: 30s
    scheme: https
    authorization:
      credentials_file: /etc/prometheus/hicam/token # one read token
    tls_config:
      ca_file: /etc/prometheus/hicam/ca.crt
      server_name: hicam-query.hicam.svc # the pods share one certificate
    dns_sd_configs:
      - names:
          - _api._tcp.hicam-reducer.hicam.svc.cluster.local
          - _api._tcp.hicam-stores.hicam.svc.cluster.local
