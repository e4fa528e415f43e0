# A Job cannot be changed, so delete it before each `kubectl apply`. Both steps are safe to repeat.
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
spec:
  backoffLimit: 6
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        - &step
          name: store
          image: rifflebox
          args: [store, migrate]
          envFrom:
            - configMapRef: { name: settings }
            - secretRef: { name: rifflebox }
          env:
            - { name: RIFFLEBOX_STORE, valueFrom: { secretKeyRef: { name: rifflebox, key: RIFFLEBOX_STORE } } }
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: policy, mountPath: /etc/rifflebox, readOnly: true }
            - { name: tmp, mountPath: /tmp }
      containers:
        - <<: *step
          name: topics
          args: [topics, create, --policy, /etc/rifflebox/policy.toml]
      volumes:
        - { name: policy, configMap: { name: policy } }
        - { name: tmp, emptyDir: {} }
