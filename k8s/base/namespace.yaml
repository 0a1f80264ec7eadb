apiVersion: v1
kind: Namespace
metadata:
  name: hicam
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# It has no rights: HiCam does not use the Kubernetes API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: hicam
automountServiceAccountToken: false
