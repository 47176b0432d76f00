apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: sddist

resources:
  - rbac.yaml
  - cronjob.yaml
  - network-policy.yaml

configMapGenerator:
  - name: sddist-job
    files:
      - nightly.toml

# The one place that names the image: the launcher hands it on to the job's Pods.
images:
  - name: sddist
    newName: registry.example/sddist
    newTag: 0.4.0

configurations:
  - image-fields.yaml
