# Needs the Secret hicam-tokens; see docs/operations/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: hicam
labels:
  - pairs: {app.kubernetes.io/name: hicam}
    includeSelectors: true
resources:
  - namespace.yaml
  - reducer.yaml
  - query.yaml
  - network.yaml
patches:
  - path: pod.yaml
    target: {kind: StatefulSet}
# Their names carry a hash, so a change to either restarts the pods.
configMapGenerator:
  - name: hicam-config
    files: [hicam.yaml]
  - name: hicam-settings # the environment of every role: any flag, as HICAM_<FLAG>
    literals:
      - HICAM_KAFKA=kafka.kafka.svc:9092
      - HICAM_ZOOKEEPER=zookeeper.zookeeper.svc:2181
      - HICAM_CONFIG=/etc/hicam/config/hicam.yaml
      - HICAM_SEND_TOKENS=/etc/hicam/tokens/send
      - HICAM_READ_TOKENS=/etc/hicam/tokens/read
      - HICAM_LOG_FORMAT=json
      # The memory limits must fit these,
      - HICAM_MEMORY=2GiB
      - HICAM_QUERY_MEMORY=2GiB
      # a reducer's volume these,
      - HICAM_MAX_OUTBOX=8GiB
      - HICAM_MAX_HELD=8GiB
      # and its grace period these.
      - HICAM_DRAIN_QUIET=2m
      - HICAM_SHUTDOWN_TIMEOUT=20s
