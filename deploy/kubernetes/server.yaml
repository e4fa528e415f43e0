apiVersion: apps/v1
kind: Deployment
metadata:
  name: server
spec:
  replicas: 2
  selector:
    matchLabels: &labels { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: server }
  template:
    metadata:
      labels: *labels
    spec:
      containers:
        - name: rifflebox
          args: [serve, --listen, "0.0.0.0:8470", --policy, /etc/rifflebox/policy.toml]
          ports: [{ name: http, containerPort: 8470 }]
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 3Gi }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # Not /healthz, which fails while the database is away; a restart would not mend that.
          livenessProbe:
            httpGet: { path: /static/digest.css, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: { seconds: 5 } # until the Service has stopped sending it requests
---
# Point your TLS ingress at this.
apiVersion: v1
kind: Service
metadata:
  name: server
spec:
  selector: { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: server }
  ports: [{ name: http, port: 8470, targetPort: http }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: server
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: rifflebox, app.kubernetes.io/component: server }
