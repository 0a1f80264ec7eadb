apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: each
spec:
  template:
    spec:
      containers:
        - name: hicam
          startupProbe: {httpGet: {scheme: HTTPS}}
          livenessProbe: {httpGet: {scheme: HTTPS}}
          readinessProbe: {httpGet: {scheme: HTTPS}}
          volumeMounts:
            - {name: tls, mountPath: /etc/hicam/tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: hicam-tls, defaultMode: 0440}
