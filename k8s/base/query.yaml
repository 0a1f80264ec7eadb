# pod.yaml adds the probes, the mounts and the security settings.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hicam-publisher
spec:
  replicas: 1 # never more: only one process may publish totals and write the archive
  serviceName: hicam-stores
  selector:
    matchLabels: &publisher {app.kubernetes.io/component: query, hicam/query: publisher}
  template:
    metadata:
      labels: *publisher
    spec:
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/component: query}}
      containers:
        - name: hicam
          args: [serve, --role=query]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # For hicam backup.
            - {name: HICAM_SERVER, value: "$(POD).hicam-stores.$(NAMESPACE).svc:8470"}
            - {name: HICAM_TOKEN_FILE, value: /etc/hicam/tokens/read}
          lifecycle:
            preStop: # lets the Service stop sending to it
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {memory: 3Gi}
      volumes:
        - name: tokens
          secret:
            secretName: hicam-tokens
            defaultMode: 0440
            items: [{key: send, path: send}, {key: read, path: read}]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hicam-replica
spec:
  replicas: 0 # a later one starts from a backup; see docs/operations/kubernetes.md
  serviceName: hicam-stores
  selector:
    matchLabels: &replica {app.kubernetes.io/component: query, hicam/query: replica}
  template:
    metadata:
      labels: *replica
    spec:
      terminationGracePeriodSeconds: 60
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/component: query}}
      containers:
        - name: hicam
          args: [serve, --role=query, --replica]
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # For hicam backup.
            - {name: HICAM_SERVER, value: "$(POD).hicam-stores.$(NAMESPACE).svc:8470"}
            - {name: HICAM_TOKEN_FILE, value: /etc/hicam/tokens/read}
          lifecycle:
            preStop: # lets the Service stop sending to it
              exec: {command: [sleep, "5"]}
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {memory: 3Gi}
      volumes:
        - name: tokens
          secret:
            secretName: hicam-tokens
            defaultMode: 0440
            items: [{key: send, path: send}, {key: read, path: read}]
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 100Gi}
---
# For questions, which the publisher and the replicas answer alike. Each reads Kafka at its own
# pace, so a client stays with one, and its figures do not step back.
apiVersion: v1
kind: Service
metadata:
  name: hicam-query
spec:
  sessionAffinity: ClientIP
  selector: {app.kubernetes.io/component: query}
  ports:
    - {name: api, port: 8470, targetPort: api}
---
# Each pod's own name, for what concerns one store: a backup, or a scrape.
apiVersion: v1
kind: Service
metadata:
  name: hicam-stores
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: query}
  ports:
    - {name: api, port: 8470, targetPort: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hicam-query
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: query}
