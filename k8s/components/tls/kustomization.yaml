# TLS on every pod, from the Secret hicam-tls with tls.crt, tls.key and ca.crt.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: hicam-settings
    behavior: merge
    literals:
      - HICAM_TLS_CERT=/etc/hicam/tls/tls.crt
      - HICAM_TLS_KEY=/etc/hicam/tls/tls.key
      - HICAM_TLS_CA=/etc/hicam/tls/ca.crt
patches:
  - path: pod.yaml
    target: {kind: StatefulSet}
