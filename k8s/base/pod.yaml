# What the pods of every role have in common.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: each
spec:
  # A pod that is not ready, as when Kafka is away, must not keep the next from starting.
  podManagementPolicy: Parallel
  template:
    spec:
      serviceAccountName: hicam
      # A Service named hicam-x would set variables HICAM_X_..., and flags are read from such.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: hicam
          image: hicam
          envFrom:
            - configMapRef: {name: hicam-settings}
          ports:
            - {name: api, containerPort: 8470}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          startupProbe: # the server answers once it has replayed its journal
            httpGet: {path: /healthz, port: api}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: api}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: api}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 2
          # Without subPath, so that a rotated Secret reaches the running server.
          volumeMounts:
            - {name: data, mountPath: /var/lib/hicam} # DuckDB spills here too
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/hicam/config, readOnly: true}
            - {name: tokens, mountPath: /etc/hicam/tokens, readOnly: true}
            - {name: backends, mountPath: /etc/hicam/backends, readOnly: true}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap: {name: hicam-config}
        - name: backends # credentials for Kafka and ZooKeeper
          secret: {secretName: hicam-backends, optional: true, defaultMode: 0440}
