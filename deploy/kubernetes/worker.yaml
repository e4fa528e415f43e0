apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: &labels { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: rifflebox
          args: [worker, --policy, /etc/rifflebox/policy.toml]
          ports: [{ name: metrics, containerPort: 9464 }]
          resources:
            requests: { cpu: "2", memory: 2Gi }
            limits: { memory: 3Gi }
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 24
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 30
            timeoutSeconds: 10
---
# Its name gives Prometheus every worker's address, also of those that are unready.
apiVersion: v1
kind: Service
metadata:
  name: worker
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: worker }
  ports: [{ name: metrics, port: 9464, targetPort: metrics }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worker
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: worker }
