apiVersion: 1
providers:
  - name: HiCam
    folder: HiCam
    type: file
    options:
      path: /var/lib/grafana/dashboards/hicam
