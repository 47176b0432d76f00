# Whoever reaches a Dask scheduler or worker can run code on it, so only sddist's Pods may.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sddist
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: sddist
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: sddist
