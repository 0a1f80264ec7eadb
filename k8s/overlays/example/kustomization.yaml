# Copy this folder, and put in your own image, addresses and configuration.
# Needs the Secrets hicam-tokens, hicam-tls and hicam-backends; see docs/operations/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hicam
resources: [../../base]
components: [../../components/tls]
images:
  - {name: hicam, newName: your-team/hicam, newTag: "1"}
replicas:
  - {name: hicam-reducer, count: 3}
  - {name: hicam-replica, count: 1}
configMapGenerator:
  - name: hicam-config
    behavior: replace
    files: [hicam.yaml]
  - name: hicam-settings
    behavior: merge
    literals:
      - HICAM_KAFKA=kafka.kafka.svc:9092
      - HICAM_ZOOKEEPER=zookeeper.zookeeper.svc:2181
      - HICAM_ZOOKEEPER_AUTH_FILE=/etc/hicam/backends/zookeeper-auth
