apiVersion: v1
kind: ServiceAccount
metadata:
  name: sddist-launcher
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sddist-launcher
rules:
  # Send the job, find earlier ones that have finished, and remove them.
  - apiGroups: [kubernetes.dask.org]
    resources: [daskjobs]
    verbs: [create, get, list, delete]
  # Read the runner's exit code and output.
  - apiGroups: [""]
    resources: [pods, pods/log]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sddist-launcher
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sddist-launcher
subjects:
  - kind: ServiceAccount
    name: sddist-launcher
