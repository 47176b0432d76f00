apiVersion: batch/v1
kind: CronJob
metadata:
  name: sddist-nightly
spec:
  schedule: "0 2 * * *"
  timeZone: Etc/UTC
  # The launcher waits for its DaskJob, so this also keeps the runs from overlapping.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 3600
  successfulJobsHistoryLimit: 3
  failedJobsHistoryLimit: 7
  jobTemplate:
    spec:
      activeDeadlineSeconds: 85500
      backoffLimit: 1
      # A failed run is tried once more, and resumes. Bad input and alerts would only repeat.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes:
              containerName: launcher
              operator: In
              values: [2, 3]
      template:
        metadata:
          labels:
            app.kubernetes.io/name: sddist-launcher
          annotations:
            sddist-image: sddist
        spec:
          serviceAccountName: sddist-launcher
          restartPolicy: Never
          enableServiceLinks: false
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: launcher
              image: sddist
              command: [sddist, submit, /etc/sddist/nightly.toml, --wait]
              env:
                - name: DASK_SDDIST__KUBERNETES__IMAGE
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.annotations['sddist-image']
              resources:
                requests: {cpu: 100m, memory: 256Mi}
                limits: {cpu: "1", memory: 512Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities:
                  drop: [ALL]
              volumeMounts:
                - {name: job, mountPath: /etc/sddist, readOnly: true}
                - {name: scratch, mountPath: /tmp}
          volumes:
            - name: job
              configMap:
                name: sddist-job
            - name: scratch
              emptyDir: {}
