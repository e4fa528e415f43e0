# By the lag that the workers report, so KEDA needs neither Kafka's secrets nor the consumer group's name.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: worker
spec:
  scaleTargetRef: { name: worker }
  minReplicaCount: 2
  maxReplicaCount: 6 # the partitions of an input topic, by default
  advanced:
    horizontalPodAutoscalerConfig:
      behavior: # each change is a rebalance, so they are few
        scaleUp:
          stabilizationWindowSeconds: 60
          policies: [{ type: Pods, value: 2, periodSeconds: 120 }]
        scaleDown:
          stabilizationWindowSeconds: 600
          policies: [{ type: Pods, value: 1, periodSeconds: 300 }]
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus.monitoring:9090
        query: sum(max by (topic, partition) (rifflebox_lag_records{job="rifflebox"}))
        threshold: "5000" # unread records for each worker
        ignoreNullValues: "false" # no figure is not the same as no lag
