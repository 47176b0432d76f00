# Makes `images` rewrite the annotation from which the launcher reads its own image.
images:
  - kind: CronJob
    path: spec/jobTemplate/spec/template/metadata/annotations/sddist-image
