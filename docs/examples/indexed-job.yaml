# Explores in four pods. Each starts a control plane of its own, so none needs access to the cluster that runs it.
# When the job is complete, merge in any pod that mounts the volume:
#   settle report --out /results/merged /results/shard-*
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: settle-results
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: settle
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532}
      containers:
        - name: settle
          image: example.invalid/operator-ci # Yours, with settle, the operator and settle.yaml in its working folder.
          command: [sh, -c]
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              settle explore --shard "$shard/4" --out "/results/shard-$shard"
              code=$?
              # A verdict is left to the merge. A broken environment is tried again.
              case $code in 0 | 1 | 4) exit 0 ;; *) exit $code ;; esac
          resources:
            requests: {cpu: "2", memory: 2Gi}
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: settle-results}
