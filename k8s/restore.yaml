# A query pod's volume, and a pod that waits for hicam restore; see docs/operations/kubernetes.md.
# Set the image, and the claim's name in both places. Delete the pod afterwards, not this file's claim.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-hicam-replica-0
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 100Gi}
---
apiVersion: v1
kind: Pod
metadata:
  name: hicam-restore
spec:
  serviceAccountName: hicam
  enableServiceLinks: false
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: hicam
      image: your-team/hicam:1
      command: [sleep, infinity]
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: data, mountPath: /var/lib/hicam}
  volumes:
    - name: data
      persistentVolumeClaim: {claimName: data-hicam-replica-0}
