apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: hicam
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: hicam}
  policyTypes: [Ingress, Egress]
  # Every route is on one port, so it is the tokens that tell senders, readers and peers apart.
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: hicam}}
        - namespaceSelector: {matchLabels: {hicam/client: "true"}}
      ports: [{port: 8470}]
  egress:
    - to:
        - podSelector: {matchLabels: {app.kubernetes.io/name: hicam}}
      ports: [{port: 8470}]
    # At any address, since these may be outside the cluster.
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53}
        - {port: 9092, endPort: 9094} # Kafka, and Alertmanager's 9093
        - {port: 2181} # ZooKeeper
        - {port: 2281} # ZooKeeper with TLS
