# pod.yaml adds the probes, the mounts and the security settings.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: hicam-reducer
spec:
  replicas: 3 # drain before lowering this; see docs/operations/kubernetes.md
  serviceName: hicam-reducer
  minReadySeconds: 30 # time to take over what was held for it, before the next one restarts
  selector:
    matchLabels: &reducer {app.kubernetes.io/component: reducer}
  template:
    metadata:
      labels: *reducer
    spec:
      terminationGracePeriodSeconds: 300 # a drain, the pause, and the shutdown
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *reducer}
      containers:
        - name: hicam
          args:
            - serve
            - --role=reducer
            - --advertise=$(POD).hicam-reducer.$(NAMESPACE).svc:8470
            - --peer-tokens=/etc/hicam/tokens/peer
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            # For hicam drain.
            - {name: HICAM_SERVER, value: "$(POD).hicam-reducer.$(NAMESPACE).svc:8470"}
            - {name: HICAM_TOKEN_FILE, value: /etc/hicam/tokens/peer}
          lifecycle:
            # A pod cannot tell a restart from a scale-down, so it drains only if it was marked.
            # The pause lets the Service stop sending to it.
            preStop:
              exec:
                command: [sh, -c, "if [ -e /tmp/leaving ]; then hicam drain --stay; else sleep 5; fi"]
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
      volumes:
        - name: tokens
          secret: {secretName: hicam-tokens, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 32Gi}
---
# Each reducer's own name. One that is not ready, such as a draining one, must still be reached by
# its peers and by the clients whose batches have it as their home.
apiVersion: v1
kind: Service
metadata:
  name: hicam-reducer
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: reducer}
  ports:
    - {name: api, port: 8470, targetPort: api}
---
# Any reducer that is ready: for batches that name no home, and for /v1/reducers.
apiVersion: v1
kind: Service
metadata:
  name: hicam-ingest
spec:
  selector: {app.kubernetes.io/component: reducer}
  ports:
    - {name: api, port: 8470, targetPort: api}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hicam-reducer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: reducer}
