# One pipeline as eight shards, in a Kubernetes Indexed Job. No test runs it.
#   kubectl create configmap shop --from-file shop.yaml
#   kubectl create secret generic shop --from-literal PGPASSWORD=...
apiVersion: batch/v1
kind: Job
metadata:
  name: shop
spec:
  completionMode: Indexed
  completions: 8
  parallelism: 8
  # A shard that dies starts again, and carries on from its last commits.
  backoffLimitPerIndex: 3
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: weir
          image: weir
          args: [run, /pipeline/shop.yaml, --json, --shard, $(SHARD)/8]
          env:
            - name: SHARD
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
          envFrom:
            - secretRef: {name: shop}
          resources:
            requests: {cpu: 2, memory: 1Gi}
            # A little above the manifest's limits.memory.
            limits: {memory: 1280Mi}
          volumeMounts:
            - {name: pipeline, mountPath: /pipeline}
      volumes:
        - name: pipeline
          configMap: {name: shop}
