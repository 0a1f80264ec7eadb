apiVersion: 1
datasources:
  - name: HiCam
    uid: hicam # the dashboards refer to this
    type: prometheus
    access: proxy
    url: http://127.0.0.1:8470 # a server with the role all or query
    jsonData:
      timeInterval: 1m # must equal --window
      httpMethod: POST
      # With these, Grafana asks for a label's values instead of listing all series.
      prometheusType: Prometheus
      prometheusVersion: 2.55.0
      manageAlerts: false
      # Late data changes earlier windows, so Grafana must not reuse old answers.
      incrementalQuerying: false
      httpHeaderName1: Authorization
    secureJsonData:
      # From Grafana's environment. A server without tokens ignores it.
      httpHeaderValue1: Bearer $HICAM_READ_TOKEN
